// Least squares and ridge for wide data, from the n x n products of the rows.
#pragma once

#include "linear/ridge/normal_equations.h"

namespace thetahat {

// With S = sqrt(weights) and centred X and y, coef = Xᵀ S a / penalty, where
// (S X diag(1 / penalty) Xᵀ S + alpha) a = S y. Results are empty if they need extended precision.
class DualEquations {
 public:
  // `data` must outlive this. Without `unpenalised`, every alpha must be positive.
  DualEquations(const Dataset& data, bool standardize, bool unpenalised, double largest_alpha,
                Precision precision);

  // Whether a smaller alpha can be solved for too. It can, unless the columns' units lie far apart.
  bool covers(double alpha) const { return alpha >= smallest_alpha_; }

  std::optional<NormalEquations::Solution> solve(const Vector& alphas) const;

  // In the rows that have weight.
  GramSystem system() const;
  const Matrix& right_side() const { return targets_.hi; }
  const Array& root_weights() const { return roots_; }
  // Centring makes the system singular along root_weights(). It is given this eigenvalue there.
  double intercept_eigenvalue() const { return intercept_eigenvalue_; }

 private:
  struct Products {
    PreciseMatrix gram;
    Array rounding;
    double intercept_eigenvalue = 0;
  };
  void limit_dominant_columns(const Array& squares, double alpha);
  Products row_products(const Array& column_weights) const;
  PreciseMatrix solve_unpenalised(PreciseMatrix targets, Index& rank) const;
  void centre_weighted(PreciseMatrix& values) const;
  PreciseMatrix coefficients(const PreciseMatrix& multipliers) const;

  const Dataset& data_;
  Precision precision_;
  IndexList rows_;
  Array roots_, column_weights_, column_noise_;
  PreciseMatrix shares_;  // One row: each weight as a share of their total.
  PreciseMatrix targets_, target_means_, gram_;
  Array rounding_;
  double intercept_eigenvalue_ = 0, smallest_alpha_ = 0;
};

}  // namespace thetahat
