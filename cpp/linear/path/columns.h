// The columns of [1 X], sparse if the design is, and their products with vectors.
#pragma once

#include "data/design.h"

namespace thetahat {

class Columns {
 public:
  Columns(DesignPtr x, bool intercept);

  Index size() const { return 1 + x_->cols(); }
  Index rows() const { return x_->rows(); }
  bool sparse() const { return sparse_; }
  // Rough nanoseconds for a product with a column, and for one entry of `overlaps`.
  double mean_cost() const;
  double overlap_cost() const {
    return 3 + square(x_->entries() / double(size())) / double(rows());
  }

  double dot(Index j, const double* a) const;
  double dot(Index j, const double* a, const double* b) const;
  double squares(Index j, const double* weights) const;
  // target += factor * weights ∘ column.
  void add(Index j, double factor, const double* weights, double* target) const;
  // target += factor * column.
  void add(Index j, double factor, double* target) const;
  // The weighted products of a column with all. For sparse ones, whose rows show where they meet.
  void overlaps(Index j, const double* weights, Vector& out) const;

 private:
  template <class Term>
  double sum(Index j, Term term) const;

  DesignPtr x_;
  const SparseLines* sparse_;
  Matrix dense_;  // A row for each dense column: all of them, or only the intercept's.
};

}  // namespace thetahat
