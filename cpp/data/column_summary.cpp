#include "data/column_summary.h"

#include "data/passes.h"
#include "data/value_checks.h"

namespace thetahat {
namespace {

ColumnSummary summarize(const Dataset& data) {
  Matrix squares(1, 0);
  const Matrix sums = combine_rows(data.x(), data.weight_vector(), &squares);
  return {data.x(), sums.row(0), squares.row(0), data.total_weight()};
}

}  // namespace

ColumnSummary::ColumnSummary(const Design& x, const Array& sums, const Array& squares,
                             double weight)
    : weight(weight), mean(sums / weight), mean_square(squares / weight) {
  require_in_range(x, sums, squares, weight);
  constexpr double kCancellation = 256 * kEpsilon;
  variance = mean_square - mean.square();
  noise = x.resolution().square() * (variance.max(0.0) + (mean + x.shift().array()).square());
  variance = (variance > kConstantNoise * noise + kCancellation * mean_square).select(variance, 0);
}

ColumnSummary::ColumnSummary(const Dataset& data) : ColumnSummary(summarize(data)) {}

}  // namespace thetahat
