#include "data/moments.h"

#include <numeric>

#include "core/errors.h"
#include "data/column_summary.h"
#include "data/gram.h"
#include "data/selected_columns.h"
#include "data/value_checks.h"

namespace thetahat {
namespace {

// Up to `count` columns, from the `first` on.
DesignPtr column_group(const Design& y, Index first, Index count) {
  if (count >= y.cols()) return y.shared_from_this();
  IndexList chosen(std::min(count, y.cols() - first));
  std::iota(chosen.begin(), chosen.end(), first);
  return selected_columns(y.shared_from_this(), std::move(chosen));
}

}  // namespace

Moments::Moments(const Dataset& data, Indices rows, Precision precision)
    : features(data.features()),
      targets(data.targets()),
      mean(1, size()),
      target_squares(1, targets),
      resolution(size()) {
  const Design &x = data.x(precision), &y = data.y(precision);
  // Many targets are taken in groups, so that few products between them are formed.
  const Index group = std::max<Index>(features, 62);
  PreciseMatrix sums(1, size());
  if (targets > group) cross = PreciseMatrix(features, size());
  for (Index first = 0; first < targets; first += group) {
    const DesignPtr some = column_group(y, first, group);
    PreciseMatrix products = gram(x, some.get(), rows, data.weights(), precision);
    const Index ones = features + some->cols();
    weight = products(ones, ones);
    for (Index j = 0; j < ones; ++j) sums.set(0, j < features ? j : j + first, products(j, ones));
    for (Index t = 0; t < some->cols(); ++t)
      target_squares.set(0, first + t, products(features + t, features + t));
    if (targets <= group) {
      cross = std::move(products);
    } else {
      if (first == 0) cross.set_block(0, 0, products.block(0, 0, features, features));
      cross.set_block(0, features + first, products.block(0, features, features, some->cols()));
    }
  }
  count = rows.size();
  for (Index i = 0; data.weights() && i < rows.size(); ++i) count -= data.weight(rows[i]) == 0;

  rounding = gram_error(precision) * squares();
  resolution << x.resolution(), y.resolution();

  const Array plain_sums = sums.hi.row(0), plain_squares = squares();
  const double divisor = count > 0 ? weight.hi : 1;
  require_in_range(x, plain_sums.head(features), plain_squares.head(features), divisor);
  require_in_range(y, plain_sums.tail(targets), plain_squares.tail(targets), divisor);
  if (count == 0) return;

  mean.hi << x.shift().transpose(), y.shift().transpose();
  mean.add_row(0, Precise(1) / weight, sums, 0);
  add_outer(Precise(-1) / weight, sums);
}

void Moments::add_outer(Precise factor, const PreciseMatrix& vector) {
  cross.add_outer(factor, vector, features);
  for (Index t = 0; t < targets; ++t)
    target_squares.add(0, t, factor * vector(0, features + t) * vector(0, features + t));
}

Array Moments::squares() const {
  Array result(size());
  result << cross.hi.diagonal().head(features), target_squares.hi.row(0).transpose();
  return result;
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
  cross.add_upper(other.cross, features, size());
  target_squares.add_row(0, 1.0, other.target_squares, 0);
  add_outer(weight * share, gap);
  mean.add_row(0, share, gap, 0);
  weight = weight + other.weight;
  count += other.count;
  rounding += other.rounding;
  resolution = resolution.max(other.resolution);
}

Moments Moments::about_origin() const {
  Moments result = *this;
  result.add_outer(weight, mean);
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
  result.cross = PreciseMatrix(kept, kept + targets);
  result.cross.set_block(0, 0, cross.block(0, 0, kept, kept));
  result.cross.set_block(0, kept, cross.block(0, features, kept, targets));
  result.target_squares = target_squares;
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
