#include "linear/ridge/refined_ridge.h"

#include "data/passes.h"
#include "linear/ridge/normal_equations.h"

namespace thetahat {
namespace {

constexpr double kSlowestContraction = 3e-3;
constexpr int kMostCorrections = 6;

}  // namespace

std::optional<LinearFits> refined_ridge(const Dataset& data, double alpha) {
  const Moments rough(data, {0, data.rows()}, Precision::rough);
  const NormalEquations equations(rough, {.fit_intercept = data.fit_intercept()});
  const GramSystem system = equations.system(alpha);
  const std::optional<Cholesky> factor = system.fast_factor(alpha, kSlowestContraction);
  if (!factor) return std::nullopt;

  const Design &x = data.x(), &y = data.y();
  const Index features = data.features(), targets = data.targets();
  const Matrix observed = data.read_targets();
  const Moments& moments = equations.moments();
  const Vector centres = moments.mean.hi.row(0).head(features), means = centres - x.shift();
  const Array lengths = moments.squares().sqrt();

  // The intercepts are those of the shifted columns until the end.
  Matrix coef = Matrix::Zero(features, targets);
  Eigen::RowVectorXd intercept = moments.mean.hi.rightCols(targets) - y.shift().transpose();
  Matrix slopes = moments.cross.hi.block(0, features, features, targets);
  Array last_change = Array::Zero(targets);
  for (int correction = 0; correction <= kMostCorrections; ++correction) {
    Matrix solved(system.size(), targets), step = Matrix::Zero(features, targets);
    for (Index j = 0; j < system.size(); ++j) solved.row(j) = slopes.row(system.used[j]);
    factor->solve(solved);
    for (Index j = 0; j < system.size(); ++j) step.row(system.used[j]) = solved.row(j);
    coef += step;
    intercept -= means.transpose() * step;

    // The next correction would be smaller by the ratio of this one to the last.
    LinearFits fits(targets, features);
    fits.coef = coef.transpose();
    fits.intercept = intercept.transpose() + y.shift() - fits.coef * x.shift();
    const Array change = (lengths.head(features).matrix().asDiagonal() * step).colwise().norm();
    const Array size = (lengths.head(features).matrix().asDiagonal() * coef).colwise().norm();
    const Array drift = (centres.asDiagonal() * step).colwise().norm();
    const Array level =
        fits.intercept.array().abs() + lengths.tail(targets) / std::sqrt(moments.weight.hi);
    const Array allowed = last_change * kSolveTolerance / 30;
    if (correction > 0 &&
        (change * change <= allowed * size && change * drift <= allowed * level).all())
      return fits;
    last_change = change;

    Matrix sums = Matrix::Zero(scan_parts(x, x.rows(), targets), targets + 8);
    slopes =
        scan_and_reduce(x, x.all_rows(), coef, [&](Index part, Indices rows, MatrixView values) {
          for (Index i = 0; i < rows.size(); ++i) {
            for (Index t = 0; t < targets; ++t) {
              sums(part, t) += values(i, t) =
                  data.weight(rows[i]) * (observed(rows[i], t) - intercept[t] - values(i, t));
            }
          }
        });
    const Eigen::RowVectorXd total =
        sums.leftCols(targets).colwise().sum() * double(data.fit_intercept());
    slopes -= alpha * coef + means * total;
    intercept += total / data.total_weight();
  }
  return std::nullopt;
}

}  // namespace thetahat
