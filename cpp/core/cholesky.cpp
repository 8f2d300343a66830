#include "core/cholesky.h"

#include <cmath>

#include "core/memory.h"
#include "core/parallel.h"
#include "core/product.h"
#include "core/random.h"
#include "core/simd.h"

namespace thetahat {
namespace {

// The recursions stop at this size, and split at its multiples to keep rows aligned.
constexpr Index kLeaf = 8;

Index split(Index count) { return round_up(count / 2, count > 64 ? 32 : kLeaf); }

// rhs <- triangle⁻¹ rhs, by halves so that most of the work is in matrix products.
template <bool Lower>
void solve_triangular(ConstView triangle, MatrixView rhs) {
  const Index count = triangle.rows;
  if (count <= kLeaf) {
    for (Index step = 0; step < count; ++step) {
      const Index i = Lower ? step : count - 1 - step;
      const Index first = Lower ? 0 : i + 1, last = Lower ? i : count;
      if (rhs.cols == 1) {
        double value = rhs(i, 0);
        for (Index k = first; k < last; ++k) value -= triangle(i, k) * rhs(k, 0);
        rhs(i, 0) = value * (1 / triangle(i, i));
      } else {
        for (Index k = first; k < last; ++k) rhs.row(i) -= triangle(i, k) * rhs.row(k);
        rhs.row(i) *= 1 / triangle(i, i);
      }
    }
    return;
  }
  if (count > 256) check_interrupt();
  const Index half = split(count);
  const Index early = Lower ? 0 : half, early_count = Lower ? half : count - half;
  const Index late = Lower ? half : 0, late_count = count - early_count;
  const MatrixView solved = rhs.row_range(early, early_count),
                   rest = rhs.row_range(late, late_count);
  solve_triangular<Lower>(triangle.block(early, early, early_count, early_count), solved);
  parallel_multiply(rest, triangle.block(late, early, late_count, early_count), solved,
                    Update::subtract);
  solve_triangular<Lower>(triangle.block(late, late, late_count, late_count), rest);
}

template <bool Lower>
void solve_columns(ConstView triangle, MatrixView rhs) {
  if (rhs.cols == 1 && rhs.row_stride != 1) {
    Vector column(rhs.rows);
    copy(column, rhs);
    solve_triangular<Lower>(triangle, column);
    return copy(rhs, column);
  }
  const auto solve_slice = [&](Indices slice) {
    solve_triangular<Lower>(triangle, rhs.col_range(slice[0], slice.size()));
  };
  parallel_slices(rhs.cols, square(double(triangle.rows)) * double(rhs.cols) / 16, solve_slice, 32);
}

}  // namespace

MatrixView Cholesky::extend(Index count) {
  pending_ = count;
  if (size_ + count > upper_.rows()) {
    const Index capacity = std::max(size_ + count, size_ + size_ / 2);
    // An odd number of cache lines per row spreads each column over the whole cache.
    Matrix grown = allocate(capacity, round_up(capacity, 16) + 8);
    grown.topLeftCorner(size_, size_) = upper_.topLeftCorner(size_, size_);
    grown.bottomRows(capacity - size_).setZero();
    upper_ = std::move(grown);
  }
  return upper_.block(0, size_, size_ + count, count);
}

IndexList Cholesky::factor_extension(double tolerance) {
  const Index first = size_;
  const Vector floors = tolerance * upper_.diagonal().segment(first, pending_);
  if (first > 0) eliminate(0, first, pending_);
  factor(first, pending_, floors.data());
  size_ += pending_;
  IndexList left_out;
  for (Index j = 0; j < pending_; ++j) {
    if (upper_(first + j, first + j) == kInfinity) left_out.push_back(j);
  }
  if (!left_out.empty()) drop_left_out(left_out, first);
  return left_out;
}

// With `done` columns from `first` on factored, reduces the next `count` to their Schur complement.
void Cholesky::eliminate(Index first, Index done, Index count) {
  const MatrixView all = upper_;
  const MatrixView coupling = all.block(first, first + done, done, count);
  solve_columns<true>(all.block(first, first, done, done).transposed(), coupling);
  parallel_multiply(all.block(first + done, first + done, count, count), coupling.transposed(),
                    coupling, Update::subtract, Triangle::upper);
}

void Cholesky::factor(Index first, Index count, const double* floors) {
  if (count > kLeaf) {
    const Index half = split(count);
    factor(first, half, floors);
    eliminate(first, half, count - half);
    return factor(first + half, count - half, floors + half);
  }
  const MatrixView block = upper_.block(first, first, count, count);
  for (Index i = 0; i < count; ++i) {
    // An infinite pivot zeroes its row in every later division, which leaves the column out.
    const double pivot = block(i, i) > floors[i] ? std::sqrt(block(i, i)) : kInfinity;
    block(i, i) = pivot;
    for (Index j = i + 1; j < count; ++j) block(i, j) /= pivot;
    for (Index k = i + 1; k < count; ++k) {
      for (Index j = k; j < count; ++j) block(k, j) -= block(i, k) * block(i, j);
    }
  }
}

void Cholesky::drop_left_out(const IndexList& left_out, Index first) {
  IndexList kept;
  for (Index j = 0; j < size_; ++j) {
    if (upper_(j, j) != kInfinity) kept.push_back(j);
  }
  size_ = std::ssize(kept);
  for (Index i = 0; i < size_; ++i) {
    for (Index j = std::max(i, first + left_out[0]); j < size_; ++j) {
      upper_(i, j) = upper_(kept[i], kept[j]);
    }
  }
}

void Cholesky::remove(Index position) {
  --size_;
  for (Index i = 0; i <= position; ++i) {
    double* row = &upper_(i, position);
    std::copy_n(row + 1, size_ - position, row);
  }
  // Each rotation clears one entry below the diagonal and moves the lower row one place left.
  for (Index i = position; i < size_; ++i) {
    double *top = &upper_(i, i), *bottom = &upper_(i + 1, i);
    const double length = std::sqrt(square(top[0]) + square(bottom[1]));
    const double cosine = top[0] / length, sine = bottom[1] / length;
    const Index count = size_ - i;
    for (Index j = 0; j < count; ++j) {
      const double above = top[j], below = bottom[j + 1];
      top[j] = cosine * above + sine * below;
      bottom[j] = cosine * below - sine * above;
    }
  }
}

void Cholesky::solve_forward(MatrixView rhs) const {
  solve_columns<true>(ConstView(upper_).block(0, 0, size_, size_).transposed(), rhs);
}

void Cholesky::solve_backward(MatrixView rhs) const {
  solve_columns<false>(ConstView(upper_).block(0, 0, size_, size_), rhs);
}

void Cholesky::solve(MatrixView rhs) const {
  solve_forward(rhs);
  solve_backward(rhs);
}

Matrix Cholesky::lower() const {
  return upper_.topLeftCorner(size_, size_).transpose().triangularView<Eigen::Lower>();
}

Matrix Cholesky::inverse_root() const {
  constexpr Index kStrip = 96;
  Matrix root = zeros(size_, size_);
  root.diagonal().setOnes();
  parallel_for(ceil_div(size_, kStrip), [&](Index strip) {
    const Index height = std::min((strip + 1) * kStrip, size_);
    solve_triangular<false>(
        ConstView(upper_).block(0, 0, height, height),
        MatrixView(root).row_range(0, height).col_range(strip * kStrip, kStrip));
  });
  return root;
}

double Cholesky::inverse_norm(const Array& scale) const {
  constexpr int kPowerIterations = 3;
  Random random(0);
  Vector probe(size_);
  for (double& value : probe) value = random.uniform() - 0.5;
  double norm = probe.norm();
  for (int i = 0; i < kPowerIterations && norm > 0; ++i) {
    probe.array() *= scale / norm;
    solve(probe);
    probe.array() *= scale;
    norm = probe.norm();
  }
  return norm;
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (Index j = 0; j < size_; ++j) sum += 2 * std::log(upper_(j, j));
  return sum;
}

}  // namespace thetahat
