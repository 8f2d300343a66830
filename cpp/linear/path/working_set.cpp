#include "linear/path/working_set.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "data/dense_design.h"
#include "data/sparse_design.h"

namespace thetahat {

WorkingSet::WorkingSet(const Design& x, Array means)
    : x_(x), means_(std::move(means)), held_(x.cols(), false) {}

void WorkingSet::admit(const IndexList& entering, const IndexList& vacant) {
  changed_.clear();
  for (std::size_t k = 0; k < entering.size(); ++k) {
    changed_.push_back(k < vacant.size() ? vacant[k] : size());
    if (k < vacant.size()) {
      held_[std::exchange(features_[vacant[k]], entering[k])] = false;
    } else {
      features_.push_back(entering[k]);
    }
    held_[entering[k]] = true;
  }
  x_.sparse() ? copy_sparse() : copy_dense(entering);
}

void WorkingSet::copy_dense(const IndexList& entering) {
  const Index rows = x_.rows(), count = std::ssize(entering);
  if (size() > columns_.cols() || columns_.rows() == 0) {
    Matrix grown = allocate(rows, round_up(std::min(2 * size(), x_.cols()), 16) + 8);
    if (columns_.size()) grown.leftCols(columns_.cols()) = columns_;
    columns_ = std::move(grown);
  }
  changed_columns_ = allocate(rows, count);
  const Array means = means_(entering);
  parallel_slices(count ? rows : 0, 16 * double(rows) * double(count), [&](Indices own) {
    constexpr Index kRows = 256;
    for (Index first = 0; first < own.size(); first += kRows) {
      check_interrupt();
      const Indices block = own.slice(first, kRows);
      const MatrixView values = changed_columns_.middleRows(block[0], block.size());
      x_.read(block, entering, values);
      for (Index i = 0; i < values.rows; ++i) {
        values.row(i) -= means;
        for (Index k = 0; k < count; ++k) columns_(block[i], changed_[k]) = values(i, k);
      }
    }
  });
  design_ = dense_design(columns());
}

void WorkingSet::copy_sparse() {
  const SparseLines& source = *x_.sparse_columns();
  starts_.assign(1, 0), positions_.clear(), values_.clear();
  for (const Index j : features_) {
    const Index first = source.starts[j], last = source.starts[j + 1];
    positions_.insert(positions_.end(), source.positions + first, source.positions + last);
    values_.insert(values_.end(), source.values + first, source.values + last);
    starts_.push_back(std::ssize(values_));
  }
  design_ =
      sparse_design({x_.rows(), size(), false, std::span<const Index>(starts_),
                     std::span<const std::int32_t>(positions_), std::span<const double>(values_)});
}

}  // namespace thetahat
