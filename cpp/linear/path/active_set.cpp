#include "linear/path/active_set.h"

#include <cmath>

#include "core/conjugate_gradient.h"
#include "core/parallel.h"

namespace thetahat {
namespace {

// Up to this many variables join the Newton step directly. More are first sifted by a sweep.
constexpr Index kFewEntrants = 24;
// Sifting goes on until a sweep changes the support this little.
constexpr Index kFewChanges = 2, kMostSweeps = 30;
// Up to this many variables leave a Newton step one by one. In later rounds all do, as that ends.
constexpr Index kFewLeaving = 8, kCuttingRounds = 4;
// What solving a support iteratively is expected to cost, in sweeps, before experience says more.
constexpr double kExpectedSweeps = 20;
constexpr double kAlwaysAffordable = 3e5;  // Nanoseconds.
constexpr Index kLargestFactor = 12000;
constexpr Index kIdleRounds = 8;

// One call of `minimize`.
class Descent {
 public:
  Descent(Quadratic& quadratic, const Penalty& penalty, Vector& theta, double residual_norm)
      : quadratic_(quadratic),
        penalty_(penalty),
        theta_(theta),
        residual_norm_(residual_norm),
        roots_(quadratic.curvature().sqrt()),
        diagonal_(quadratic.curvature() + penalty.l2),
        signs_(theta.size()),
        pulls_(theta.size()) {}

  IndexList support, entrants;

  // Reads all slopes, and sorts the variables by them.
  ActiveSetSolver::Status survey(bool solved) {
    slopes_ = quadratic_.slopes();
    noise_ = 8 * kEpsilon * (residual_norm_ + (roots_ * theta_.array().abs()).sum());
    support.clear(), entrants.clear();
    double violation = 0;
    for (Index j = 0; j < theta_.size(); ++j) {
      if (!(roots_[j] > 0)) continue;
      const double pull = pulls_[j] = penalty_.violation(j, theta_[j], slopes_[j]);
      const double rounding = std::clamp(pull, -noise_ * roots_[j], noise_ * roots_[j]);
      slopes_[j] -= rounding;
      violation += square_over(pull - rounding, diagonal_[j]);
      signs_[j] = penalty_.kinked(j) ? std::copysign(1.0, theta_[j] != 0 ? theta_[j] : pull) : 0;
      if (theta_[j] != 0 || !penalty_.kinked(j)) {
        support.push_back(j);
      } else if (pull != rounding) {
        entrants.push_back(j);
      }
    }
    return {slopes_, std::sqrt(violation), (roots_ * theta_.array()).matrix().norm(),
            solved && entrants.empty()};
  }

  // One pass of coordinate descent over the support and the entrants, the keenest of those first.
  // Returns how many variables joined or left the support.
  Index sweep() {
    Index changes = 0;
    const auto keenness = [&](Index j) { return std::abs(pulls_[j]) / roots_[j]; };
    std::stable_sort(entrants.begin(), entrants.end(),
                     [&](Index a, Index b) { return keenness(a) > keenness(b); });
    for (const IndexList* list : {&entrants, &support}) {
      for (Index visited = 0; const Index j : *list) {
        if (++visited % 1024 == 0) check_interrupt();
        const double slope = quadratic_.slope(j) + quadratic_.curvature()[j] * theta_[j];
        const double step = penalty_.shrink(j, slope) / diagonal_[j] - theta_[j];
        if (theta_[j] == 0 && std::abs(step) * diagonal_[j] <= noise_ * roots_[j]) continue;
        quadratic_.move(j, step);
        changes += (theta_[j] == 0) != (theta_[j] + step == 0);
        theta_[j] += step;
      }
    }
    return changes;
  }

  // Goes to the optimum of the members' orthant, dropping each variable that reaches zero on the
  // way. If those are many, it cuts them off all at once instead, and returns false.
  bool factored_step(SupportFactor& factor, bool may_cut) {
    const IndexList moved = factor.members();
    const Vector start = theta_(moved);
    while (true) {
      check_interrupt();
      const IndexList& members = factor.members();
      Vector direction = pulls_(members);
      factor.solve(direction);
      if (std::exchange(may_cut, false) &&
          ((start + direction).array() * signs_(moved) < 0).count() > kFewLeaving) {
        cut_step(moved, direction);
        return false;
      }
      const double length = distance_to_zero(members, direction);
      IndexList stopped;
      for (Index k = direction.size() - 1; k >= 0; --k) {
        const Index j = members[k];
        const bool stops = direction[k] * signs_[j] < 0 && -theta_[j] / direction[k] <= length;
        theta_[j] = stops ? 0 : theta_[j] + length * direction[k];
        pulls_[j] *= 1 - length;
        if (stops) stopped.push_back(k);
      }
      for (const Index k : stopped) factor.remove(k);
      if (length == 1) break;
    }
    quadratic_.move_all(moved, theta_(moved) - start);
    return true;
  }

  // An inexact step, cut back to the orthant. Returns the products with the Hessian that it took.
  Index iterative_step(double reduction) {
    const Array inverse = 1 / diagonal_(support);
    const Vector pulls = pulls_(support);
    const double target = square(reduction) * (inverse * pulls.array() * pulls.array()).sum();
    Vector direction = Vector::Zero(pulls.size());
    const ConjugateGradientState reached = conjugate_gradient(
        direction, pulls, [&](const Vector& v) { return hessian_times(support, v); },
        [&](const Vector& r) -> Vector { return inverse * r.array(); },
        [&](const ConjugateGradientState& state, const Vector&) {
          return state.residual <= target;
        },
        100);
    return reached.iterations + cut_step(support, direction);
  }

 private:
  Vector hessian_times(const IndexList& variables, const Vector& v) {
    return quadratic_.times(variables, v).array() + penalty_.l2(variables) * v.array();
  }

  // Moves as far along `direction` as still gains, with the variables that cross zero held there.
  // Returns the lengths that it tried in vain.
  Index cut_step(const IndexList& variables, const Vector& direction) {
    const Vector pulls = pulls_(variables), start = theta_(variables);
    const Array signs = signs_(variables);
    const double safe = distance_to_zero(variables, direction);
    Index trials = 0;
    for (double length = 1;; length = length > 1e-2 ? std::max(length / 3, safe) : safe, ++trials) {
      const Array reached = start + length * direction;
      const Vector step = (reached * signs < 0).select(0, reached) - start.array();
      if (length > safe && step.dot(hessian_times(variables, step)) / 2 >= step.dot(pulls))
        continue;
      theta_(variables) = start + step;
      quadratic_.move_all(variables, step);
      return trials;
    }
  }

  // How far along `direction`, up to 1, all signs hold.
  double distance_to_zero(const IndexList& variables, const Vector& direction) const {
    double length = 1;
    for (Index k = 0; k < direction.size(); ++k) {
      const Index j = variables[k];
      if (direction[k] * signs_[j] < 0) length = std::min(length, -theta_[j] / direction[k]);
    }
    return length;
  }

  Quadratic& quadratic_;
  const Penalty& penalty_;
  Vector& theta_;
  double residual_norm_, noise_ = 0;
  Array roots_, diagonal_, signs_;
  Vector slopes_, pulls_;  // Of the quadratic, and of the whole objective.
};

}  // namespace

Index ActiveSetSolver::minimize(Quadratic& quadratic, const Penalty& penalty, Vector& theta,
                                double residual_norm, Index max_rounds,
                                FunctionRef<bool(const Status&)> done) {
  Descent descent(quadratic, penalty, theta, residual_norm);
  IndexList &support = descent.support, &entrants = descent.entrants;
  const auto sweep_cost = [&] { return quadratic.coordinate_cost() * double(support.size()); };
  // The factor is bought once doing without has cost as much, which is never far from the best
  // choice.
  const auto factor_pays = [&] {
    return std::ssize(support) <= kLargestFactor &&
           factor_.cost(quadratic, penalty, support) <=
               rent_ + kExpectedSweeps * sweep_cost() + kAlwaysAffordable;
  };

  bool factored = false;
  double lowest = kInfinity;
  for (Index round = 0, idle = 0;; ++round) {
    const Status status = descent.survey(factored);
    idle = status.violation < lowest / 2 || !status.exact ? 0 : idle + 1;
    lowest = std::min(lowest, status.violation);
    if (done(status) || status.violation == 0 || round == max_rounds || idle == kIdleRounds)
      return round;

    // Along a path, moving the old support to the new penalty first shows who really enters.
    if (round == 0 && !factor_.members().empty() && factor_pays()) entrants.clear();
    const bool few = std::ssize(entrants) <= kFewEntrants && (factored || round == 0);
    const double reduction = entrants.empty() ? 1e-3 : 0.1;
    factored = few && factor_pays();
    if (factored) {
      support.insert(support.end(), entrants.begin(), entrants.end());
    } else {
      // A sweep costs about as much as dropping one variable from the factor.
      for (Index sweeps = 0; sweeps < kMostSweeps; ++sweeps) {
        const Index changes = descent.sweep();
        descent.survey(false);
        rent_ += 2 * sweep_cost();
        factored = factor_pays();
        if (!factored || changes <= kFewChanges) break;
      }
    }
    if (factored) {
      factor_.update(quadratic, penalty, support);
      // If rounding has spoilt the factor, the next round falls back on a sweep.
      factored = factor_.members().size() == support.size() || round % 2 == 0;
      factored &= descent.factored_step(factor_, round < kCuttingRounds);
      rent_ = 0;
    } else {
      rent_ += double(descent.iterative_step(reduction)) * sweep_cost();
    }
  }
}

}  // namespace thetahat
