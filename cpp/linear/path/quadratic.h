// A convex quadratic in the variables of a working set, seen one coordinate at a time.
#pragma once

#include "linear/path/columns.h"

namespace thetahat {

class Quadratic {
 public:
  virtual ~Quadratic() = default;

  Index size() const { return curvature_.size(); }
  // The Hessian's diagonal. A variable without curvature takes no part.
  const Array& curvature() const { return curvature_; }

  // The negative gradient at the current point, and a move of that point.
  virtual double slope(Index j) const = 0;
  virtual Vector slopes_of(Indices variables) const;
  virtual void move(Index j, double step) = 0;
  virtual void move_all(const IndexList& variables, const Vector& steps);

  Vector slopes() const;
  // The Hessian of `variables` times `vector`.
  Vector times(const IndexList& variables, const Vector& vector);
  // New columns for a Cholesky factor, down to the diagonal. `cols` are the last of the `rows`.
  virtual void hessian(const IndexList& rows, Indices cols, MatrixView out);

  // Rough nanoseconds for a slope and a move, and for one entry of the Hessian.
  virtual double coordinate_cost() const = 0;
  virtual double entry_cost() const = 0;

 protected:
  Array curvature_;
  Vector state_;  // Slopes are linear in it, and moves add to it.

 private:
  Vector scratch_;
};

// From the Hessian itself.
class GramQuadratic final : public Quadratic {
 public:
  // Borrows the symmetric `hessian`. `slopes` are those at the starting point.
  GramQuadratic(ConstView hessian, Vector slopes);

  double slope(Index j) const override { return state_[j]; }
  void move(Index j, double step) override { state_.array() -= step * hessian_.row(j); }
  void move_all(const IndexList& variables, const Vector& steps) override;
  void hessian(const IndexList& rows, Indices cols, MatrixView out) override;
  double coordinate_cost() const override { return 10 + 0.3 * double(size()); }
  double entry_cost() const override { return 1; }

 private:
  ConstView hessian_;
};

// From the columns, for working sets that are sparse or too large for their Hessian.
//
// Output k has the Hessian Xᵀ diag(weights[k]) X. With `shares`, the softmax's coupling
// Xᵀ diag(weights[k] ∘ shares[l]) X is taken from the block of outputs k and l.
class ColumnQuadratic final : public Quadratic {
 public:
  // The matrices have a row for each output. The slopes at the start are Xᵀ residuals[k].
  ColumnQuadratic(const Columns& columns, const Matrix& residuals, Matrix weights,
                  Matrix shares = {});

  double slope(Index j) const override;
  Vector slopes_of(Indices variables) const override;
  void move(Index j, double step) override;
  void move_all(const IndexList& variables, const Vector& steps) override;
  void hessian(const IndexList& rows, Indices cols, MatrixView out) override;
  double coordinate_cost() const override {
    return columns_.mean_cost() * (shares_.size() ? 4 : 2);
  }
  double entry_cost() const override {
    return by_rows() ? columns_.overlap_cost() : columns_.mean_cost() * (shares_.size() ? 2 : 1);
  }

 private:
  bool by_rows() const { return outputs_ == 1 && columns_.sparse(); }

  const Columns& columns_;
  Index outputs_, rows_;
  Matrix weights_, shares_, sums_;
};

}  // namespace thetahat
