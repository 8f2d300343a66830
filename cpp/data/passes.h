// Products with a design, each in one threaded pass. Dense and sparse differ only in here.
#pragma once

#include "core/function_ref.h"
#include "data/design.h"

namespace thetahat {

// Reads part of a design in cache-sized tiles, on this thread. `visit` gets a tile and where it
// starts within `rows` and `cols`.
void for_each_tile(const Design& x, Indices rows, Indices cols,
                   FunctionRef<void(Index i, Index j, MatrixView tile)> visit);

// out = X coefficients. The rows of `out` are contiguous.
void times(const Design& x, ConstView coefficients, MatrixView out);

// leftᵀ X, with a row for each column of `left`. If `squares` is given, the same pass sets it to
// that product with X ∘ X, for the first `squares->rows()` columns of `left`.
Matrix combine_rows(const Design& x, ConstView left, Matrix* squares = nullptr);

// What a scan does with each block of rows. `values` holds those rows of X coefficients.
using BlockVisitor = FunctionRef<void(Index part, Indices rows, MatrixView values)>;

// The number of parts that a scan of `outputs` columns runs in.
Index scan_parts(const Design& x, Index rows, Index outputs);

void scan(const Design& x, Indices rows, ConstView coefficients, BlockVisitor visit);

// A scan in which `visit` turns the values into residuals R. Returns Xᵀ R from the same pass.
Matrix scan_and_reduce(const Design& x, Indices rows, ConstView coefficients, BlockVisitor visit);

}  // namespace thetahat
