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
constexpr double kBestAccuracy = 0.02;
// After this many iterations, no more is saved on the Hessian.
constexpr Index kPatience = 40;
constexpr double kLongestStep = 1.6;
constexpr double kLargeStep = 3e-3;
// Where each further digit is dear, coefficients are wanted to this many times the objective's
// tolerance.
constexpr double kCoefficientTolerance = 20;
constexpr double kSmallProblem = 5e4;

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
  refresh(Effort::same);
}

double Newton::coefficient_tolerance() const {
  const bool digits_are_cheap =
      shape_.entries < kSmallProblem * (smooth_ && forms_hessian_ ? 100 : 1);
  return (digits_are_cheap ? std::clamp(shape_.entries / kSmallProblem, 1e-2, 1.0)
                           : kCoefficientTolerance / (smooth_ && forms_hessian_ ? 2 : 1)) *
         std::max(limits_.tolerance, 1e-12);
}

void Newton::refresh(Effort effort) {
  step_->refresh(effort);
  loss_at_refresh_ = current_.loss;
  greatest_curvature_ = greatest_curvature_.max(step_->curvature());
  fresh_ = true, rent_ = 0;
}

Newton::Proposal Newton::propose(const Penalty& penalty, double accuracy) {
  Proposal proposal{step_->direction(penalty, at_, current_.slopes, accuracy)};
  if (smooth_ && shape_.outputs > 1) {
    // A softmax's optimum sums to zero over the classes, and no stand-in for its Hessian keeps
    // that.
    Eigen::Map<Matrix> rows(proposal.direction.data(), 1 + shape_.features, shape_.outputs);
    rows.colwise() -= Vector(rows.rowwise().mean());
  }
  const Array step = proposal.direction, from = at_, to = from + step;
  const double descent =
      ((current_.slopes.array() - penalty.l2 * from) * step - penalty.l1 * (to.abs() - from.abs()))
          .sum();
  proposal.gain = std::max(descent, 0.0) / 2;
  // A coefficient near zero is measured against its standard error instead.
  const Array information = double(shape_.rows) * (greatest_curvature_ + penalty.l2);
  proposal.size =
      (step.abs() / (to.abs() + (smooth_ ? 0.3 : 1.0) / information.max(1e-300).sqrt())).maxCoeff();
  return proposal;
}

// Returns the length of the step taken, or 0 if none lowers the objective.
double Newton::search_line(const Penalty& penalty, const Proposal& proposal) {
  const double start = current_.loss + penalty.value(at_), descent = 2 * proposal.gain;
  const double rounding = 1e-13 * std::abs(start);
  // Near the optimum the slopes still have the digits that a difference of losses has lost.
  const bool by_slopes =
      smooth_ && proposal.size < kLargeStep && proposal.gain < 1e-10 * std::abs(start);
  double length = proposal.gain > 1e-3 * start ? boost_ : 1;
  for (int attempt = 0; attempt < 40; ++attempt) {
    Vector trial = at_ + length * proposal.direction;
    Evaluation next = likelihood_.evaluate(trial);
    const double descent_left =
        (next.slopes.array() - penalty.l2 * trial.array()).matrix().dot(proposal.direction);
    const double rise = by_slopes && std::isfinite(next.loss)
                            ? -length * (descent + descent_left) / 2
                            : next.loss + penalty.value(trial) - start;
    if (rise <= rounding - 1e-2 * length * descent && next.slopes.allFinite()) {
      // Far from the optimum the loss flattens, and Newton's steps keep falling short by a like
      // share.
      const double left = descent_left / descent;
      boost_ = smooth_ && fresh_ && attempt == 0 && left < 1
                   ? std::clamp(length / (1 - left), 1.0, kLongestStep)
                   : 1;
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

// What the last iterations of one solve have shown.
struct Newton::Progress {
  double gain = kInfinity, size = kInfinity, earlier_size = kInfinity;
  double length = 1;
  Index creeping = 0;

  // The share of the error that the last step left.
  double contraction(const Proposal& next, double allowed) const {
    if (gain == kInfinity) return 0.5;
    const double by_gain = std::sqrt(next.gain / gain);
    return next.gain > allowed ? by_gain : std::max(by_gain, next.size / size);
  }

  // Rare features can be far out when the objective has all but settled.
  bool straggling(double null_loss) const {
    return gain < 1e-8 * null_loss && size > kLargeStep && size > earlier_size / 2;
  }
};

// A direction at `at_`, from a Hessian that is renewed if keeping it has become the dearer choice.
Newton::Proposal Newton::next_proposal(const Penalty& penalty, const Progress& progress,
                                       double allowed) {
  choose_step(penalty);
  // Where the Hessian is only an approximation, renewing it would undo the corrections to it.
  const bool keep = !likelihood_.is_log_loss() && progress.gain * double(shape_.rows) < 0.01 &&
                    progress.length > 0;
  if (keep) {
    rent_ = -1;
  } else if (progress.straggling(null_loss_) || progress.length < 0.2) {
    refresh(Effort::thorough);
  } else if (!forms_hessian_) {
    // An iterative step always has the true Hessian, and renews only its preconditioner.
    if (!fresh_ && (!smooth_ || progress.gain > 1e4 * allowed)) refresh(Effort::same);
    fresh_ = true;
  } else if (progress.length < 1) {
    refresh(Effort::same);
  }

  // An inexact step is solved more closely as the gain falls, but not past what is still wanted.
  const double enough = coefficient_tolerance() / (progress.size * kBestAccuracy) / 3;
  const double accuracy =
      std::clamp(std::max(std::pow(progress.gain / null_loss_, 0.25), enough), kBestAccuracy, 0.2);
  const auto judged = [&](Proposal next) {
    const double rate = std::clamp(progress.contraction(next, allowed),
                                   forms_hessian_ ? kBestAccuracy : accuracy, 0.9);
    next.last = next.gain <= allowed && next.size * rate / (1 - rate) <= coefficient_tolerance();
    return next;
  };
  const Proposal next = judged(propose(penalty, accuracy));
  if (fresh_ || next.last || progress.gain == kInfinity) return next;
  rent_ += std::clamp(
      1 - std::log(progress.contraction(next, allowed)) / std::log(kGoodContraction), 0.0, 1.0);
  // If the objective has hardly moved since the last Hessian, its sample was at fault, not its age.
  const bool moved = std::abs(current_.loss - loss_at_refresh_) > 3e-3 * current_.loss;
  const Effort effort = moved ? Effort::same : Effort::more;
  if (rent_ < step_->refresh_cost(effort) / 3) return next;
  refresh(effort);
  return judged(propose(penalty, accuracy));
}

Report Newton::minimize(const Penalty& penalty, Vector& theta, double loose) {
  if (returned_.size() == 0 || theta != returned_) {
    current_ = likelihood_.evaluate(at_ = theta);
    // A start that is worse than no model at all may be saturated, and slow to climb out of.
    if (!(current_.loss <= 2 * null_loss_)) current_ = likelihood_.evaluate(at_.setZero());
    fresh_ = false;
  }
  Report report{.converged = false};
  Progress progress;
  Vector last_step = Vector::Zero(theta.size());
  for (boost_ = 1; report.iterations < limits_.max_iterations;) {
    check_interrupt();
    if (++report.iterations == kPatience && forms_hessian_) refresh(Effort::thorough);
    const double allowed =
        limits_.allowed_gap(std::abs(current_.loss) + penalty.value(at_), null_loss_);
    const Proposal next = next_proposal(penalty, progress, allowed);
    report.gap = next.gain;
    if ((report.converged = next.last || next.gain <= loose)) {
      last_step = next.direction;
      break;
    }

    // Under separation, each step moves as far as the last and gains about 1 / e as much, where a
    // finite optimum would square that ratio each time.
    const bool creeps = progress.straggling(null_loss_) && next.gain > 0.05 * progress.gain;
    const Index creeping = creeps ? progress.creeping + 1 : 0;
    const bool best_hessian = fresh_ && step_->trustworthy();
    const bool at_rounding =
        best_hessian && next.gain < 1e-20 * std::abs(current_.loss) + 1e-28 * null_loss_;
    const bool certain = current_.loss < 1e-8 * null_loss_;
    if (likelihood_.is_log_loss() &&
        (certain || creeping >= 4 || (at_rounding && next.size > kLargeStep))) {
      report.diverging = diverging_rows(penalty, certain ? at_ : next.direction);
    }
    const bool finished = at_rounding || !report.diverging.empty();
    const double length = finished ? 0 : search_line(penalty, next);
    if (finished || (length == 0 && best_hessian)) {
      report.converged = finished || next.gain <= allowed;
      break;
    }
    progress = {next.gain, next.size, progress.size, length, creeping};
  }
  report.loss = current_.loss;
  returned_ = theta = at_ + last_step;
  return report;
}

}  // namespace thetahat
