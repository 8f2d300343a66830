// Fitted linear models, one for each penalty and target, and what can be done with them.
#pragma once

#include <optional>

#include "data/moments.h"

namespace thetahat {

// Row `penalty * targets + target` is one model, in the user's units.
struct LinearFits {
  Matrix coef;
  Vector intercept;

  LinearFits() = default;
  LinearFits(Index models, Index features);
};

// out = X coefᵀ + intercept. Refuses an X that is not finite.
void predict(const Design& x, ConstView coef, const double* intercept, MatrixView out);

// Each model's weighted sum of squared residuals, from a pass over the rows.
Vector residual_squares(const Dataset& data, Indices rows, const LinearFits& fits);

// The same from moments. Empty if a sum is too small for their precision, unless `regardless`.
std::optional<Vector> residual_squares(const Moments& moments, const LinearFits& fits,
                                       bool regardless = false);

}  // namespace thetahat
