#include "core/precise_product.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "core/product.h"

namespace thetahat {
namespace {

using P = Pack<double>;
constexpr int kTileRows = std::min(kLanes<double>, kRegisters / 4);

Array column_norms(ConstView matrix) {
  Array squares = Array::Zero(matrix.cols);
  for (Index i = 0; i < matrix.rows; ++i) squares += matrix.row(i).square();
  return squares.sqrt();
}

// A running sum that starts from a bias larger than anything to come stays near that bias. The part
// of each product that it took in is then an exact difference, so a step needs 4 operations,
// not 10.
EIGEN_ALWAYS_INLINE void add_product(PrecisePack& sum, P a, P b) {
  const P before = sum.hi;
  if constexpr (kHasFusedMultiplyAdd) {
    sum.hi = multiply_add(a, b, before);
    sum.lo = sum.lo + multiply_add(a, b, before - sum.hi);
  } else {
    const PrecisePack product = PrecisePack::product(a, b);
    sum.hi = before + product.hi;
    sum.lo = sum.lo + ((product.hi + (before - sum.hi)) + product.lo);
  }
}

// The columns of `b` are those of the sum, and meet its diagonal in the last rows.
void add_products(MatrixView sum_hi, MatrixView sum_lo, ConstView a, ConstView b) {
  const Array a_bounds = 4 * column_norms(a), b_bounds = column_norms(b);
  for (Index j = 0; j < b.cols; j += kLanes<double>) {
    if (j % 256 == 248) check_interrupt();
    for (Index i = 0; i < a.cols - b.cols + j + kLanes<double>; i += kTileRows) {
      const auto bias = [&](int row) { return P(a_bounds[i + row]) * P::load(&b_bounds[j]); };
      PrecisePack tile[kTileRows];
      THETAHAT_UNROLL
      for (int row = 0; row < kTileRows; ++row) tile[row] = bias(row);
      for (Index k = 0; k < a.rows; ++k) {
        const P right = P::load(b.data + k * b.row_stride + j);
        const double* left = a.data + k * a.row_stride + i;
        THETAHAT_UNROLL
        for (int row = 0; row < kTileRows; ++row) add_product(tile[row], left[row], right);
      }
      THETAHAT_UNROLL
      for (int row = 0; row < kTileRows; ++row) {
        double *hi = &sum_hi(i + row, j), *lo = &sum_lo(i + row, j);
        const PrecisePack total = PrecisePack(P::load(hi), P::load(lo)) +
                                  PrecisePack::sum(tile[row].hi - bias(row), tile[row].lo);
        total.hi.store(hi);
        total.lo.store(lo);
      }
    }
  }
}

}  // namespace

void add_precise_products(PreciseMatrix& sum, ConstView a, ConstView b) {
  add_products(sum.hi, sum.lo, a, b);
}

void subtract_row_products(PreciseMatrix& matrix, Index first, Index last) {
  const Index depth = last - first, width = matrix.cols() - last;
  // The rows' halves as hi, lo, -hi, -lo, -hi, so that any two that are needed together adjoin.
  Matrix halves = allocate(5 * depth, round_up(width, 16) + 8);
  const auto part = [&](Index k, Index count = 1) {
    return halves.block(k * depth, 0, count * depth, width);
  };
  part(0) = matrix.hi.block(first, last, depth, width);
  part(1) = matrix.lo.block(first, last, depth, width);
  part(2, 2) = -part(0, 2), part(4) = part(2);

  constexpr Index kStrip = 64;
  const Index strips = ceil_div(width, kStrip);
  parallel_for(strips, [&](Index task) {
    check_interrupt();
    const Index j = (strips - 1 - task) * kStrip, end = std::min(j + kStrip, width);
    const MatrixView hi = matrix.hi.block(last, last + j, end, end - j),
                     lo = matrix.lo.block(last, last + j, end, end - j);
    multiply(lo, part(0, 2).leftCols(end).transpose(), part(3, 2).middleCols(j, end - j),
             Update::add);
    add_products(hi, lo, part(0).leftCols(end), part(2).middleCols(j, end - j));
  });
}

}  // namespace thetahat
