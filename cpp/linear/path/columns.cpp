#include "linear/path/columns.h"

#include "core/memory.h"
#include "data/sparse_kernels.h"

namespace thetahat {

Columns::Columns(DesignPtr x, bool intercept)
    : x_(std::move(x)),
      sparse_(x_->sparse_columns()),
      dense_(allocate(sparse_ ? 1 : size(), rows())) {
  dense_.row(0).setConstant(intercept);
  if (!sparse_) x_->read(x_->all_rows(), x_->all_cols(), dense_.bottomRows(x_->cols()).transpose());
}

double Columns::mean_cost() const {
  return 15 + (sparse_ ? x_->entries() / double(size()) : 0.25 * double(rows()));
}

// Σ term(value, row) over a sparse column.
template <class Term>
double Columns::sum(Index j, Term term) const {
  const double* values = sparse_->values;
  const std::int32_t* rows = sparse_->positions;
  double totals[4] = {};  // Several sums hide the latency of one.
  Index k = sparse_->starts[j - 1];
  const Index end = sparse_->starts[j];
  for (; k + 3 < end; k += 4) {
    for (int lane = 0; lane < 4; ++lane) totals[lane] += term(values[k + lane], rows[k + lane]);
  }
  for (; k < end; ++k) totals[0] += term(values[k], rows[k]);
  return (totals[0] + totals[1]) + (totals[2] + totals[3]);
}

double Columns::dot(Index j, const double* a) const {
  if (j >= dense_.rows()) return sum(j, [=](double value, Index i) { return value * a[i]; });
  return (ConstView(dense_).row(j) * Eigen::Map<const Array>(a, rows())).sum();
}

double Columns::dot(Index j, const double* a, const double* b) const {
  if (j >= dense_.rows()) return sum(j, [=](double value, Index i) { return value * a[i] * b[i]; });
  using Values = Eigen::Map<const Array>;
  return (ConstView(dense_).row(j) * Values(a, rows()) * Values(b, rows())).sum();
}

double Columns::squares(Index j, const double* weights) const {
  if (j < dense_.rows()) return dot(j, &dense_(j, 0), weights);
  return sum(j, [=](double value, Index i) { return value * value * weights[i]; });
}

void Columns::add(Index j, double factor, const double* weights, double* target) const {
  if (j < dense_.rows()) {
    Eigen::Map<Array>(target, rows()) +=
        factor * ConstView(dense_).row(j) * Eigen::Map<const Array>(weights, rows());
    return;
  }
  const auto add_entry = [=, values = sparse_->values, rows = sparse_->positions](Index k) {
    target[rows[k]] = multiply_add(factor * values[k], weights[rows[k]], target[rows[k]]);
  };
  Index k = sparse_->starts[j - 1];
  const Index end = sparse_->starts[j];
  for (; k + 3 < end; k += 4) add_entry(k), add_entry(k + 1), add_entry(k + 2), add_entry(k + 3);
  for (; k < end; ++k) add_entry(k);
}

void Columns::add(Index j, double factor, double* target) const {
  if (j >= dense_.rows()) return scatter_line(*sparse_, j - 1, &factor, {target, rows(), 1, 1});
  Eigen::Map<Array>(target, rows()) += factor * ConstView(dense_).row(j);
}

void Columns::overlaps(Index j, const double* weights, Vector& out) const {
  const SparseLines& lines = *x_->sparse_rows();
  out.setZero(size());
  const auto add_row = [&](Index i, double value) {
    const double factor = weights[i] * value;
    out[0] += factor * dense_(0, i);
    scatter_line(lines, i, &factor, {out.data() + 1, x_->cols(), 1, 1});
  };
  if (j == 0) {
    for (Index i = 0; i < rows(); ++i) add_row(i, dense_(0, i));
    return;
  }
  for (Index k = sparse_->starts[j - 1]; k < sparse_->starts[j]; ++k)
    add_row(sparse_->positions[k], sparse_->values[k]);
}

}  // namespace thetahat
