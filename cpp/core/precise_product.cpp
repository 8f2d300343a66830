#include "core/precise_product.h"

#include "core/parallel.h"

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

}  // namespace

void add_precise_products(PreciseMatrix& sum, ConstView a, ConstView b) {
  const Array a_bounds = 4 * column_norms(a), b_bounds = column_norms(b);
  for (Index j = 0; j < b.cols; j += kLanes<double>) {
    if (j % 256 == 248) check_interrupt();
    for (Index i = 0; i < j + kLanes<double>; i += kTileRows) {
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
        double *hi = &sum.hi(i + row, j), *lo = &sum.lo(i + row, j);
        const PrecisePack total = PrecisePack(P::load(hi), P::load(lo)) +
                                  PrecisePack::sum(tile[row].hi - bias(row), tile[row].lo);
        total.hi.store(hi);
        total.lo.store(lo);
      }
    }
  }
}

}  // namespace thetahat
