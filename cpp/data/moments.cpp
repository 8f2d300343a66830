#include "data/moments.h"

#include <numeric>

#include "core/errors.h"
#include "data/column_summary.h"
#include "data/gram.h"
#include "data/value_checks.h"

namespace thetahat {

Moments::Moments(const Dataset& data, Indices rows, Precision precision)
    : features(data.features()), targets(data.targets()), mean(1, size()), resolution(size()) {
  const Design &x = data.x(precision), &y = data.y(precision);
  cross = gram(x, &y, rows, data.weights(), precision);
  count = rows.size();
  for (Index i = 0; data.weights() && i < rows.size(); ++i) count -= data.weight(rows[i]) == 0;
  weight = cross(size(), size());
  rounding = gram_error(precision) * squares();
  resolution << x.resolution(), y.resolution();

  const PreciseMatrix sums = cross.block(0, size(), size(), 1).transposed();
  const Array plain_sums = sums.hi.row(0), plain_squares = squares();
  const double divisor = count > 0 ? weight.hi : 1;
  require_in_range(x, plain_sums.head(features), plain_squares.head(features), divisor);
  require_in_range(y, plain_sums.tail(targets), plain_squares.tail(targets), divisor);
  if (count == 0) return;

  mean.hi << x.shift().transpose(), y.shift().transpose();
  mean.add_row(0, Precise(1) / weight, sums, 0);
  cross.add_outer(Precise(-1) / weight, sums);
}

Array Moments::noise() const {
  const Array means = mean.hi.row(0);
  return resolution.square() * (squares().max(0.0) + weight.hi * means.square());
}

Array Moments::variance() const {
  return (squares() > kConstantNoise * noise() + 64 * rounding).select(squares() / weight.hi, 0);
}

void Moments::merge(const Moments& other) {
  require(other.features == features && other.targets == targets, "Got ", other.features,
          " features and ", other.targets, " targets, but earlier rows had ", features, " and ",
          targets, ".");
  if (other.count == 0) return;
  if (count == 0) return void(*this = other);
  PreciseMatrix gap = other.mean;
  gap.add_row(0, -1.0, mean, 0);
  const Precise share = other.weight / (weight + other.weight);
  cross.add_upper(other.cross);
  cross.add_outer(weight * share, gap);
  mean.add_row(0, share, gap, 0);
  weight = weight + other.weight;
  count += other.count;
  rounding += other.rounding;
  resolution = resolution.max(other.resolution);
}

Moments Moments::about_origin() const {
  Moments result = *this;
  result.cross.add_outer(weight, mean);
  result.mean = PreciseMatrix(1, size());
  return result;
}

Moments Moments::leading_features(Index kept) const {
  require(kept >= 0 && kept <= features, "There are only ", features, " features.");
  IndexList columns(kept + targets);
  std::iota(columns.begin(), columns.begin() + kept, 0);
  std::iota(columns.begin() + kept, columns.end(), features);
  Moments result;
  result.features = kept, result.targets = targets, result.count = count, result.weight = weight;
  result.mean = mean.transposed().select_rows(columns).transposed();
  result.cross = cross.select_upper(columns);
  result.rounding = rounding(columns);
  result.resolution = resolution(columns);
  return result;
}

Precision starting_precision(const Dataset& data, Index rows) {
  constexpr double kSmallJob = 3e5;
  const double size = double(data.features() + data.targets() + 1);
  return double(rows) * square(std::max(size, 8.0)) <= kSmallJob ? Precision::extended
                                                                 : Precision::standard;
}

}  // namespace thetahat
