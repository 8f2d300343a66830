#include "core/precise_cholesky.h"

#include <numeric>

#include "core/parallel.h"
#include "core/precise_product.h"

namespace thetahat {
namespace {

// A lone column is constant if its spread is within two roundings of its values.
constexpr double kNoiseAllowance = 4;
constexpr double kExplainedFraction = 1e-2;
// A column this far above its own noise is independent, whatever noise the others add.
constexpr double kClearMargin = 1e8;
// This many factored rows are applied to the rest at once, which is several times quicker.
constexpr Index kPanelRows = 40;

}  // namespace

PreciseCholesky::PreciseCholesky(PreciseMatrix matrix, const Array& noise, const Array& rounding)
    : upper_(std::move(matrix)),
      order_(upper_.rows()),
      diagonal_(upper_.hi.diagonal()),
      floors_(kNoiseAllowance * noise + rounding + kPreciseEpsilon * diagonal_.abs()) {
  const Index count = size();
  std::iota(order_.begin(), order_.end(), 0);
  PreciseMatrix remaining(1, count);
  for (Index j = 0; j < count; ++j) remaining.set(0, j, upper_(j, j));

  for (Index applied = 0; rank_ < count; ++rank_) {
    check_interrupt();
    const Index best = choose_pivot(remaining);
    if (best < 0) break;
    swap_in(best, remaining);

    const Index i = rank_;
    if (i - applied >= kPanelRows && (count - i) % kLanes<double> == 0)
      subtract_row_products(upper_, std::exchange(applied, i), i);
    parallel_slices(count - i - 1, 4 * double(i - applied) * double(count - i), [&](Indices slice) {
      const Index first = i + 1 + slice[0], last = first + slice.size();
      for (Index k = applied; k < i; ++k) upper_.add_row(i, -upper_(k, i), upper_, k, first, last);
    });
    upper_.set(i, i, sqrt(remaining(0, i)));
    upper_.scale_row(i, Precise(1) / upper_(i, i), i + 1);
    for (Index j = i + 1; j < count; ++j) remaining.add(0, j, -upper_(i, j) * upper_(i, j));
  }
}

// The column that stands highest above its noise, which leaves the noisiest to be dropped, or -1.
// Columns found to be dependent have what remains of them set to zero.
Index PreciseCholesky::choose_pivot(PreciseMatrix& remaining) const {
  while (true) {
    Index best = -1;
    double best_margin = 1;
    for (Index j = rank_; j < size(); ++j) {
      const double left = remaining.hi(0, j), floor = floors_[order_[j]];
      if (left > best_margin * floor) best = j, best_margin = left / floor;
    }
    if (best < 0 || best_margin > kClearMargin || remaining.hi(0, best) > combined_floor(best))
      return best;
    remaining.set(0, best, 0.0);
  }
}

// What is left of a column is a combination of it and the pivots, and has the noise of them all.
double PreciseCholesky::combined_floor(Index position) const {
  Vector shares = upper_.hi.col(position).head(rank_);
  double floor = floors_[order_[position]];
  for (Index k = rank_ - 1; k >= 0; --k) {
    const Index later = rank_ - 1 - k;
    shares[k] = (shares[k] - upper_.hi.row(k).segment(k + 1, later).dot(shares.tail(later))) /
                upper_.hi(k, k);
    floor += shares[k] * floors_[order_[k]] * shares[k];
  }
  // A column that the others all but explain may also carry the rounding of its own sum.
  const bool explained = square(upper_.hi.col(position).head(rank_).norm()) >
                         (1 - kExplainedFraction) * diagonal_[order_[position]];
  return explained ? std::max(floor, floors_[order_[position]] * (1 + double(rank_) / 4)) : floor;
}

// Exchanges `column` with the next pivot, in the factored rows and the untouched triangle alike.
void PreciseCholesky::swap_in(Index column, PreciseMatrix& remaining) {
  const Index pivot = rank_;
  if (column == pivot) return;
  std::swap(order_[pivot], order_[column]);
  for (Matrix* part : {&remaining.hi, &remaining.lo})
    std::swap((*part)(0, pivot), (*part)(0, column));
  for (Matrix* part : {&upper_.hi, &upper_.lo}) {
    Matrix& m = *part;
    for (Index k = 0; k < pivot; ++k) std::swap(m(k, pivot), m(k, column));
    for (Index k = pivot + 1; k < column; ++k) std::swap(m(pivot, k), m(k, column));
    for (Index k = column + 1; k < size(); ++k) std::swap(m(pivot, k), m(column, k));
  }
}

void PreciseCholesky::solve_backward(PreciseMatrix& rhs) const {
  for (Index i = rank_ - 1; i >= 0; --i) {
    check_interrupt();
    for (Index k = i + 1; k < rank_; ++k) rhs.add_row(i, -upper_(i, k), rhs, k);
    rhs.scale_row(i, Precise(1) / upper_(i, i));
  }
}

PreciseMatrix PreciseCholesky::in_original_order(const PreciseMatrix& pivoted) const {
  PreciseMatrix result(size(), pivoted.cols());
  for (Index i = 0; i < rank_; ++i) {
    result.hi.row(order_[i]) = pivoted.hi.row(i);
    result.lo.row(order_[i]) = pivoted.lo.row(i);
  }
  return result;
}

PreciseMatrix PreciseCholesky::solve(const PreciseMatrix& rhs) const {
  PreciseMatrix solution = rhs.select_rows(order_);
  for (Index i = 0; i < rank_; ++i) {
    check_interrupt();
    solution.scale_row(i, Precise(1) / upper_(i, i));
    for (Index k = i + 1; k < rank_; ++k) solution.add_row(k, -upper_(i, k), solution, i);
  }
  solve_backward(solution);
  return in_original_order(solution);
}

PreciseMatrix PreciseCholesky::inverse_root() const {
  PreciseMatrix root(rank_, rank_);
  root.hi.setIdentity();
  solve_backward(root);
  return in_original_order(root);
}

PreciseMatrix PreciseCholesky::null_vectors() const {
  const Index nullity = size() - rank_;
  PreciseMatrix combinations = upper_.block(0, rank_, rank_, nullity);
  solve_backward(combinations);
  PreciseMatrix vectors(nullity, size());
  for (Index d = 0; d < nullity; ++d) {
    const Index dependent = order_[rank_ + d];
    vectors.set(d, dependent, 1.0);
    for (Index k = 0; k < rank_; ++k) {
      // A term within the column's own noise is no part of the dependence. Kept, it would let the
      // minimum norm trade the coefficient of a column in tiny units for that noise.
      const double effect = square(combinations.hi(k, d)) * diagonal_[order_[k]];
      if (effect > floors_[dependent]) vectors.set(d, order_[k], -combinations(k, d));
    }
  }
  return vectors;
}

void project_out(const PreciseMatrix& null_vectors, PreciseMatrix& vectors) {
  if (null_vectors.rows() == 0) return;
  const PreciseMatrix basis = null_vectors.transposed();
  const Array exact = Array::Zero(null_vectors.rows());
  const PreciseCholesky overlaps(product(null_vectors, basis), exact, exact);
  const PreciseMatrix excess = product(basis, overlaps.solve(product(null_vectors, vectors)));
  for (Index i = 0; i < vectors.rows(); ++i) vectors.add_row(i, -1.0, excess, i);
}

}  // namespace thetahat
