#include "linear/ridge/normal_equations.h"

#include <atomic>

#include "core/parallel.h"
#include "data/column_summary.h"

namespace thetahat {
namespace {

// Up to this size double-double takes microseconds, so moments that have the digits give them all.
constexpr Index kAlwaysPrecise = 16;

}  // namespace

NormalEquations::NormalEquations(const Moments& moments, RidgeOptions options)
    : uncentred_(options.fit_intercept ? nullptr
                                       : std::make_shared<Moments>(moments.about_origin())),
      moments_(uncentred_ ? uncentred_.get() : &moments),
      options_(options),
      penalty_(Array::Ones(moments.features)),
      noise_(moments.noise()) {
  if (options.standardize)
    penalty_ = standard_units(options.variance.size() ? options.variance
                                                      : moments.variance().head(moments.features));
}

GramSystem NormalEquations::system(double alpha) const {
  const Moments& m = moments();
  GramSystem result;
  result.gram = &m.cross;
  // In the user's units, a penalty holds down the coefficient of a column of mere noise.
  const double noise_allowance = alpha == 0 || options_.standardize ? kConstantNoise : 0;
  for (Index j = 0; j < m.features; ++j) {
    if (m.cross.hi(j, j) + m.rounding[j] > noise_allowance * noise_[j]) result.used.push_back(j);
  }
  result.penalty = penalty_(result.used);
  result.rounding = m.rounding(result.used);
  result.noise = noise_(result.used);
  result.extended = options_.final;
  return result;
}

PreciseMatrix NormalEquations::right_side(const GramSystem& system) const {
  const Moments& m = moments();
  return m.cross.block(0, m.features, m.features, m.targets).select_rows(system.used);
}

Precise NormalEquations::intercept(const GramSystem& system, const PreciseMatrix& coef,
                                   Index target) const {
  const PreciseMatrix& mean = moments().mean;
  Precise result = mean(0, moments().features + target);
  for (Index j = 0; j < system.size(); ++j)
    result = result - mean(0, system.used[j]) * coef(j, target);
  return result;
}

// Large means magnify the coefficients' errors, and may cancel to a small intercept.
bool NormalEquations::intercepts_are_accurate(const GramSystem& system, const Cholesky& factor,
                                              double alpha, const Matrix& coef) const {
  const Moments& m = moments();
  const Vector means = m.mean.hi.row(0)(system.used);
  const Array errors = system.factor_rounding(alpha).sqrt();
  Vector sensitivity = means;
  factor.solve(sensitivity);
  const double gain = (errors * sensitivity.array()).matrix().norm();
  for (Index t = 0; t < m.targets; ++t) {
    const Index y = m.features + t;
    const double error =
        gain * ((errors * coef.col(t).array()).matrix().norm() + std::sqrt(m.rounding[y]));
    const double size = std::abs(m.mean.hi(0, y) - means.dot(coef.col(t))) +
                        std::sqrt(std::max(m.target_squares.hi(0, t), 0.0) / m.weight.hi);
    if (error > kSolveTolerance * size) return false;
  }
  return true;
}

std::optional<Index> NormalEquations::solve(double alpha, Index first_model,
                                            LinearFits& fits) const {
  const GramSystem equations = system(alpha);
  PreciseMatrix coef = right_side(equations);
  std::optional<Index> rank;
  if (!equations.extended || equations.size() > kAlwaysPrecise) {
    if (const auto factor = equations.fast_factor(alpha)) {
      Matrix solution = coef.hi;
      factor->solve(solution);
      if (intercepts_are_accurate(equations, *factor, alpha, solution)) {
        coef = PreciseMatrix(std::move(solution));
        rank = equations.size();
      }
    }
  }
  if (!rank) {
    if (!equations.extended) return std::nullopt;
    const PreciseCholesky factor = equations.precise_factor(alpha);
    coef = factor.solve(coef);
    rank = factor.rank();
    if (rank < equations.size()) project_out(factor.null_vectors(), coef);
  }
  for (Index t = 0; t < moments().targets; ++t) {
    fits.coef.row(first_model + t)(equations.used) = coef.hi.col(t);
    fits.intercept[first_model + t] = intercept(equations, coef, t).hi;
  }
  return rank;
}

std::optional<NormalEquations::Solution> NormalEquations::solve(const Vector& alphas) const {
  const Index count = alphas.size(), targets = moments().targets, features = moments().features;
  Solution solution{{count * targets, features}};
  std::atomic<bool> solved = true;
  const Index parts =
      std::min(count, parts_for(double(count) * 100 * square(double(features + 4))));
  parallel_for(parts, [&](Index part) {
    // From the end, where a falling grid is hardest, so that giving up comes early.
    for (Index k = count - 1 - part; k >= 0 && solved; k -= parts) {
      check_interrupt();
      const std::optional<Index> rank = solve(alphas[k], k * targets, solution);
      if (!rank) solved = false;
      if (rank && k == count - 1) solution.rank = *rank;
    }
  });
  if (!solved) return std::nullopt;
  return solution;
}

Moments batch_moments(const Dataset& data, Indices rows) {
  if (starting_precision(data, rows.size()) == Precision::standard &&
      rows.size() > data.features()) {
    Moments moments(data, rows, Precision::standard);
    if (moments.count == 0) return moments;
    const NormalEquations equations(moments, {.fit_intercept = data.fit_intercept()});
    const auto solution = equations.solve(Vector::Zero(1));
    if (solution && residual_squares(moments, *solution)) return moments;
  }
  return {data, rows, Precision::extended};
}

}  // namespace thetahat
