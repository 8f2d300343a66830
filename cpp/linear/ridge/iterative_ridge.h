// Least squares and ridge by conjugate gradients, for sparse data too broad for a Gram matrix.
#pragma once

#include "linear/linear_fit.h"

namespace thetahat {

struct IterativeFits : LinearFits {
  Index iterations = 0;  // The most that any model took.
  double error = 0;      // The largest estimated relative error in the coefficients.
  bool full_rank = false;
};

// Solves each model until its error is within `tolerance`, or for `max_iterations`.
// With `give_up`, stops at the first model that falls short.
IterativeFits iterative_ridge(const Dataset& data, const Vector& alphas, bool standardize,
                              double tolerance, Index max_iterations, bool give_up);

}  // namespace thetahat
