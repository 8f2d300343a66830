// The few columns that a sparse model is being fitted on, copied out of the design.
#pragma once

#include "data/design.h"

namespace thetahat {

// Features sit in numbered slots and keep them, so that what is known of a slot stays true.
class WorkingSet {
 public:
  // Dense columns have their `means` subtracted, which sparse ones can't.
  WorkingSet(const Design& x, Array means);

  Index size() const { return std::ssize(features_); }
  const IndexList& features() const { return features_; }
  bool holds(Index feature) const { return held_[feature]; }
  double centre(Index slot) const { return x_.sparse() ? 0 : means_[features_[slot]]; }

  // Puts `entering` features into the `vacant` slots, and into new ones once those run out.
  void admit(const IndexList& entering, const IndexList& vacant);

  // A column for each slot. Valid until the next `admit`.
  const DesignPtr& design() const { return design_; }
  // The slots that the last `admit` filled and, if the design is dense, their columns and all.
  const IndexList& changed() const { return changed_; }
  const Matrix& changed_columns() const { return changed_columns_; }
  ConstView columns() const { return columns_.leftCols(size()); }

  const Design& source() const { return x_; }

 private:
  void copy_dense(const IndexList& entering);
  void copy_sparse();

  const Design& x_;
  Array means_;
  IndexList features_, changed_;
  std::vector<char> held_;
  DesignPtr design_;
  Matrix columns_, changed_columns_;
  IndexList starts_;
  std::vector<std::int32_t> positions_;
  std::vector<double> values_;
};

}  // namespace thetahat
