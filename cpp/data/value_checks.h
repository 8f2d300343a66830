// Kernels notice bad values in the sums that they form anyway. These then find the culprit.
#pragma once

#include "data/design.h"

namespace thetahat {

// Throws BadInput naming the first NaN or infinity, if there is one.
void require_finite(const Design& x);

// The same for one entry.
void require_finite_value(const Design& x, Index row, Index column, double value);

// Given the weighted sums and sums of squares of the shifted columns, throws BadInput if a value
// is not finite, or is too large or too small for its square to be held accurately.
void require_in_range(const Design& x, const Array& sums, const Array& squares, double weight);

}  // namespace thetahat
