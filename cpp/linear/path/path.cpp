#include "linear/path/path.h"

#include <numeric>

#include "core/errors.h"
#include "core/parallel.h"
#include "data/column_summary.h"
#include "data/passes.h"

namespace thetahat {
namespace {

// Stands in for an infinite L1 weight, whose product with zero would be NaN.
constexpr double kForbidding = 1e300;
// An outside feature may exceed its L1 weight by this share, which the gap is charged for.
constexpr double kExcessAllowed = 1e-7;
// Features this near to entering join the working set. Too few cost a pass; too many, Gram rows.
constexpr double kNearEntry = 0.94;
constexpr Index kSpareSlots = 100;

Array checked_factors(const Array& factors, Index features) {
  require(factors.size() == 0 || factors.size() == features, "penalty_factor has ", factors.size(),
          " entries, but there are ", features, " coefficients.");
  return factors.size() ? factors : Array::Ones(features);
}

}  // namespace

Array PenaltyShape::l1(Index features, const Array& variance) const {
  const Array plain = l1_ratio * checked_factors(factors, features);
  return standardize ? plain * standard_units(variance).sqrt() : plain;
}

Array PenaltyShape::l2(Index features, const Array& variance) const {
  const Array plain = (1 - l1_ratio) * checked_factors(factors, features);
  return standardize ? plain * standard_units(variance) : plain;
}

Path::Path(std::unique_ptr<PathLoss> loss, const PenaltyShape& shape, Vector offsets,
           const Array& variance)
    : loss_(std::move(loss)),
      outputs_(loss_->outputs()),
      positive_(shape.positive),
      offsets_(std::move(offsets)) {
  const Index features = offsets_.size();
  l1_ = shape.l1(features, variance), l2_ = shape.l2(features, variance);
  inverse_l1_ = (l1_ > 0).select(1 / l1_, 0);
  theta_.setZero((1 + features) * outputs_);
  theta_.head(outputs_) = loss_->null_intercepts();
}

void Path::screen(const Design& x, Array means, Array spread, ConstView slopes) {
  working_set_.emplace(x, std::move(means));
  spread_ = std::move(spread);
  inverse_l1_ *= (spread_ > 0).cast<double>();
  theta_.conservativeResize(outputs_);
  pressure_ = pressures(slopes);
  IndexList always;
  for (Index j = 0; j < l1_.size(); ++j) {
    if (l1_[j] == 0 && spread_[j] > 0) always.push_back(j);
  }
  admit(always, {});
}

void Path::warm_start(const Matrix& coef, const Vector& intercept) {
  require(coef.rows() == outputs_ && coef.cols() == l1_.size() && intercept.size() == outputs_,
          "warm_start needs the same features and outputs as the last fit.");
  if (screened() && (coef.array() != 0).colwise().any().count() > most_slots_) end_screening();
  if (screened()) {
    IndexList entering;
    for (Index j = 0; j < coef.cols(); ++j) {
      if (!coef.col(j).isZero(0) && spread_[j] > 0 && !working_set_->holds(j))
        entering.push_back(j);
    }
    admit(entering, {});
  }
  Eigen::Map<Matrix> theta(theta_.data(), 1 + slots(), outputs_);
  theta.row(0) = intercept.array() - loss_->target_offset();
  for (Index slot = 0; slot < slots(); ++slot) {
    const Index j = feature(slot);
    theta.row(1 + slot) = coef.col(j).cwiseMax(positive_ ? 0 : -kInfinity);
    theta.row(0) +=
        theta.row(1 + slot) * (offsets_[j] + (screened() ? working_set_->centre(slot) : 0));
  }
}

void Path::aim_at(Vector alphas) { alphas_ = std::move(alphas), next_ = 0; }

Penalty Path::penalty_at(double alpha) const {
  Penalty penalty{Array::Zero(theta_.size()), Array::Zero(theta_.size()), outputs_, positive_};
  for (Index slot = 0; slot < slots(); ++slot) {
    const double l1 = l1_[feature(slot)], l2 = l2_[feature(slot)];
    const bool infinite = alpha == kInfinity;
    penalty.l1.segment((1 + slot) * outputs_, outputs_) =
        infinite ? kForbidding * (l1 + l2 > 0) : alpha * l1;
    penalty.l2.segment((1 + slot) * outputs_, outputs_) =
        (infinite ? 0 : alpha * l2) +
        (restraints_.contains(feature(slot)) ? restraints_.at(feature(slot)) : 0);
  }
  return penalty;
}

Array Path::pressures(ConstView slopes) const {
  Array result = Array::Zero(l1_.size());
  for (Index k = 0; k < outputs_; ++k) {
    if (positive_) {
      result = result.max(slopes.row(k) * inverse_l1_);
    } else {
      result = result.max(slopes.row(k).abs() * inverse_l1_);
    }
  }
  return result;
}

double Path::entry_penalty() {
  if (screened()) return pressure_.maxCoeff();
  const Vector slopes = loss_->slopes();
  const Matrix by_output =
      Eigen::Map<const Matrix>(slopes.data() + outputs_, l1_.size(), outputs_).transpose();
  return pressures(by_output).maxCoeff();
}

void Path::record(const Proposal& proposal) {
  IndexList order(slots());
  std::iota(order.begin(), order.end(), 0);
  const Eigen::Map<const Matrix> theta(proposal.theta.data(), 1 + slots(), outputs_);
  std::erase_if(order, [&](Index slot) { return theta.row(1 + slot).isZero(0); });
  for (Index k = 0; k < outputs_; ++k) {
    double intercept = theta(0, k);
    for (const Index slot : order) {
      const double value = theta(1 + slot, k);
      points_.features.push_back(feature(slot));
      points_.values.push_back(value);
      intercept -=
          value * (offsets_[feature(slot)] + (screened() ? working_set_->centre(slot) : 0));
    }
    points_.starts.push_back(std::ssize(points_.values));
    points_.intercepts.push_back(intercept + loss_->target_offset());
  }
  if (outputs_ > 1) {
    // Adding the same to all the intercepts of a softmax changes nothing.
    Eigen::Map<Array> intercepts(&points_.intercepts.back() + 1 - outputs_, outputs_);
    intercepts -= Array(intercepts).mean();  // A copy is aligned, so it always sums alike.
  }
  Report& report = points_.reports.emplace_back(proposal.report);
  report.diverging.clear();
  for (const auto& [j, restraint] : restraints_) report.diverging.push_back(j);
  points_.validation.push_back(proposal.validation);
  ++next_;
}

// A feature that separates the classes does so at every later penalty too. A faint L2 term holds it
// where it was found, since running on would only end in overflow.
Report Path::solve(double alpha, Vector& theta) {
  const Report report = loss_->solve(penalty_at(alpha), theta);
  for (const Index row : report.diverging) {
    restraints_[feature(row - 1)] = 1e-8 / theta.segment(row * outputs_, outputs_).squaredNorm();
  }
  return report;
}

void Path::solve_all() {
  while (!finished()) {
    const Report report = solve(alphas_[next_], theta_);
    record({theta_, report});
  }
}

void Path::admit(IndexList entering, const IndexList& vacant) {
  if (entering.empty() && working_set_->design()) return;
  std::sort(entering.begin(), entering.end());
  working_set_->admit(entering, vacant);
  theta_.conservativeResizeLike(Vector::Zero((1 + slots()) * outputs_));
  loss_->restrict_to(*working_set_);
}

// Late in a path all slopes shrink with the penalty, and early on none do. The outlook, when there
// is one, has seen which it is.
Array Path::keenness() const {
  const double last = alphas_[next_ + lookahead() - 1];
  return outlook_.size() ? outlook_ : Array(pressure_ / std::max(last, 1 / kForbidding));
}

void Path::end_screening_if_outgrown() {
  if (!screened() || most_slots_ >= l1_.size()) return;
  Array wanted = keenness();
  wanted(working_set_->features()) = 1;
  if ((wanted > kNearEntry).count() > most_slots_) end_screening();
}

void Path::end_screening() {
  const ConstView narrow(theta_.data(), 1 + slots(), outputs_);
  Vector theta = Vector::Zero((1 + l1_.size()) * outputs_);
  const MatrixView wide(theta.data(), 1 + l1_.size(), outputs_);
  wide.row(0) = narrow.row(0);
  for (Index slot = 0; slot < slots(); ++slot) {
    wide.row(1 + feature(slot)) = narrow.row(1 + slot);
    wide.row(0) -= narrow.row(1 + slot) * working_set_->centre(slot);
  }
  theta_ = std::move(theta);
  loss_->widen_to(working_set_->source());
  working_set_.reset();
}

void Path::choose_working_set() {
  const Array keenness = this->keenness();
  const Eigen::Map<const Matrix> theta(theta_.data(), 1 + slots(), outputs_);

  IndexList entering, vacant;
  for (Index j = 0; j < keenness.size(); ++j) {
    if (keenness[j] > kNearEntry && !working_set_->holds(j)) entering.push_back(j);
  }
  Index active = 0;
  for (Index slot = 0; slot < slots(); ++slot) {
    const Index j = feature(slot);
    const bool zero = theta.row(1 + slot).isZero(0);
    active += !zero;
    // After a few setbacks the set only grows, so that the search must end.
    if (zero && l1_[j] > 0 && keenness[j] <= kNearEntry && setbacks_ < 8) vacant.push_back(slot);
  }
  const Index room = kSpareSlots + active * 3 / 4;
  if (std::ssize(entering) > room) {
    std::nth_element(
        entering.begin(), entering.begin() + room, entering.end(),
        [&](Index a, Index b) { return std::pair(keenness[a], b) > std::pair(keenness[b], a); });
    entering.resize(room);
  }
  std::stable_sort(vacant.begin(), vacant.end(),
                   [&](Index a, Index b) { return keenness[feature(a)] < keenness[feature(b)]; });
  admit(std::move(entering), vacant);
}

Index Path::proposal_width() const { return lookahead() * outputs_; }

void Path::propose(MatrixView residuals) {
  choose_working_set();
  proposals_.clear();
  Matrix thetas(1 + slots(), residuals.cols);
  Vector theta = theta_;
  for (Index k = 0; k < lookahead(); ++k) {
    const Report report = solve(alphas_[next_ + k], theta);
    proposals_.push_back({theta, report});
    thetas.middleCols(k * outputs_, outputs_) =
        Eigen::Map<const Matrix>(theta.data(), 1 + slots(), outputs_);
  }
  if (slots() > 0) times(*working_set_->design(), thetas.bottomRows(slots()), residuals);
  for (Index i = 0; i < residuals.rows; ++i) {
    if (slots() == 0) residuals.row(i).setZero();
    residuals.row(i) += ConstView(thetas).row(0);
  }
  for (Index k = 0; k < lookahead(); ++k) {
    proposals_[k].validation = loss_->to_residuals(residuals.col_range(k * outputs_, outputs_));
  }
}

void Path::review(ConstView slopes) {
  const Index first = next_, count = std::ssize(proposals_);
  if (null_norm_ == 0)
    null_norm_ = (spread_ > 0).select(pressure_ * l1_ / spread_.sqrt(), 0).maxCoeff();
  // Slopes within rounding of zero must not call features in when the penalty is zero.
  Array rounding = 64 * kEpsilon * null_norm_ * spread_.sqrt() * inverse_l1_;
  for (const Index j : working_set_->features()) rounding[j] = kInfinity;

  Array earlier;
  outlook_.setZero(l1_.size());
  for (Index k = 0; k < count; ++k) {
    const double alpha = alphas_[first + k];
    Array pressure = pressures(slopes.row_range(k * outputs_, outputs_));
    const double excess = std::max((pressure - rounding).maxCoeff() - alpha, 0.0);
    Proposal& proposal = proposals_[k];
    const bool clear = excess <= kExcessAllowed * alpha || !proposal.report.converged;
    if (next_ == first + k && clear) {
      if (excess > 0)
        proposal.report.gap += excess / (alpha + excess) *
                               (proposal.report.loss + penalty_at(alpha).value(proposal.theta));
      record(proposal);
      theta_ = proposal.theta;
      earlier = std::exchange(pressure_, std::move(pressure));
    } else {
      if (next_ == first + k) theta_ = proposal.theta;  // Not the answer, but the best start.
      outlook_ = outlook_.max(pressure / std::max(alpha, 1 / kForbidding));
    }
  }

  const Index kept = next_ - first;
  setbacks_ = kept > 0 ? 0 : setbacks_ + 1;
  // While the working set is small, solving is cheap next to a pass, and so is a wrong guess.
  lookahead_ = kept == count && outputs_ == 1 && slots() * 50 < l1_.size() ? 16 : 8;
  if (finished() || alphas_[next_ - (kept > 0)] == kInfinity) return outlook_.resize(0);
  if (kept > 0 && next_ >= 2 && alphas_[next_ - 2] > alphas_[next_ - 1]) {
    // Slopes are piecewise linear in the penalty, so the last two points foretell the next few.
    const double now = alphas_[next_ - 1],
                 last = std::max(alphas_[next_ + lookahead() - 1], 1 / kForbidding);
    const double reach = std::min((now - last) / (alphas_[next_ - 2] - now), 16.0);
    outlook_ =
        outlook_.max((pressure_ + reach * (pressure_ - earlier)) / last).max(pressure_ / now);
  } else if (kept == count) {
    outlook_.resize(0);
  }
}

}  // namespace thetahat
