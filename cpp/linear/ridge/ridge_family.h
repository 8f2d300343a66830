// The inverses of G + alpha diag(penalty) for many alphas at once.
//
// An eigendecomposition of G would lose the columns in small units. Instead, whiten by the factor
// at one alpha in the middle and reduce the penalty to tridiagonal form. Every other system is then
// tridiagonal too, with a condition number of at most the ratio of the two alphas.
#pragma once

#include <optional>

#include "linear/ridge/gram_system.h"

namespace thetahat {

class RidgeFamily {
 public:
  // The largest ratio between the alphas of one family.
  static constexpr double kSpan = 1e9;

  // Empty if the system needs extended precision.
  static std::optional<RidgeFamily> of(const GramSystem& system, const Vector& alphas);

  // B such that each inverse is B (a tridiagonal matrix)⁻¹ Bᵀ.
  const Matrix& basis() const { return basis_; }
  // Results have a column for each alpha, padded to this many.
  Index width() const { return multipliers_.cols(); }

  // Solves for the coordinates in the basis, given `projected` = Bᵀ b.
  Matrix solve(const Vector& projected) const;

  // Row i of `out` gets xᵀ (the inverse) x, given row i of `projected` = xᵀ B.
  void quadratic_forms(ConstView projected, MatrixView out) const;

 private:
  Matrix basis_;
  Matrix multipliers_, inverse_pivots_;  // The LDLᵀ factors: L is bidiagonal.
};

}  // namespace thetahat
