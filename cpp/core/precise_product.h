// Matrix products of doubles, summed in double-double.
#pragma once

#include "core/precise_matrix.h"

namespace thetahat {

// The upper triangle of `sum` += aᵀ b. Both are as wide as `sum`, a whole number of registers.
void add_precise_products(PreciseMatrix& sum, ConstView a, ConstView b);

// With R the rows from `first` up to `last`, takes RᵀR from the upper triangle below them. Its side
// must be a whole number of registers.
void subtract_row_products(PreciseMatrix& matrix, Index first, Index last);

}  // namespace thetahat
