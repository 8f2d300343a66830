#include "linear/logistic/newton.h"

#include <cmath>

#include "core/parallel.h"

namespace thetahat {
namespace {

// An iterative solve takes about this many evaluations' worth of products for each direction.
constexpr double kIterativeCost = 20;
constexpr Index kLargestHessian = 6000;
// How far the error shrinks in an iteration with a new Hessian.
constexpr double kGoodContraction = 0.05;
// Coefficients are wanted to this many times the tolerance on the objective.
constexpr double kCoefficientTolerance = 10;

}  // namespace

Newton::Newton(Likelihood& likelihood, double null_loss, Limits limits)
    : likelihood_(likelihood),
      shape_(likelihood.shape()),
      null_loss_(null_loss),
      limits_(limits),
      greatest_curvature_(Array::Zero(shape_.size())) {}

// Iterates without a Hessian if that is dear, until iterating has cost as much as a few of them.
void Newton::choose_step(const Penalty& penalty) {
  const bool smooth = penalty.smooth();
  if (step_ && smooth == smooth_ && forms_hessian_) return;
  auto* const in_memory = dynamic_cast<LogLoss*>(&likelihood_);
  const double spent = step_ ? step_->work() : 0;
  const bool affordable = smooth ? hessian_cost(shape_) <= kIterativeCost + spent / 4
                                 : hessian_cost(shape_) <= (shape_.sparse ? 1 : 5) * kIterativeCost;
  const bool forms = !in_memory || (affordable && shape_.size() <= kLargestHessian);
  if (step_ && smooth == smooth_ && !forms) return;
  if (forms) {
    step_ = smooth ? factored_step(likelihood_) : proximal_step(likelihood_);
  } else {
    step_ = smooth ? iterative_step(*in_memory) : column_step(*in_memory);
  }
  smooth_ = smooth, forms_hessian_ = forms;
  refresh(false);
}

void Newton::refresh(bool thorough) {
  step_->refresh(thorough);
  greatest_curvature_ = greatest_curvature_.max(step_->curvature());
  fresh_ = true, rent_ = 0;
}

Newton::Proposal Newton::propose(const Penalty& penalty, double accuracy) {
  Proposal proposal{step_->direction(penalty, at_, current_.slopes, accuracy)};
  const Array step = proposal.direction, from = at_, to = from + step;
  const double descent =
      ((current_.slopes.array() - penalty.l2 * from) * step - penalty.l1 * (to.abs() - from.abs()))
          .sum();
  proposal.gain = std::max(descent, 0.0) / 2;
  // A coefficient near zero is measured against a tenth of its standard error instead.
  const Array information = double(shape_.rows) * (greatest_curvature_ + penalty.l2);
  proposal.size = (step.abs() / (to.abs() + 0.1 / information.max(1e-300).sqrt())).maxCoeff();
  return proposal;
}

// Returns the length of the step taken, or 0 if none lowers the objective.
double Newton::search_line(const Penalty& penalty, const Proposal& proposal) {
  const double start = current_.loss + penalty.value(at_), descent = 2 * proposal.gain;
  const double rounding = 1e-13 * start + 1e-16;
  double length = 1;
  for (int attempt = 0; attempt < 40; ++attempt) {
    Vector trial = at_ + length * proposal.direction;
    Evaluation next = likelihood_.evaluate(trial);
    const double rise = next.loss + penalty.value(trial) - start;
    if (rise <= rounding - 1e-2 * length * descent && next.slopes.allFinite()) {
      step_->observe(trial - at_, current_.slopes - next.slopes);
      at_ = std::move(trial), current_ = std::move(next), fresh_ = false;
      return length;
    }
    const double parabola = length * descent / (2 * (rise + length * descent));
    length *= parabola > 0.1 ? std::min(parabola, 0.5) : 0.1;
  }
  current_ = likelihood_.evaluate(at_);
  return 0;
}

// The features that `direction` moves noticeably, if no penalty will ever stop them.
IndexList Newton::diverging_rows(const Penalty& penalty, const Vector& direction) const {
  Array effects = direction.array().abs() * greatest_curvature_.sqrt();
  effects.head(shape_.outputs).setZero();
  const double noticeable = 1e-3 * effects.maxCoeff();
  IndexList rows;
  for (Index j = 0; j < effects.size(); ++j) {
    if (effects[j] <= noticeable) continue;
    if (penalty.l1[j] > 0 || penalty.l2[j] > 0) return {};
    if (rows.empty() || rows.back() != j / shape_.outputs) rows.push_back(j / shape_.outputs);
  }
  return rows;
}

Report Newton::minimize(const Penalty& penalty, Vector& theta, double loose) {
  if (returned_.size() == 0 || theta != returned_) {
    current_ = likelihood_.evaluate(at_ = theta);
    fresh_ = false;
  }
  Report report{.converged = false};
  Proposal last{{}, kInfinity, kInfinity};
  double length = 1;
  for (Index creeping = 0; report.iterations < limits_.max_iterations;) {
    check_interrupt();
    ++report.iterations;
    choose_step(penalty);
    const double allowed = limits_.allowed_gap(current_.loss + penalty.value(at_), null_loss_);
    // Rare features can be far out when the objective has all but settled.
    const bool endgame = last.gain < 1e-3 * allowed && last.size > 1e-2;
    const bool misled = length < 1 && (!fresh_ || !step_->trustworthy());
    if (!forms_hessian_ || misled || endgame) refresh(endgame || length < 0.2);
    const double accuracy = std::clamp(std::pow(last.gain / null_loss_, 0.25), 0.02, 0.2);
    Proposal next = propose(penalty, accuracy);

    const auto contraction = [&] {
      if (last.gain == kInfinity) return 0.5;
      return next.gain > allowed ? std::sqrt(next.gain / last.gain) : next.size / last.size;
    };
    const auto settled = [&] {
      const double rate = std::clamp(contraction(), 0.02, 0.9);
      return next.gain <= loose || (next.gain <= allowed &&
                                    next.size * rate / (1 - rate) <=
                                        kCoefficientTolerance * std::max(limits_.tolerance, 1e-12));
    };
    if (!fresh_ && !settled() && last.gain < kInfinity) {
      rent_ += std::clamp(1 - std::log(contraction()) / std::log(kGoodContraction), 0.0, 1.0);
      if (rent_ >= step_->refresh_cost() / 2) {
        refresh(report.iterations > 25);
        next = propose(penalty, accuracy);
      }
    }
    report.gap = next.gain;
    if ((report.converged = settled())) {
      last = std::move(next);
      break;
    }

    // Under separation, each step moves as far as the last and gains 1 / e as much.
    const bool creeps = endgame && next.gain > 0.15 * last.gain && next.gain < 0.7 * last.gain;
    creeping = creeps ? creeping + 1 : 0;
    if (creeping >= 3) report.diverging = diverging_rows(penalty, next.direction);
    const bool beyond_help = fresh_ && step_->trustworthy();
    const bool at_rounding = beyond_help && next.gain < 1e-14 * allowed;
    if (!report.diverging.empty() || at_rounding ||
        ((length = search_line(penalty, next)) == 0 && beyond_help)) {
      report.converged = next.gain <= allowed;
      last.direction.resize(0);
      break;
    }
    last = {{}, next.gain, next.size};
  }
  report.loss = current_.loss;
  theta = at_;
  if (last.direction.size()) theta += last.direction;
  returned_ = theta;
  return report;
}

}  // namespace thetahat
