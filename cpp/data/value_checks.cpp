#include "data/value_checks.h"

#include <cmath>

#include "core/errors.h"
#include "data/passes.h"

namespace thetahat {
namespace {

constexpr double kLargestMagnitude = 1e140, kSmallestMagnitude = 1e-130;

std::string column_name(const Design& x, Index j) {
  return x.names ? concat("column '", (*x.names)[j], "'") : concat("column ", j);
}

}  // namespace

void require_finite_value(const Design& x, Index i, Index j, double value) {
  if (std::isfinite(value)) return;
  const std::string column = x.cols() > 1 || x.names ? ", " + column_name(x, j) : "";
  throw BadInput(concat("Input ", x.label, " contains ", std::isnan(value) ? "NaN" : "infinity",
                        " in row ", i, column, ". Drop the row or fill in the value."));
}

void require_finite(const Design& x) {
  if (&x.source() != &x) return require_finite(x.source());
  if (x.sparse()) {
    const SparseLines& rows = *x.sparse_rows();
    for (Index i = 0; i < x.rows(); ++i) {
      for (Index k = rows.starts[i]; k < rows.starts[i + 1]; ++k) {
        require_finite_value(x, i, rows.positions[k], rows.values[k]);
      }
    }
    return;
  }
  for_each_tile(x, x.all_rows(), x.all_cols(), [&](Index i, Index j, MatrixView tile) {
    for (Index k = 0; k < tile.rows; ++k) {
      if ((tile.row(k) * 0).sum() == 0) continue;
      for (Index l = 0; l < tile.cols; ++l) require_finite_value(x, i + k, j + l, tile(k, l));
    }
  });
}

void require_in_range(const Design& x, const Array& sums, const Array& squares, double weight) {
  const Vector shift = x.shift();
  for (Index j = 0; j < x.cols(); ++j) {
    const double mean_square = squares[j] / weight + square(shift[j]);
    const bool too_large = !(mean_square <= square(kLargestMagnitude));
    const bool all_zero = sums[j] == 0 && squares[j] == 0 && shift[j] == 0;
    if (!too_large && (all_zero || mean_square >= square(kSmallestMagnitude))) continue;
    require_finite(x);
    throw BadInput(concat("The values of ", x.label, " in ", column_name(x, j), " are too ",
                          too_large ? "large" : "small", ": magnitudes must lie between ",
                          kSmallestMagnitude, " and ", kLargestMagnitude, ". Change their units."));
  }
}

}  // namespace thetahat
