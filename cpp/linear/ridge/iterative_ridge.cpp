#include "linear/ridge/iterative_ridge.h"

#include "core/conjugate_gradient.h"
#include "core/random.h"
#include "data/column_summary.h"
#include "data/passes.h"

namespace thetahat {
namespace {

// The error is the residual over the smallest eigenvalue of the equilibrated system. The penalty
// bounds that from below; where it is weaker than this, this stands in for it.
constexpr double kAssumedEigenvalue = 1e-4;
constexpr double kUnscaledPenalties = 30;

class Solver {
 public:
  Solver(const Dataset& data, bool standardize, double tolerance, Index max_iterations)
      : data_(data), tolerance_(tolerance), max_iterations_(max_iterations) {
    const ColumnSummary columns(data);
    means_ = columns.mean * double(data.fit_intercept());
    squares_ = columns.weight * columns.spread(data.fit_intercept());
    in_use_ = (squares_ > 0).cast<double>();
    penalty_ = standardize ? standard_units(columns.variance) : Array::Ones(data.features());
  }

  const Vector& means() const { return means_; }

  // Improves `coef` towards the solution for `right_side`, and returns the error that is left.
  double solve(
      double alpha, const Vector& right_side, Vector& coef, Index& iterations,
      bool preconditioned = true, FunctionRef<bool()> enough = [] { return false; }) const {
    const Array diagonal = (squares_ > 0).select(squares_ + alpha * penalty_, 1);
    const Array inverse = in_use_ / diagonal;
    const double eigenvalue =
        std::max((alpha * penalty_ / diagonal).minCoeff(), kAssumedEigenvalue);
    double error = 0;
    const auto done = [&](const ConjugateGradientState&, const Vector& residual) {
      const double left = (inverse * residual.array().square()).sum();
      const double size = (diagonal * coef.array().square()).sum();
      error = left == 0 ? 0 : std::sqrt(left / size) / eigenvalue;
      return error <= tolerance_ || enough();
    };
    // With more columns than rows, many eigenvalues equal the penalty. Scaling the small columns
    // would smear that cluster.
    const double least = in_use_.sum() > double(data_.rows()) ? kUnscaledPenalties * alpha : 0;
    const Array scaling =
        preconditioned ? Array(in_use_ / diagonal.max(least * penalty_)) : in_use_;
    const auto state = conjugate_gradient(
        coef, right_side - apply(alpha, coef), [&](const Vector& v) { return apply(alpha, v); },
        [&](const Vector& r) -> Vector { return scaling * r.array(); }, done, max_iterations_);
    iterations = std::max(iterations, state.iterations);
    return error;
  }

  // Whether random coefficients can be recovered from their own predictions.
  bool has_full_rank() const {
    if (in_use_.sum() >= double(data_.rows())) return false;
    Random random(0);
    Vector planted(squares_.size()), found = Vector::Zero(squares_.size());
    for (double& value : planted) value = random.uniform() + 1;
    planted = (squares_ > 0).select(planted.array() / squares_.sqrt(), 0);
    Index iterations = 0;
    const Array lengths = squares_.sqrt();
    const auto recovered = [&] {
      return ((found - planted).array() * lengths).abs().maxCoeff() < 1e-3;
    };
    solve(0, apply(0, planted), found, iterations, true, recovered);
    return recovered();
  }

  bool uses_all_columns() const { return (squares_ > 0).all(); }

 private:
  // (Xᵀ W X + alpha penalty) v, with X centred implicitly.
  Vector apply(double alpha, const Vector& v) const {
    const Design& x = data_.x();
    const double offset = means_.dot(v);
    // The weighted residuals sum to zero, so their product with X needs no centring of its own.
    const Matrix image =
        scan_and_reduce(x, x.all_rows(), v, [&](Index, Indices rows, MatrixView z) {
          for (Index i = 0; i < rows.size(); ++i)
            z.data[i] = (z.data[i] - offset) * data_.weight(rows[i]);
        });
    return image.col(0).array() + alpha * penalty_ * v.array();
  }

  const Dataset& data_;
  double tolerance_;
  Index max_iterations_;
  Vector means_;
  Array squares_, in_use_, penalty_;
};

}  // namespace

IterativeFits iterative_ridge(const Dataset& data, const Vector& alphas, bool standardize,
                              double tolerance, Index max_iterations, bool give_up) {
  const Solver solver(data, standardize, tolerance, max_iterations);
  const Index targets = data.targets();
  const Vector weights = data.weight_vector();
  Matrix y = data.read_targets();
  Vector y_means = Vector::Zero(targets);
  if (data.fit_intercept()) y_means = y.transpose() * weights / weights.sum();
  y = weights.asDiagonal() * (y.rowwise() - y_means.transpose());
  const Matrix right_sides = combine_rows(data.x(), y);
  const Vector x_means = solver.means() + data.x().shift();
  y_means += data.y().shift();

  IterativeFits fits{{alphas.size() * targets, data.features()}};
  const bool unique = (alphas.array() > 0).all() || solver.has_full_rank();
  fits.full_rank = unique && solver.uses_all_columns();
  for (Index t = 0; t < targets; ++t) {
    Vector coef = Vector::Zero(data.features());
    for (Index k = 0; k < alphas.size(); ++k) {
      // Only unpreconditioned steps from zero stay in the row space, which gives the minimum norm.
      const bool preconditioned = unique || alphas[k] > 0;
      if (!preconditioned) coef.setZero();
      const double error =
          solver.solve(alphas[k], right_sides.row(t), coef, fits.iterations, preconditioned);
      fits.error = std::max(fits.error, error);
      if (error > tolerance && give_up) return fits;
      if (error > tolerance && !preconditioned) {
        solver.solve(0, right_sides.row(t), coef, fits.iterations);  // At least reach the optimum.
      }
      fits.coef.row(k * targets + t) = coef;
      fits.intercept[k * targets + t] = y_means[t] - x_means.dot(coef);
    }
  }
  return fits;
}

}  // namespace thetahat
