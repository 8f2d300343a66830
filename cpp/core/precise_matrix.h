// A matrix of double-double numbers, stored as two matrices so that rows vectorise.
#pragma once

#include "core/double_double.h"
#include "core/matrix.h"

namespace thetahat {

struct PreciseMatrix {
  Matrix hi, lo;

  PreciseMatrix() = default;
  PreciseMatrix(Index rows, Index cols);  // Zeros.
  explicit PreciseMatrix(Matrix values);

  Index rows() const { return hi.rows(); }
  Index cols() const { return hi.cols(); }

  Precise operator()(Index i, Index j) const { return {hi(i, j), lo(i, j)}; }
  // Entry (i, j) of a symmetric matrix that is kept in its upper triangle.
  Precise mirrored(Index i, Index j) const { return (*this)(std::min(i, j), std::max(i, j)); }
  void set(Index i, Index j, Precise value) { hi(i, j) = value.hi, lo(i, j) = value.lo; }
  void add(Index i, Index j, Precise value) { set(i, j, (*this)(i, j) + value); }

  // Row i += factor * row k of `other`, in the columns from `first` up to `last`.
  void add_row(Index i, Precise factor, const PreciseMatrix& other, Index k, Index first,
               Index last);
  void add_row(Index i, Precise factor, const PreciseMatrix& other, Index k) {
    add_row(i, factor, other, k, 0, cols());
  }
  void scale_row(Index i, Precise factor, Index first = 0);

  // These add to the first `height` rows, from the diagonal up to column `width`.
  void add_outer(Precise factor, const PreciseMatrix& vector, Index height);  // factor * vᵀv.
  void add_upper(const PreciseMatrix& other, Index height, Index width);

  void set_block(Index i, Index j, const PreciseMatrix& values);
  PreciseMatrix block(Index i, Index j, Index height, Index width) const;
  PreciseMatrix select_rows(const IndexList& rows) const;
  // The upper triangle at the given rows and columns, which are in rising order.
  PreciseMatrix select_upper(const IndexList& chosen) const;
  PreciseMatrix transposed() const;
};

PreciseMatrix product(const PreciseMatrix& a, const PreciseMatrix& b);

}  // namespace thetahat
