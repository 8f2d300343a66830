#include "linear/linear_fit.h"

#include "core/errors.h"
#include "core/memory.h"
#include "core/product.h"
#include "data/passes.h"
#include "data/value_checks.h"

namespace thetahat {
namespace {

// A residual sum is good enough once it has this many digits.
constexpr double kResidualAccuracy = 1e-8;

// Σ (y - X coef)² about the means, in double-double.
double precise_spread(const Moments& moments, const Vector& coef, Index target) {
  const Index features = moments.features;
  PreciseMatrix above(1, features);
  for (Index j = 0; j < features; ++j) {
    if (coef[j] != 0) above.add_row(0, coef[j], moments.cross, j, j, features);
  }
  Precise total = moments.target_squares(0, target);
  for (Index j = 0; j < features; ++j) {
    total = total + ((above(0, j) - moments.cross(j, features + target)) * 2.0 -
                     moments.cross(j, j) * coef[j]) *
                        coef[j];
  }
  return total.hi;
}

}  // namespace

LinearFits::LinearFits(Index models, Index features)
    : coef(zeros(models, features)), intercept(Vector::Zero(models)) {}

void predict(const Design& x, ConstView coef, const double* intercept, MatrixView out) {
  times(x, coef.transposed(), out);
  Eigen::Map<Matrix> values(out.data, out.rows, out.cols);
  Eigen::Map<Array> flat(out.data, values.size());
  if (out.cols == 1) {
    flat += intercept[0];
  } else {
    values.rowwise() += Eigen::Map<const Eigen::RowVectorXd>(intercept, out.cols);
  }
  if ((flat * 0).sum() == 0) return;
  require_finite(x);
  throw BadInput(
      "The predictions overflow. X is far outside the range that the model was fitted on.");
}

Vector residual_squares(const Dataset& data, Indices rows, const LinearFits& fits) {
  const Design &x = data.x(), &y = data.y();
  const Index models = fits.coef.rows(), targets = data.targets();
  const Vector x_shift = x.shift(), y_shift = y.shift();
  Array offset = fits.intercept + fits.coef * x_shift;
  for (Index m = 0; m < models; ++m) offset[m] -= y_shift[m % targets];

  Matrix sums = Matrix::Zero(scan_parts(x, rows.size(), models), round_up(models, 16));
  scan(x, rows, fits.coef.transpose(), [&](Index part, Indices block, MatrixView values) {
    Matrix observed(block.size(), targets);
    y.read(block, y.all_cols(), observed);
    for (Index i = 0; i < block.size(); ++i) {
      const double weight = data.weight(block[i]);
      for (Index t = 0; t < targets; ++t) {
        for (Index m = t; m < models; m += targets) {
          sums(part, m) += weight * square(values(i, m) + offset[m] - observed(i, t));
        }
      }
    }
  });
  if (!sums.allFinite()) require_finite(x), require_finite(y);
  return sums.leftCols(models).colwise().sum();
}

std::optional<Vector> residual_squares(const Moments& moments, const LinearFits& fits,
                                       bool regardless) {
  const Index models = fits.coef.rows(), features = moments.features;
  require(fits.coef.cols() == features, "The moments and the model differ in their features.");
  Matrix cross = allocate(features, features);
  cross = moments.cross.hi.topLeftCorner(features, features);
  symmetrize(cross);
  const Matrix images = product(fits.coef, cross);
  const Matrix with_targets =
      moments.cross.hi.block(0, features, features, moments.targets).transpose();

  const Array squares = moments.squares().max(0.0);
  Vector result(models);
  for (Index m = 0; m < models; ++m) {
    const Index target = m % moments.targets, y = features + target;
    const Vector coef = fits.coef.row(m);
    Precise bias = Precise(fits.intercept[m]) - moments.mean(0, y);
    for (Index j = 0; j < features; ++j) {
      if (coef[j] != 0) bias = bias + moments.mean(0, j) * coef[j];
    }
    const double from_bias = moments.weight.hi * square(bias.hi);
    const double magnitude =
        (squares.head(features) * coef.array() * coef.array()).sum() + squares[y];
    const double error =
        (moments.rounding.head(features) * coef.array() * coef.array()).sum() + moments.rounding[y];
    double spread = (images.row(m) - 2 * with_targets.row(target)).dot(coef) + squares[y];
    if (kEpsilon * magnitude > 1e-4 * kResidualAccuracy * (spread + from_bias))
      spread = precise_spread(moments, coef, target);
    result[m] = std::max(spread, 0.0) + from_bias;
    if (error > kResidualAccuracy * result[m] && !regardless) return std::nullopt;
  }
  return result;
}

}  // namespace thetahat
