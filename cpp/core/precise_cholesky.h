// Pivoted Cholesky in double-double: solves what double precision can't, and decides rank.
#pragma once

#include "core/precise_matrix.h"

namespace thetahat {

// Factors a Gram matrix A = XᵀX over a largest set of independent columns of X.
class PreciseCholesky {
 public:
  // `matrix` holds A in its upper triangle. `noise[j]` is the squared norm of the rounding in
  // column j of X, and `rounding[j]` the error in A(j, j). A column is dependent if the others
  // explain it down to either.
  PreciseCholesky(PreciseMatrix matrix, const Array& noise, const Array& rounding);

  Index size() const { return std::ssize(order_); }
  Index rank() const { return rank_; }
  // The independent columns, then the dependent ones.
  const IndexList& order() const { return order_; }

  // A solution of A x = rhs that is zero at the dependent columns.
  PreciseMatrix solve(const PreciseMatrix& rhs) const;

  // size x rank, such that root rootᵀ inverts A over the independent columns.
  PreciseMatrix inverse_root() const;

  // (size - rank) x size. Each row v has X v = 0, and is 1 at its own dependent column.
  PreciseMatrix null_vectors() const;

 private:
  Index choose_pivot(PreciseMatrix& remaining) const;
  double combined_floor(Index position) const;
  void swap_in(Index column, PreciseMatrix& remaining);
  void solve_backward(PreciseMatrix& rhs) const;
  PreciseMatrix in_original_order(const PreciseMatrix& pivoted) const;

  PreciseMatrix upper_;
  IndexList order_;
  Array diagonal_, floors_;  // In the original order.
  Index rank_ = 0;
};

// Removes from each column of `vectors` its part in the span of the rows of `null_vectors`.
void project_out(const PreciseMatrix& null_vectors, PreciseMatrix& vectors);

}  // namespace thetahat
