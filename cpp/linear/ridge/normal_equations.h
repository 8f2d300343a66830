// Least squares and ridge from moments.
#pragma once

#include "linear/linear_fit.h"
#include "linear/ridge/gram_system.h"

namespace thetahat {

struct RidgeOptions {
  bool fit_intercept = true;
  bool standardize = false;
  // Solve as well as the moments allow, rather than ask for better ones.
  bool final = false;
  Array variance;  // To standardize by, if not that of the moments.
};

// Minimises RSS + alpha Σ penalty[j] coef[j]², by the minimum norm where that is not unique.
// A result is empty if it needs moments in extended precision.
class NormalEquations {
 public:
  // `moments` must outlive this.
  NormalEquations(const Moments& moments, RidgeOptions options);

  struct Solution : LinearFits {
    Index rank = 0;  // At the last alpha.
  };
  std::optional<Solution> solve(const Vector& alphas) const;

  // The moments that the model is fitted to: about the origin if it has no intercept.
  const Moments& moments() const { return *moments_; }
  // The system in the features that can have a coefficient at `alpha`.
  GramSystem system(double alpha) const;
  // The right-hand sides of that system.
  PreciseMatrix right_side(const GramSystem& system) const;
  const Array& penalty() const { return penalty_; }

 private:
  std::optional<Index> solve(double alpha, Index first_model, LinearFits& fits) const;
  bool intercepts_are_accurate(const GramSystem& system, const Cholesky& factor, double alpha,
                               const Matrix& coef) const;
  Precise intercept(const GramSystem& system, const PreciseMatrix& coef, Index target) const;

  std::shared_ptr<const Moments> uncentred_;
  const Moments* moments_;
  RidgeOptions options_;
  Array penalty_, noise_;
};

// The moments of one batch of a stream. They are extended if a fit to the batch alone would need
// that, which is enough: batches that are each well conditioned have a well-conditioned sum.
Moments batch_moments(const Dataset& data, Indices rows);

}  // namespace thetahat
