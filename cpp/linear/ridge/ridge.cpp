#include "linear/ridge/ridge.h"

#include "linear/ridge/dual_equations.h"
#include "linear/ridge/iterative_ridge.h"
#include "linear/ridge/refined_ridge.h"

namespace thetahat {
namespace {

// Limits on the side of the Gram matrix of sparse data. Without a penalty it may be singular, and
// so need the slower double-double factor.
constexpr Index kAlwaysDirect = 400, kDirectUnpenalised = 2500, kDirectAtMost = 10000;

// With this many features, float32 saves more on the Gram matrix than the corrections cost.
constexpr Index kRefinedFrom = 400;

RidgeFits from_solution(NormalEquations::Solution solution, std::shared_ptr<Moments> moments) {
  const Index rank = solution.rank;
  return {std::move(solution), rank, 0, 0, std::move(moments)};
}

std::optional<NormalEquations::Solution> dual_ridge(const Dataset& data, const Vector& alphas,
                                                    bool standardize, Precision precision) {
  const DualEquations equations(data, standardize, (alphas.array() == 0).any(), alphas.maxCoeff(),
                                precision);
  if (equations.covers(alphas.minCoeff())) return equations.solve(alphas);
  const Index half = alphas.size() / 2;
  const auto first = dual_ridge(data, alphas.head(half), standardize, precision);
  const auto second = dual_ridge(data, alphas.tail(alphas.size() - half), standardize, precision);
  if (!first || !second) return std::nullopt;
  NormalEquations::Solution both{{alphas.size() * data.targets(), data.features()}, second->rank};
  both.coef << first->coef, second->coef;
  both.intercept << first->intercept, second->intercept;
  return both;
}

RidgeFits direct_ridge(const Dataset& data, const Vector& alphas, bool standardize) {
  // Least squares is left out, since its standard errors need the moments in full precision.
  if (alphas.size() == 1 && alphas[0] > 0 && !standardize && !data.x().sparse() &&
      data.features() >= kRefinedFrom && data.rows() >= 3 * data.features() &&
      data.targets() * 50 <= data.features()) {
    if (auto fits = refined_ridge(data, alphas[0])) return {std::move(*fits), data.features()};
  }
  const bool primal = data.features() <= data.rows();
  for (Precision precision = starting_precision(data, data.rows());;
       precision = Precision::extended) {
    if (primal) {
      auto moments = std::make_shared<Moments>(data, Indices(0, data.rows()), precision);
      const RidgeOptions options{data.fit_intercept(), standardize,
                                 precision == Precision::extended};
      if (auto solution = NormalEquations(*moments, options).solve(alphas)) {
        return from_solution(std::move(*solution), std::move(moments));
      }
    } else {
      if (auto solution = dual_ridge(data, alphas, standardize, precision))
        return from_solution(std::move(*solution), nullptr);
    }
  }
}

// How many iterations per model take as long as the direct solve. Both costs are in nanoseconds.
Index break_even_iterations(const Dataset& data, Index alphas) {
  const double side = double(std::min(data.rows(), data.features()));
  const double other = double(std::max(data.rows(), data.features())), entries = data.x().entries();
  const double gram =
      std::min(square(entries) / other, square(side) * other / 100) + 10 * square(side);
  const double direct = gram + double(alphas) * side * square(side) / 200;
  const double iteration = 1.5 * entries + 4 * (side + other);
  return Index(direct / (iteration * double(alphas * data.targets())));
}

}  // namespace

bool suits_moments(const Dataset& data) {
  return data.features() <= data.rows() &&
         (!data.x().sparse() || data.features() <= kDirectUnpenalised);
}

RidgeFits fit_ridge(const Dataset& data, const Vector& alphas, const RidgeSettings& settings) {
  const Index side = std::min(data.rows(), data.features());
  const bool unpenalised = (alphas.array() == 0).any();
  if (side <= (unpenalised ? kDirectUnpenalised : kAlwaysDirect) || !data.x().sparse()) {
    return direct_ridge(data, alphas, settings.standardize);
  }
  // Iterating first, but no longer than the direct solve would take, at worst doubles its time.
  const bool can_fall_back = !unpenalised && side <= kDirectAtMost;
  const Index budget =
      can_fall_back ? break_even_iterations(data, alphas.size()) : settings.max_iterations;
  if (can_fall_back && budget < 20) return direct_ridge(data, alphas, settings.standardize);
  IterativeFits fits = iterative_ridge(data, alphas, settings.standardize, settings.tolerance,
                                       std::min(budget, settings.max_iterations), can_fall_back);
  if (fits.error > settings.tolerance && can_fall_back) {
    return direct_ridge(data, alphas, settings.standardize);
  }
  return {std::move(fits), fits.full_rank ? data.features() : -1, fits.iterations, fits.error,
          nullptr};
}

}  // namespace thetahat
