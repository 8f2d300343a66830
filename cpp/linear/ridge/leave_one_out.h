// Exact leave-one-out errors of ridge, for many alphas.
#pragma once

#include "data/moments.h"

namespace thetahat {

struct LeaveOneOut {
  // Weighted means over the rows, each alphas x targets.
  Matrix squared_error, training_error;
  // For each alpha, the standard deviation over rows of the squared error, averaged over targets.
  Vector spread;
  // If asked for: rows x (alphas * targets), with zeros in the rows that have no weight.
  Matrix residuals;
};

// `alphas` are positive and falling. Tall data can pass the `moments` of all its rows, which are
// replaced if they are not precise enough; with null, the dual form is used.
LeaveOneOut leave_one_out(const Dataset& data, Moments* moments, const Vector& alphas,
                          bool standardize, bool keep_residuals);

}  // namespace thetahat
