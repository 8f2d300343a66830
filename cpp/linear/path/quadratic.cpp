#include "linear/path/quadratic.h"

#include "core/parallel.h"

namespace thetahat {

void Quadratic::move_all(const IndexList& variables, const Vector& steps) {
  for (Index k = 0; k < steps.size(); ++k) {
    if (k % 1024 == 1023) check_interrupt();
    if (steps[k] != 0) move(variables[k], steps[k]);
  }
}

Vector Quadratic::slopes_of(Indices variables) const {
  Vector result(variables.size());
  for (Index k = 0; k < result.size(); ++k) result[k] = slope(variables[k]);
  return result;
}

Vector Quadratic::slopes() const { return (curvature_ > 0).select(slopes_of({0, size()}), 0); }

Vector Quadratic::times(const IndexList& variables, const Vector& vector) {
  scratch_.setZero(state_.size());
  state_.swap(scratch_);
  move_all(variables, vector);
  const Vector image = -slopes_of(variables);
  state_.swap(scratch_);
  return image;
}

void Quadratic::hessian(const IndexList& rows, Indices cols, MatrixView out) {
  state_.swap(scratch_);
  for (Index l = 0; l < cols.size(); ++l) {
    check_interrupt();
    state_.setZero(scratch_.size());
    move(cols[l], -1);
    const Vector column = slopes_of(rows);
    for (Index k = 0; k < out.rows; ++k) out(k, l) = column[k];
  }
  state_.swap(scratch_);
}

GramQuadratic::GramQuadratic(ConstView hessian, Vector slopes) : hessian_(hessian) {
  state_ = std::move(slopes);
  curvature_.resize(hessian.rows);
  for (Index j = 0; j < hessian.rows; ++j) curvature_[j] = hessian(j, j);
}

// Four rows at a time keep several streams from memory going.
void GramQuadratic::move_all(const IndexList& variables, const Vector& steps) {
  const Index count = steps.size();
  const auto move_slice = [&](Indices slice) {
    const ConstView columns = hessian_.col_range(slice[0], slice.size());
    const auto term = [&](Index k) { return steps[k] * columns.row(variables[k]); };
    auto slopes = state_.array().segment(slice[0], slice.size());
    Index k = 0;
    for (; k + 4 <= count; k += 4) slopes -= (term(k) + term(k + 1)) + (term(k + 2) + term(k + 3));
    for (; k < count; ++k) slopes -= term(k);
  };
  parallel_slices(size(), 4 * double(count) * double(size()), move_slice, 8);
}

void GramQuadratic::hessian(const IndexList& rows, Indices cols, MatrixView out) {
  // The shorter loop goes outside, so that the longer one stays within a row of the Hessian.
  if (cols.size() < 16) {
    for (Index l = 0; l < cols.size(); ++l) {
      for (Index k = 0; k < out.rows; ++k) out(k, l) = hessian_(cols[l], rows[k]);
    }
    return;
  }
  const Index old = out.rows - cols.size();
  const Index parts = parts_for(8 * double(out.rows) * double(out.cols));
  parallel_for(parts, [&](Index part) {
    for (Index k = part; k < out.rows; k += parts) {
      const double* row = &hessian_(rows[k], 0);
      for (Index l = std::max<Index>(k - old, 0); l < cols.size(); ++l) out(k, l) = row[cols[l]];
    }
  });
}

// The state holds each output's residuals and then, with shares, their mean change of X θ.
ColumnQuadratic::ColumnQuadratic(const Columns& columns, const Matrix& residuals, Matrix weights,
                                 Matrix shares)
    : columns_(columns),
      outputs_(residuals.rows()),
      rows_(columns.rows()),
      weights_(std::move(weights)),
      shares_(std::move(shares)) {
  state_.setZero(residuals.size() + (shares_.size() ? rows_ : 0));
  state_.head(residuals.size()) = Eigen::Map<const Vector>(residuals.data(), residuals.size());
  Matrix own = weights_;
  if (shares_.size()) own.array() *= 1 - shares_.array();
  curvature_.resize(columns.size() * outputs_);
  for (Index j = 0; j < size(); ++j)
    curvature_[j] = columns.squares(j / outputs_, &own(j % outputs_, 0));
}

double ColumnQuadratic::slope(Index j) const {
  if (outputs_ == 1) return columns_.dot(j, state_.data());
  const Index column = j / outputs_, k = j % outputs_;
  return columns_.dot(column, &state_[k * rows_]) +
         columns_.dot(column, &weights_(k, 0), &state_[outputs_ * rows_]);
}

Vector ColumnQuadratic::slopes_of(Indices variables) const {
  Vector result(variables.size());
  ConstView residuals(state_.data(), outputs_, rows_);
  Matrix coupled(shares_.rows(), rows_);
  if (shares_.size()) {
    for (Index k = 0; k < outputs_; ++k)
      MatrixView(coupled).row(k) =
          residuals.row(k) + ConstView(weights_).row(k) * state_.tail(rows_).array();
    residuals = coupled;
  }
  parallel_slices(
      result.size(), 4 * columns_.mean_cost() * double(result.size()), [&](Indices own) {
        for (Index k = own[0]; k < own[0] + own.size(); ++k) {
          const Index j = variables[k];
          result[k] = outputs_ == 1 ? columns_.dot(j, residuals.data)
                                    : columns_.dot(j / outputs_, &residuals(j % outputs_, 0));
        }
      });
  return result;
}

void ColumnQuadratic::move(Index j, double step) {
  if (outputs_ == 1) return columns_.add(j, -step, weights_.data(), state_.data());
  const Index column = j / outputs_, k = j % outputs_;
  columns_.add(column, -step, &weights_(k, 0), &state_[k * rows_]);
  columns_.add(column, step, &shares_(k, 0), &state_[outputs_ * rows_]);
}

// Many columns are summed first, on all threads, and weighted once.
void ColumnQuadratic::move_all(const IndexList& variables, const Vector& steps) {
  const double cost = columns_.mean_cost() * double(steps.size());
  if (cost < 2 * double(rows_ * outputs_)) return Quadratic::move_all(variables, steps);
  const Index parts = parts_for(4 * cost);
  sums_.resize(parts * outputs_, round_up(rows_, 8) + 8);
  parallel_for(parts, [&](Index part) {
    sums_.middleRows(part * outputs_, outputs_).setZero();
    const Indices own = part_of({0, steps.size()}, part, parts);
    for (Index k = own[0]; k < own[0] + own.size(); ++k) {
      if (k % 1024 == 1023) check_interrupt();
      const Index j = variables[k];
      if (steps[k] != 0)
        columns_.add(j / outputs_, steps[k], &sums_(part * outputs_ + j % outputs_, 0));
    }
  });
  const ConstView sums = sums_.leftCols(rows_);
  for (Index row = 0; row < sums.rows; ++row) {
    const Index k = row % outputs_;
    state_.segment(k * rows_, rows_).array() -= ConstView(weights_).row(k) * sums.row(row);
    if (shares_.size()) state_.tail(rows_).array() += ConstView(shares_).row(k) * sums.row(row);
  }
}

void ColumnQuadratic::hessian(const IndexList& rows, Indices cols, MatrixView out) {
  if (!by_rows()) return Quadratic::hessian(rows, cols, out);
  Vector column;
  for (Index l = 0; l < cols.size(); ++l) {
    if (l % 64 == 63) check_interrupt();
    columns_.overlaps(cols[l], weights_.data(), column);
    for (Index k = 0; k <= out.rows - cols.size() + l; ++k) out(k, l) = column[rows[k]];
  }
}

}  // namespace thetahat
