// The one view of a design matrix. Dtype, layout, sparsity and generated columns end here.
#pragma once

#include <memory>
#include <string>

#include "core/lookahead.h"
#include "core/matrix.h"

namespace thetahat {

// Sparse rows, or sparse columns. Positions rise within a line.
struct SparseLines {
  IndexList starts;
  const std::int32_t* positions = nullptr;
  const double* values = nullptr;

  Index entries() const { return starts.back(); }
  Index length(Index line) const { return starts[line + 1] - starts[line]; }
};

class Design;
using DesignPtr = std::shared_ptr<const Design>;

// A design presents X - shift. Solvers shift each column by a value near its centre, so that a
// large offset is gone before anything is multiplied, and deal with the small mean that is left.
class Design : public std::enable_shared_from_this<Design> {
 public:
  Design(Index rows, Index cols) : rows_(rows), cols_(cols) {}
  virtual ~Design() = default;

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Indices all_rows() const { return {0, rows_}; }
  Indices all_cols() const { return {0, cols_}; }
  Vector shift() const { return shift_.size() ? shift_ : Vector::Zero(cols_); }

  // Fills `out`, which has a stride of 1 in either direction.
  virtual void read(Indices rows, Indices cols, MatrixView out) const = 0;

  // The memory that such a read would touch, if it is simple enough to fetch ahead.
  virtual Lookahead memory_of(Indices /*rows*/, Indices /*cols*/) const { return {}; }

  // Some designs can multiply a run of rows and columns by a vector without reading it out first.
  // `streaming` says that both products will be taken, and then those of the next rows.
  virtual bool multiplies_in_place(Indices /*rows*/, Indices /*cols*/) const { return false; }
  virtual void add_product(Indices /*rows*/, Indices /*cols*/, bool /*transposed*/,
                           const double* /*vector*/, double* /*out*/, bool /*streaming*/) const {}

  // Whether long columns are cheaper to read than long rows.
  virtual bool stored_by_columns() const = 0;

  // The relative rounding of each column's values, as they were handed over.
  virtual Array resolution() const = 0;

  virtual bool sparse() const { return false; }
  // Only for sparse designs. The first call may convert the whole matrix.
  virtual const SparseLines* sparse_rows() const { return nullptr; }
  virtual const SparseLines* sparse_columns() const { return nullptr; }
  // Whether sparse_columns() would cost nothing.
  virtual bool columns_at_hand() const { return stored_by_columns(); }
  // The values that a pass has to read.
  virtual double entries() const { return double(rows_) * double(cols_); }

  // This unshifted design, shifted by typical values of rows that have weight.
  virtual DesignPtr centred(const double* weights) const;
  // This unshifted design, shifted only where that rounds nothing. It may cost a pass.
  virtual DesignPtr centred_exactly() const;

  // What the values are computed from, and so where to look for a NaN.
  virtual const Design& source() const { return *this; }

  // For error messages: "X" or "y", and the names of the columns if they have any.
  std::string label = "X";
  std::shared_ptr<const std::vector<std::string>> names;

 protected:
  virtual std::shared_ptr<Design> clone() const = 0;
  DesignPtr shifted(Vector shift) const;

  Vector shift_;

 private:
  Index rows_, cols_;
};

// Subtracting `lowest` is exact for all values up to `highest` if they are within a factor of two
// (Sterbenz). Otherwise the offset is no larger than the spread, and needs no removing.
inline double exact_shift(double lowest, double highest) {
  return (lowest > 0 && highest <= 2 * lowest) || (highest < 0 && lowest >= 2 * highest) ? lowest
                                                                                         : 0;
}

// The transpose of a design that outlives it.
class TransposedDesign final : public Design {
 public:
  explicit TransposedDesign(const Design& base) : Design(base.cols(), base.rows()), base_(base) {}

  void read(Indices rows, Indices cols, MatrixView out) const override {
    base_.read(cols, rows, out.transposed());
  }
  Lookahead memory_of(Indices rows, Indices cols) const override {
    return base_.memory_of(cols, rows);
  }
  bool stored_by_columns() const override { return !base_.stored_by_columns(); }
  Array resolution() const override { return Array::Constant(cols(), kEpsilon); }
  bool sparse() const override { return base_.sparse(); }
  const SparseLines* sparse_rows() const override { return base_.sparse_columns(); }
  const SparseLines* sparse_columns() const override { return base_.sparse_rows(); }
  double entries() const override { return base_.entries(); }

 private:
  std::shared_ptr<Design> clone() const override {
    return std::make_shared<TransposedDesign>(*this);
  }

  const Design& base_;
};

}  // namespace thetahat
