#include "data/selected_columns.h"

#include "core/errors.h"

namespace thetahat {
namespace {

class SelectedColumns final : public Design {
 public:
  SelectedColumns(DesignPtr base, IndexList columns)
      : Design(base->rows(), std::ssize(columns)),
        base_(std::move(base)),
        columns_(std::move(columns)),
        is_run_(std::ranges::adjacent_find(columns_, [](Index a, Index b) { return b != a + 1; }) ==
                columns_.end()) {
    shift_ = base_->shift()(columns_);
  }

  void read(Indices rows, Indices cols, MatrixView out) const override {
    const Indices all = is_run_ ? Indices(columns_[0], this->cols()) : Indices(columns_);
    if (cols.consecutive()) return base_->read(rows, all.slice(cols[0], cols.size()), out);
    IndexList chosen(cols.size());
    for (Index j = 0; j < cols.size(); ++j) chosen[j] = all[cols[j]];
    base_->read(rows, chosen, out);
  }

  bool stored_by_columns() const override { return base_->stored_by_columns(); }
  Array resolution() const override { return base_->resolution()(columns_); }

  DesignPtr centred(const double* weights) const override {
    return selected_columns(base_->centred(weights), columns_);
  }
  DesignPtr centred_exactly() const override {
    return selected_columns(base_->centred_exactly(), columns_);
  }

 private:
  std::shared_ptr<Design> clone() const override {
    return std::make_shared<SelectedColumns>(*this);
  }

  DesignPtr base_;
  IndexList columns_;
  bool is_run_;
};

}  // namespace

std::shared_ptr<Design> selected_columns(DesignPtr base, IndexList columns) {
  require(!columns.empty() && std::ranges::min(columns) >= 0 &&
              std::ranges::max(columns) < base->cols(),
          "The columns must be among the design's ", base->cols(), ".");
  return std::make_shared<SelectedColumns>(std::move(base), std::move(columns));
}

}  // namespace thetahat
