#include "linear/logistic/labels.h"

#include <cmath>

#include "core/errors.h"
#include "core/parallel.h"
#include "core/product.h"
#include "data/passes.h"

namespace thetahat {
namespace {

constexpr Index kChunk = 256;
using Chunk = Eigen::Array<double, Eigen::Dynamic, 1, 0, kChunk, 1>;

// Keeps the exponential clear of subnormal numbers.
constexpr double kLowestExponent = -700;
// In fitting, curvatures get squared and divided by, so they must stay further from zero.
constexpr double kLowestFittedExponent = -200;

// log(1 + small), which Eigen does not vectorise.
Chunk log_one_plus(const Chunk& small) {
  const Chunk sum = 1 + small;
  return sum.log() + (small - (sum - 1)) / sum;
}

double binary_residuals(const Labels& labels, Indices rows, MatrixView values, double* errors) {
  const Index count = rows.size();
  Chunk signs(count), margins(count), weights(count);
  for (Index i = 0; i < count; ++i) {
    signs[i] = 2 * labels.classes[rows[i]] - 1;
    margins[i] = signs[i] * values(i, 0);
    weights[i] = labels.weight(rows[i]);
  }
  const Chunk odds = (-margins.abs()).max(kLowestFittedExponent).exp();
  Chunk missed(count);
  for (Index i = 0; i < count; ++i)
    missed[i] = signs[i] * (margins[i] > 0 ? odds[i] : 1) / (1 + odds[i]);
  for (Index i = 0; i < count; ++i) values(i, 0) = weights[i] * missed[i];
  for (Index i = 0; errors && i < count; ++i) errors[rows[i]] = missed[i];
  return (weights * (log_one_plus(odds) + (-margins).max(0.0))).sum();
}

// A row for each class, so that every step runs along rows of data.
struct Softmax {
  Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> shifted, powers;
  Chunk sums;

  Softmax(ConstView values, double lowest_exponent) : shifted(values.cols, values.rows) {
    copy(shifted, values.transposed());
    Chunk highest = shifted.row(0);
    for (Index k = 1; k < values.cols; ++k) highest = highest.max(shifted.row(k).transpose());
    shifted.rowwise() -= highest.transpose();
    powers = shifted.max(lowest_exponent).exp();
    sums = powers.row(0);
    for (Index k = 1; k < values.cols; ++k) sums += powers.row(k).transpose();
  }
};

double softmax_residuals(const Labels& labels, Indices rows, MatrixView values, double* errors) {
  Softmax softmax(values, kLowestFittedExponent);
  // The other classes are summed apart from the row's own, so that a small error keeps its digits.
  const Index count = rows.size();
  Chunk own(count), own_shifted(count), weights(count), others = Chunk::Zero(count);
  for (Index i = 0; i < count; ++i) {
    const Index label = labels.classes[rows[i]];
    own[i] = std::exchange(softmax.powers(label, i), 0), own_shifted[i] = softmax.shifted(label, i);
    weights[i] = labels.weight(rows[i]);
  }
  for (Index k = 0; k < values.cols; ++k) others += softmax.powers.row(k).transpose();
  for (Index i = 0; i < count; ++i) softmax.powers(labels.classes[rows[i]], i) = -others[i];
  const Chunk scales = -1 / softmax.sums;
  softmax.powers.rowwise() *= scales.transpose();
  const double loss = (weights * (log_one_plus(others + (own - 1)) - own_shifted)).sum();
  copy(values, softmax.powers.transpose());
  for (Index i = 0; i < rows.size(); ++i) {
    if (errors) std::copy_n(&values(i, 0), values.cols, errors + rows[i] * values.cols);
    if (labels.weights.size()) values.row(i) *= labels.weights[rows[i]];
  }
  return loss;
}

std::vector<std::int32_t> read_classes(const Dataset& data) {
  std::vector<std::int32_t> classes(data.rows());
  const Design& y = data.given_y();
  for_each_tile(y, y.all_rows(), {0, 1}, [&](Index first, Index, MatrixView tile) {
    for (Index i = 0; i < tile.rows; ++i) classes[first + i] = std::int32_t(tile(i, 0));
  });
  return classes;
}

}  // namespace

Labels::Labels(std::vector<std::int32_t> given, Index class_count, Array row_weights)
    : classes(std::move(given)), weights(std::move(row_weights)), totals(Array::Zero(class_count)) {
  const Eigen::Map<const ArrayOf<std::int32_t>> all(classes.data(), std::ssize(classes));
  require(class_count >= 2 && all.minCoeff() >= 0 && all.maxCoeff() < class_count,
          "The class numbers are out of range.");
  if (class_count == 2 && weights.size() == 0) {
    totals[1] = double(std::count(classes.begin(), classes.end(), 1));
    totals[0] = double(classes.size()) - totals[1];
  } else {
    for (Index i = 0; i < std::ssize(classes); ++i) totals[classes[i]] += weight(i);
  }
  total = totals.sum();
}

Labels::Labels(const Dataset& data, Index class_count)
    : Labels(read_classes(data), class_count,
             data.weights() ? Array(data.weight_vector()) : Array()) {}

Vector Labels::null_intercepts(bool fit_intercept) const {
  if (!fit_intercept) return Vector::Zero(outputs());
  const Array logs = (totals / total).max(1e-300).log();
  if (outputs() == 1) return Vector::Constant(1, logs[1] - logs[0]);
  return logs - logs.mean();
}

double Labels::null_loss(bool fit_intercept) const {
  if (!fit_intercept) return std::log(double(totals.size()));
  return -(totals / total * (totals / total).max(1e-300).log()).sum();
}

double Labels::to_residuals(Indices rows, MatrixView predictions, double* errors) const {
  const auto convert = predictions.cols == 1 ? binary_residuals : softmax_residuals;
  double loss = 0;
  for (Index first = 0; first < rows.size(); first += kChunk) {
    loss += convert(*this, rows.slice(first, kChunk), predictions.row_range(first, kChunk), errors);
  }
  return loss;
}

void class_probabilities(ConstView predictions, MatrixView out, bool logarithms) {
  parallel_slices(out.rows, 8 * double(out.rows) * double(out.cols), [&](Indices own) {
    for (Index first = 0; first < own.size(); first += kChunk) {
      const Indices rows = own.slice(first, kChunk);
      const MatrixView block = out.row_range(rows[0], rows.size());
      // Two classes are a softmax in which the first has a prediction of zero.
      for (Index i = 0; i < block.rows; ++i) block(i, 0) = 0;
      copy(block.col_range(out.cols - predictions.cols, out.cols),
           predictions.row_range(rows[0], rows.size()));
      Softmax softmax(block, kLowestExponent);
      if (logarithms) {
        // The sum less its leading 1, without the rounding that adding that 1 has caused.
        Chunk rest = Chunk::Constant(block.rows, -1), small = Chunk::Zero(block.rows);
        for (Index k = 0; k < out.cols; ++k) {
          const Chunk leading = (softmax.shifted.row(k) == 0).cast<double>();
          rest += leading, small += (1 - leading) * softmax.powers.row(k).transpose();
        }
        softmax.shifted.rowwise() -= log_one_plus(rest + small).transpose();
      } else {
        softmax.powers.rowwise() /= softmax.sums.transpose();
      }
      copy(block, (logarithms ? softmax.shifted : softmax.powers).transpose());
    }
  });
}

}  // namespace thetahat
