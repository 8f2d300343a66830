// Ridge on broad data at half the cost: a float32 Gram matrix, and float64 residuals to correct it.
#pragma once

#include <optional>

#include "linear/linear_fit.h"

namespace thetahat {

// Empty if the problem is too ill-conditioned for the corrections to converge quickly.
std::optional<LinearFits> refined_ridge(const Dataset& data, double alpha);

}  // namespace thetahat
