// A Cholesky factor A = UᵀU that can grow and shrink.
#pragma once

#include "core/matrix.h"

namespace thetahat {

class Cholesky {
 public:
  Index size() const { return size_; }
  void clear() { size_ = 0; }

  // Growing takes two steps. `extend(k)` gives the (size + k) x k block in which to write the new
  // columns of A, down to the diagonal. `factor_extension` then takes them in.
  MatrixView extend(Index count);

  // A column whose pivot falls to `tolerance` times its diagonal entry depends on those before it
  // and is left out. Returns the positions of such columns among the new ones, in rising order.
  IndexList factor_extension(double tolerance);

  // Drops a row and column of A.
  void remove(Index position);

  void solve(MatrixView rhs) const;           // rhs <- A⁻¹ rhs
  void solve_forward(MatrixView rhs) const;   // rhs <- U⁻ᵀ rhs
  void solve_backward(MatrixView rhs) const;  // rhs <- U⁻¹ rhs

  Matrix lower() const;  // Uᵀ.

  // U⁻¹, so that A⁻¹ = root rootᵀ.
  Matrix inverse_root() const;

  // An estimate, from below, of the largest eigenvalue of diag(scale) A⁻¹ diag(scale).
  double inverse_norm(const Array& scale) const;

  double log_determinant() const;

 private:
  void factor(Index first, Index count, const double* floors);
  void eliminate(Index first, Index done, Index count);
  void drop_left_out(const IndexList& left_out, Index first);

  Matrix upper_;  // Has spare rows and columns. A column left out has infinity on the diagonal.
  Index size_ = 0, pending_ = 0;
};

}  // namespace thetahat
