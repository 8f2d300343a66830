#include "linear/ridge/leave_one_out.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "core/product.h"
#include "data/passes.h"
#include "linear/ridge/dual_equations.h"
#include "linear/ridge/ridge_family.h"

namespace thetahat {
namespace {

// Sums up one family's residuals, in parts that can run side by side.
class Tally {
 public:
  Tally(const Dataset& data, Indices alphas, Index width, Index parts, LeaveOneOut& result)
      : data_(data),
        alphas_(alphas),
        width_(width),
        result_(result),
        sums_(parts, Matrix::Zero(2 * data.targets() + 2, width)) {}

  // `residuals` holds the row's in-sample residuals, a run of `width` for each target.
  // `unexplained` is one minus its leverage.
  void add(Index part, Index row, const double* residuals, const double* unexplained) {
    const double weight = data_.weight(row);
    if (weight == 0) return;
    const Index targets = data_.targets();
    const MatrixView sums = sums_[part];
    auto row_error = sums.row(2 * targets + 1);
    row_error.setZero();
    for (Index t = 0; t < targets; ++t) {
      const Eigen::Map<const Array> fitted(residuals + t * width_, width_),
          kept(unexplained, width_);
      double* __restrict left_out = &sums(t, 0);
      for (Index k = 0; k < width_; ++k) {
        const double error = square(fitted[k] / kept[k]);
        left_out[k] += weight * error;
        row_error[k] += error;
      }
      sums.row(targets + t) += weight * fitted.square();
      for (Index k = 0; result_.residuals.size() && k < alphas_.size(); ++k) {
        result_.residuals(row, alphas_[k] * targets + t) = fitted[k] / kept[k];
      }
    }
    // In units of the target's size, as a fourth power would overflow long before the rest.
    sums.row(2 * targets) += weight * (row_error * (1 / (double(targets) * unit_))).square();
  }

  void set_unit(double mean_square) { unit_ = mean_square > 0 ? mean_square : 1; }

  void finish() {
    for (std::size_t part = 1; part < sums_.size(); ++part) sums_[0] += sums_[part];
    const Matrix means = sums_[0].leftCols(alphas_.size()).transpose() / data_.total_weight();
    const Index targets = data_.targets(), first = alphas_[0], count = alphas_.size();
    result_.squared_error.middleRows(first, count) = means.leftCols(targets);
    result_.training_error.middleRows(first, count) = means.middleCols(targets, targets);
    const Array mean = means.leftCols(targets).rowwise().mean() / unit_;
    result_.spread.segment(first, count) =
        unit_ * (means.col(2 * targets).array() - mean.square()).max(0.0).sqrt();
  }

 private:
  const Dataset& data_;
  Indices alphas_;
  Index width_;
  LeaveOneOut& result_;
  std::vector<Matrix> sums_;
  double unit_ = 1;
};

// Each target's solutions in the family's basis, side by side.
Matrix solve_targets(const RidgeFamily& family, const Matrix& projected) {
  Matrix solutions(projected.rows(), projected.cols() * family.width());
  for (Index t = 0; t < projected.cols(); ++t) {
    solutions.middleCols(t * family.width(), family.width()) = family.solve(projected.col(t));
  }
  return solutions;
}

// A row that has some direction all but to itself. One minus its leverage cancels to nothing.
struct LoneRow {
  Index row;
  Array residuals, unexplained;
};
constexpr double kLeastUnexplained = 1e-6;

// Puts such rows right by fitting without them.
void refit_without(std::vector<LoneRow>& lone, const Dataset& data, RidgeOptions options,
                   const Vector& alphas) {
  IndexList rows, rest;
  for (const LoneRow& each : lone) rows.push_back(each.row);
  for (Index i = 0; i < data.rows(); ++i) {
    if (!std::binary_search(rows.begin(), rows.end(), i)) rest.push_back(i);
  }
  const Moments others(data, rest, Precision::extended);
  const Design &x = data.given_x(), &y = data.given_y();
  options.final = true;
  parallel_for(std::ssize(lone), [&](Index m) {
    auto& [row, residuals, unexplained] = lone[m];
    IndexList companions = rows;
    std::erase(companions, row);
    Moments without(data, companions, Precision::extended);
    without.merge(others);
    Vector features(x.cols()), observed(y.cols());
    x.read({row, 1}, x.all_cols(), features.transpose());
    y.read({row, 1}, y.all_cols(), observed.transpose());
    const NormalEquations equations(without, options);
    for (Index k = 0; k < alphas.size(); ++k) {
      if (unexplained[k] >= kLeastUnexplained) continue;
      const LinearFits fits = *equations.solve(alphas.segment(k, 1));
      const Vector errors = observed - fits.coef * features - fits.intercept;
      unexplained[k] = std::max(unexplained[k], kEpsilon);
      for (Index t = 0; t < errors.size(); ++t)
        residuals[t * unexplained.size() + k] = errors[t] * unexplained[k];
    }
  });
}

bool tally_primal(const Dataset& data, const Moments& centred, RidgeOptions options,
                  const Vector& alphas, Indices positions, LeaveOneOut& result) {
  const NormalEquations equations(centred, options);
  const GramSystem system = equations.system(alphas[0]);
  const std::optional<RidgeFamily> family = RidgeFamily::of(system, alphas);
  if (!family) return false;
  const Design &x = data.x(), &y = data.y();
  const Moments& moments = equations.moments();
  const Index size = family->basis().cols(), width = family->width(), targets = data.targets();
  const Matrix solutions =
      solve_targets(*family, product(family->basis().transpose(), equations.right_side(system).hi));

  Matrix basis = zeros(data.features(), padded<double>(size));
  for (Index j = 0; j < system.size(); ++j)
    basis.row(system.used[j]).head(size) = family->basis().row(j);
  Vector means(moments.size());
  means << x.shift(), y.shift();
  for (Index j = 0; j < means.size(); ++j) means[j] = (moments.mean(0, j) - means[j]).hi;
  const Array centre = basis.transpose() * means.head(data.features());
  const double from_intercept = data.fit_intercept() ? 1 / moments.weight.hi : 0;

  const Index parts = scan_parts(x, x.rows(), basis.cols());
  std::vector<std::vector<LoneRow>> lone(parts);
  Tally tally(data, positions, width, parts, result);
  tally.set_unit(moments.squares().tail(targets).mean() / moments.weight.hi);
  scan(x, x.all_rows(), basis, [&](Index part, Indices rows, MatrixView projected) {
    for (Index i = 0; i < rows.size(); ++i) projected.row(i) -= centre;
    Matrix observed(rows.size(), targets), residuals(rows.size(), solutions.cols());
    Matrix unexplained(rows.size(), width);
    y.read(rows, y.all_cols(), observed);
    family->quadratic_forms(projected.col_range(0, size), unexplained);
    multiply(residuals, projected.col_range(0, size), solutions);
    for (Index i = 0; i < rows.size(); ++i) {
      for (Index t = 0; t < targets; ++t) {
        auto values = residuals.row(i).segment(t * width, width).array();
        values = (observed(i, t) - means[data.features() + t]) - values;
      }
      unexplained.row(i) = 1 - data.weight(rows[i]) * (unexplained.row(i).array() + from_intercept);
      if (unexplained(i, alphas.size() - 1) < kLeastUnexplained) {
        lone[part].push_back({rows[i], residuals.row(i), unexplained.row(i)});
      } else {
        tally.add(part, rows[i], &residuals(i, 0), &unexplained(i, 0));
      }
    }
  });
  for (Index part = 1; part < parts; ++part)
    lone[0].insert(lone[0].end(), lone[part].begin(), lone[part].end());
  if (options.standardize) options.variance = equations.penalty();
  if (!lone[0].empty()) refit_without(lone[0], data, options, alphas);
  for (const LoneRow& each : lone[0])
    tally.add(0, each.row, each.residuals.data(), each.unexplained.data());
  tally.finish();
  return true;
}

// In the dual form, one minus the hat matrix is alpha times the inverse, so nothing cancels.
bool tally_dual(const Dataset& data, const DualEquations& equations, const Vector& alphas,
                Indices positions, LeaveOneOut& result) {
  const std::optional<RidgeFamily> family = RidgeFamily::of(equations.system(), alphas);
  if (!family) return false;
  const Matrix& basis = family->basis();
  const Index width = family->width();
  // Without a penalty's factor, these would have the units of y / X², which can leave the range.
  Matrix residuals = product(
      basis, Matrix(alphas[0] *
                    solve_targets(*family, product(basis.transpose(), equations.right_side()))));
  Matrix unexplained(basis.rows(), width);
  family->quadratic_forms(basis, unexplained);

  Array penalties = Array::Constant(width, alphas[0]);
  penalties.head(alphas.size()) = alphas;
  const Array& roots = equations.root_weights();
  const double total_weight = roots.square().sum();
  const Array from_intercept = double(data.fit_intercept()) /
                               (total_weight * (penalties + equations.intercept_eigenvalue()));
  Tally tally(data, positions, width, 1, result);
  tally.set_unit(equations.right_side().squaredNorm() / total_weight);
  for (Index row = 0, i = 0; row < data.rows(); ++row) {
    if (data.weight(row) == 0) continue;
    for (Index t = 0; t < data.targets(); ++t) {
      MatrixView(residuals).col_range(t * width, width).row(i) *= penalties / alphas[0] / roots[i];
    }
    auto kept = MatrixView(unexplained).row(i);
    kept = penalties * (kept - square(roots[i]) * from_intercept);
    tally.add(0, row, &residuals(i, 0), kept.data());
    ++i;
  }
  tally.finish();
  return true;
}

}  // namespace

LeaveOneOut leave_one_out(const Dataset& data, Moments* moments, const Vector& alphas,
                          bool standardize, bool keep_residuals) {
  const Index count = alphas.size(), targets = data.targets();
  LeaveOneOut result{Matrix(count, targets), Matrix(count, targets), Vector(count),
                     zeros(keep_residuals ? data.rows() : 0, count * targets)};
  Precision precision = starting_precision(data, data.rows());
  std::shared_ptr<const DualEquations> dual;
  for (Index first = 0, last = 0; first < count;) {
    while (last < count && alphas[last] * RidgeFamily::kSpan >= alphas[first]) ++last;
    const Vector family = alphas.segment(first, last - first);
    if (!moments && !(dual && dual->covers(family.minCoeff()))) {
      dual = std::make_shared<DualEquations>(data, standardize, false, family[0], precision);
      result.dual = first == 0 ? dual : nullptr;
    }
    const RidgeOptions options{data.fit_intercept(), standardize, precision == Precision::extended};
    if (moments ? tally_primal(data, *moments, options, family, {first, last - first}, result)
                : tally_dual(data, *dual, family, {first, last - first}, result)) {
      first = last;
      continue;
    }
    precision = Precision::extended;
    dual.reset();
    if (moments) *moments = Moments(data, {0, data.rows()}, precision);
  }
  return result;
}

}  // namespace thetahat
