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

// `combination` has the coefficients, and -1 for the target.
double precise_quadratic_form(const PreciseMatrix& upper, const Vector& combination) {
  const Index size = combination.size();
  PreciseMatrix above(1, size);
  for (Index j = 0; j < size; ++j) {
    if (combination[j] != 0) above.add_row(0, combination[j], upper, j, j, size);
  }
  Precise total;
  for (Index j = 0; j < size; ++j) {
    total = total + (above(0, j) * 2.0 - upper(j, j) * combination[j]) * combination[j];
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
  const Index models = fits.coef.rows(), features = moments.features, size = moments.size();
  require(fits.coef.cols() == features, "The moments and the model differ in their features.");
  Matrix combinations = zeros(models, size);
  combinations.leftCols(features) = fits.coef;
  for (Index m = 0; m < models; ++m) combinations(m, features + m % moments.targets) = -1;
  Matrix cross = allocate(size, size);
  cross = moments.cross.hi.topLeftCorner(size, size);
  symmetrize(cross);
  const Matrix images = product(combinations, cross);

  const Array lengths = moments.squares().max(0.0).sqrt(), errors = moments.rounding.sqrt();
  Vector result(models);
  for (Index m = 0; m < models; ++m) {
    const Vector combination = combinations.row(m);
    Precise bias = fits.intercept[m];
    for (Index j = 0; j < size; ++j) bias = bias + moments.mean(0, j) * combination[j];
    const double from_bias = moments.weight.hi * square(bias.hi);
    const double magnitude = (lengths * combination.array()).square().sum();
    const double error = (errors * combination.array()).square().sum();
    double spread = images.row(m).dot(combination);
    if (kEpsilon * magnitude > 1e-4 * kResidualAccuracy * (spread + from_bias)) {
      spread = precise_quadratic_form(moments.cross, combination);
    }
    result[m] = std::max(spread, 0.0) + from_bias;
    if (error > kResidualAccuracy * result[m] && !regardless) return std::nullopt;
  }
  return result;
}

}  // namespace thetahat
