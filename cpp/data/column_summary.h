// Means and spreads of the columns of a design, without their cross-products.
#pragma once

#include "data/dataset.h"

namespace thetahat {

struct ColumnSummary {
  double weight = 0;
  Array mean;      // Of the shifted columns.
  Array variance;  // Exactly 0 for a column that is constant to within its rounding.
  Array noise;     // The mean square of that rounding.
  Array mean_square;

  // From weighted sums over the shifted columns. Checks the range of the values.
  ColumnSummary(const Design& x, const Array& sums, const Array& squares, double weight);
  // In a pass of its own.
  explicit ColumnSummary(const Dataset& data);

  // The mean square that a coefficient works against: about the mean if there is an intercept.
  const Array& spread(bool fit_intercept) const { return fit_intercept ? variance : mean_square; }
};

// A column is constant if its spread is within two roundings of its values.
constexpr double kConstantNoise = 4;

// The squared size of one standardised unit of each column. Constant columns keep their own.
inline Array standard_units(const Array& variance) { return (variance > 0).select(variance, 1); }

}  // namespace thetahat
