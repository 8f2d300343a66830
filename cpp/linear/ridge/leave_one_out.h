// Exact leave-one-out errors of ridge, for many alphas.
#pragma once

#include "linear/ridge/dual_equations.h"

namespace thetahat {

struct LeaveOneOut {
  // Weighted means over the rows, each alphas x targets.
  Matrix squared_error, training_error;
  // For each alpha, the standard deviation over rows of the squared error, averaged over targets.
  Vector spread;
  // If asked for: rows x (alphas * targets), with zeros in the rows that have no weight.
  Matrix residuals;
  // If one dual form served all the alphas: that, for fitting at any of them. It borrows the data.
  std::shared_ptr<const DualEquations> dual;
};

// `alphas` are positive and falling. Tall data can pass the `moments` of all its rows, which are
// replaced if they are not precise enough; with null, the dual form is used.
LeaveOneOut leave_one_out(const Dataset& data, Moments* moments, const Vector& alphas,
                          bool standardize, bool keep_residuals);

}  // namespace thetahat
