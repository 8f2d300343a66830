#include "linear/path/support_factor.h"

#include <numeric>

namespace thetahat {
namespace {

// Duplicate columns, or more of them than rows, make the Hessian singular. With this much added to
// its diagonal, a step along a flat direction is merely huge, and ends where a variable hits zero.
constexpr double kDamping = 1e-12;

}  // namespace

SupportFactor::Plan SupportFactor::plan(const Quadratic& quadratic, const Penalty& penalty,
                                        const IndexList& support) const {
  const double size = double(support.size());
  const auto cost_of = [&](double leaving, double joining) {
    const double factoring = joining * (size * (size - joining) + square(joining) / 3);
    const double entries = joining * (size - joining / 2);
    return (0.7 + 0.25 * leaving) * square(size) + 0.04 * factoring +
           entries * quadratic.entry_cost();
  };
  std::vector<char> wanted(quadratic.size(), false);
  for (const Index j : support) wanted[j] = true;
  Plan update;
  for (Index k = 0; k < std::ssize(members_); ++k) {
    const Index j = members_[k];
    if (wanted[j] && l2_[k] == penalty.l2[j]) {
      wanted[j] = false;
    } else {
      update.leaving.push_back(k);
    }
  }
  for (const Index j : support) {
    if (wanted[j]) update.joining.push_back(j);
  }
  update.cost = cost_of(double(update.leaving.size()), double(update.joining.size()));
  if (update.cost <= cost_of(0, size)) return update;
  Plan rebuild{IndexList(members_.size()), support, cost_of(0, size)};
  std::iota(rebuild.leaving.begin(), rebuild.leaving.end(), 0);
  return rebuild;
}

double SupportFactor::cost(const Quadratic& quadratic, const Penalty& penalty,
                           const IndexList& support) const {
  return plan(quadratic, penalty, support).cost;
}

void SupportFactor::update(Quadratic& quadratic, const Penalty& penalty, const IndexList& support) {
  const Plan changes = plan(quadratic, penalty, support);
  for (Index k = std::ssize(changes.leaving) - 1; k >= 0; --k) remove(changes.leaving[k]);
  if (changes.joining.empty()) return;

  const Index old = std::ssize(members_), count = std::ssize(changes.joining);
  members_.insert(members_.end(), changes.joining.begin(), changes.joining.end());
  const MatrixView block = factor_.extend(count);
  quadratic.hessian(members_, changes.joining, block);
  for (Index k = 0; k < count; ++k) {
    l2_.push_back(penalty.l2[changes.joining[k]]);
    block(old + k, k) = (block(old + k, k) + l2_.back()) * (1 + kDamping);
  }
  const IndexList left_out = factor_.factor_extension(kDamping / 8);
  for (Index k = std::ssize(left_out) - 1; k >= 0; --k) {
    members_.erase(members_.begin() + old + left_out[k]);
    l2_.erase(l2_.begin() + old + left_out[k]);
  }
}

void SupportFactor::remove(Index position) {
  factor_.remove(position);
  members_.erase(members_.begin() + position);
  l2_.erase(l2_.begin() + position);
}

void SupportFactor::forget(const IndexList& variables) {
  for (const Index j : variables) {
    const auto found = std::find(members_.begin(), members_.end(), j);
    if (found != members_.end()) l2_[found - members_.begin()] = -1;  // Matches no penalty.
  }
}

void SupportFactor::clear() {
  factor_.clear();
  members_.clear();
  l2_.clear();
}

}  // namespace thetahat
