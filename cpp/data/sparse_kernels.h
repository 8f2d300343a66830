// One sparse line against a dense matrix with contiguous rows.
#pragma once

#include "core/simd.h"
#include "data/design.h"

namespace thetahat {

inline double sparse_dot(const SparseLines& lines, Index line, const double* dense,
                         Index stride = 1) {
  double even = 0, odd = 0;  // Two sums hide the latency of one.
  Index k = lines.starts[line];
  const Index end = lines.starts[line + 1];
  for (; k + 1 < end; k += 2) {
    even = multiply_add(lines.values[k], dense[lines.positions[k] * stride], even);
    odd = multiply_add(lines.values[k + 1], dense[lines.positions[k + 1] * stride], odd);
  }
  if (k < end) even = multiply_add(lines.values[k], dense[lines.positions[k] * stride], even);
  return even + odd;
}

inline void sparse_add(const SparseLines& lines, Index line, double factor, double* dense,
                       Index stride = 1) {
  for (Index k = lines.starts[line], end = lines.starts[line + 1]; k < end; ++k) {
    double& target = dense[lines.positions[k] * stride];
    target = multiply_add(factor, lines.values[k], target);
  }
}

// out = line · dense.
inline void gather_line(const SparseLines& lines, Index line, ConstView dense, double* out) {
  using P = Pack<double>;
  Index c = 0;
  for (; c + kLanes<double> <= dense.cols; c += kLanes<double>) {
    P sum = 0.0;
    for (Index k = lines.starts[line]; k < lines.starts[line + 1]; ++k) {
      sum = multiply_add(P(lines.values[k]), P::load(&dense(lines.positions[k], c)), sum);
    }
    sum.store(out + c);
  }
  for (; c < dense.cols; ++c) out[c] = sparse_dot(lines, line, &dense(0, c), dense.row_stride);
}

// dense += lineᵀ factors.
inline void scatter_line(const SparseLines& lines, Index line, const double* factors,
                         MatrixView dense) {
  using P = Pack<double>;
  Index c = 0;
  for (; c + kLanes<double> <= dense.cols; c += kLanes<double>) {
    const P factor = P::load(factors + c);
    for (Index k = lines.starts[line]; k < lines.starts[line + 1]; ++k) {
      double* target = &dense(lines.positions[k], c);
      multiply_add(P(lines.values[k]), factor, P::load(target)).store(target);
    }
  }
  for (; c < dense.cols; ++c) sparse_add(lines, line, factors[c], &dense(0, c), dense.row_stride);
}

}  // namespace thetahat
