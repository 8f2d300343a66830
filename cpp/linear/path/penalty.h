// The elastic-net penalty Σ l1[j] |θ[j]| + l2[j] θ[j]² / 2, and optimality under it.
//
// θ is laid out as (1 + features) x outputs, intercepts first. A "slope" is a negative gradient.
#pragma once

#include <cmath>

#include "core/matrix.h"

namespace thetahat {

// A slope has the units of X times y, so its square alone can leave the range.
inline double square_over(double slope, double curvature) { return slope / curvature * slope; }

struct Penalty {
  Array l1, l2;
  Index intercepts = 1;
  bool positive = false;  // Whether all but the intercepts must be at least zero.

  bool bounded(Index j) const { return positive && j >= intercepts; }
  // Whether variable j can come to rest at zero.
  bool kinked(Index j) const { return l1[j] > 0 || bounded(j); }
  bool smooth() const { return !positive && (l1 == 0).all(); }

  double value(const Vector& theta) const {
    return (l1 * theta.array().abs() + l2 * theta.array() * theta.array() / 2).sum();
  }

  // What is left of `slope` once the L1 term has taken all it can.
  double shrink(Index j, double slope) const {
    if (slope > l1[j]) return slope - l1[j];
    return slope < -l1[j] && !bounded(j) ? slope + l1[j] : 0;
  }

  // The slope of the whole objective in variable j, given the loss's. Zero at the optimum.
  double violation(Index j, double theta, double slope) const {
    return theta == 0 ? shrink(j, slope) : slope - std::copysign(l1[j], theta) - l2[j] * theta;
  }
};

// What a solver reports of one penalty.
struct Report {
  double loss = 0;
  double gap = 0;  // A duality gap, or half a squared Newton decrement.
  Index iterations = 0;
  bool converged = true;
  IndexList diverging;  // The rows of θ that have no finite optimum.
};

struct Limits {
  double tolerance = 1e-6;  // On the gap, relative to the objective.
  Index max_iterations = 1000;

  // The second term lets an objective of zero converge.
  double allowed_gap(double objective, double null_loss) const {
    return tolerance * objective + 1e-14 * null_loss;
  }
};

}  // namespace thetahat
