#include "nn/channel_summary.h"

#include "core/errors.h"
#include "core/parallel.h"
#include "data/column_summary.h"
#include "data/passes.h"
#include "data/value_checks.h"

namespace thetahat {

ChannelSummary summarize_channels(const Design& x, Index channels, const double* weights,
                                  const Index* lengths) {
  const Index width = x.cols();
  require(channels > 0 && width % channels == 0, "The channels do not divide the columns.");
  Vector first(channels);
  x.read({weights ? std::max_element(weights, weights + x.rows()) - weights : 0, 1}, {0, channels},
         first.transpose());
  const Array shift =
      Vector(first.array().isFinite().select(first, 0)).replicate(width / channels, 1);

  enum { kWeight, kSum, kSquares, kLowest, kHighest, kCount };
  std::vector<Matrix> parts(parts_for(2 * double(x.rows()) * double(width)),
                            Matrix::Zero(kCount, width));
  parallel_for(std::ssize(parts), [&](Index part) {
    Matrix& sums = parts[part];
    sums.row(kLowest).setConstant(kInfinity), sums.row(kHighest).setConstant(-kInfinity);
    const Indices rows = part_of(x.all_rows(), part, std::ssize(parts));
    for_each_tile(x, rows, x.all_cols(), [&](Index top, Index left, MatrixView tile) {
      double* __restrict total = &sums(kWeight, left), * __restrict sum = &sums(kSum, left), * __restrict squares = &sums(kSquares, left);
      double* __restrict lowest = &sums(kLowest, left), * __restrict highest =
                                                            &sums(kHighest, left);
      for (Index i = 0; i < tile.rows; ++i) {
        const Index row = rows[top + i],
                    count = std::min(tile.cols, lengths ? lengths[row] * channels - left : width);
        const double weight = weights ? weights[row] : 1, *__restrict values = &tile(i, 0),
                     *__restrict origin = &shift[left];
        double poison = 0;
        for (Index j = 0; j < count; ++j) {
          const double value = values[j] - origin[j];
          total[j] += weight, sum[j] += weight * value, squares[j] += weight * value * value;
        }
        for (Index j = 0; weight > 0 && j < count; ++j) {
          lowest[j] = values[j] < lowest[j] ? values[j] : lowest[j];
          highest[j] = values[j] > highest[j] ? values[j] : highest[j];
        }
        if (count > 0) poison = (Eigen::Map<const Array>(values, count) * 0).sum();
        for (Index j = 0; poison != 0 && j < count; ++j)
          require_finite_value(x, row, left + j, values[j]);
      }
    });
  });

  Matrix all = Matrix::Zero(kCount, channels);
  all.row(kLowest).setConstant(kInfinity), all.row(kHighest).setConstant(-kInfinity);
  for (const Matrix& part : parts) {
    for (Index j = 0; j < width; j += channels) {
      all.topRows(kLowest) += part.block(0, j, kLowest, channels);
      all.row(kLowest) = all.row(kLowest).cwiseMin(part.row(kLowest).segment(j, channels));
      all.row(kHighest) = all.row(kHighest).cwiseMax(part.row(kHighest).segment(j, channels));
    }
  }
  const double weight = all(kWeight, 0);
  const Array offset = all.row(kSum) / weight, mean = offset + shift.head(channels);
  const Array variance = all.row(kSquares).transpose().array() / weight - offset.square();
  require(variance.allFinite(), "The values of ", x.label,
          " are too large to square. Change their units.");
  const Array noise = (x.resolution().head(channels) * mean).square();
  return {mean, (variance > kConstantNoise * noise).select(variance, 0), all.row(kLowest),
          all.row(kHighest)};
}

}  // namespace thetahat
