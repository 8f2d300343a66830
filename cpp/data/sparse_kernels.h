// One sparse line against a dense matrix with contiguous rows.
#pragma once

#include "core/simd.h"
#include "data/design.h"

namespace thetahat {

template <bool Squared>
EIGEN_ALWAYS_INLINE double entry(const double* values, Index k) {
  return Squared ? square(values[k]) : values[k];
}

// out = line · dense, with the line's values squared if `Squared`.
template <bool Squared = false>
EIGEN_ALWAYS_INLINE void gather_line(const SparseLines& lines, Index line, ConstView dense,
                                     double* out) {
  using P = Pack<double>;
  const Index first = lines.starts[line], last = lines.starts[line + 1];
  const double* values = lines.values;
  const auto row = [&, at = lines.positions](Index k) {
    return dense.data + at[k] * dense.row_stride;
  };
  Index c = 0;
  for (; c + kLanes<double> <= dense.cols; c += kLanes<double>) {
    P sum = 0.0;
    for (Index k = first; k < last; ++k)
      sum = multiply_add(P(entry<Squared>(values, k)), P::load(row(k) + c), sum);
    sum.store(out + c);
  }
  for (; c < dense.cols; ++c) {
    double even = 0, odd = 0;  // Two sums hide the latency of one.
    Index k = first;
    for (; k + 1 < last; k += 2) {
      even = multiply_add(entry<Squared>(values, k), row(k)[c], even);
      odd = multiply_add(entry<Squared>(values, k + 1), row(k + 1)[c], odd);
    }
    out[c] = even + (k < last ? multiply_add(entry<Squared>(values, k), row(k)[c], odd) : odd);
  }
}

// The entries of the lines to come. A scan's scatter finds its own in the cache, and has time for
// it.
EIGEN_ALWAYS_INLINE void fetch_ahead(const double* value, const std::int32_t* position) {
  constexpr std::uintptr_t kEntries = 4096;
  prefetch_far(reinterpret_cast<std::uintptr_t>(value) + kEntries * sizeof(*value));
  prefetch_far(reinterpret_cast<std::uintptr_t>(position) + kEntries * sizeof(*position));
}

// dense += lineᵀ factors.
template <bool Squared = false>
EIGEN_ALWAYS_INLINE void scatter_line(const SparseLines& lines, Index line, const double* factors,
                                      MatrixView dense) {
  using P = Pack<double>;
  const Index first = lines.starts[line], last = lines.starts[line + 1];
  const double* values = lines.values;
  const auto row = [&, at = lines.positions](Index k) {
    return dense.data + at[k] * dense.row_stride;
  };
  Index c = 0;
  for (; c + kLanes<double> <= dense.cols; c += kLanes<double>) {
    const P factor = P::load(factors + c);
    for (Index k = first; k < last; ++k)
      multiply_add(P(entry<Squared>(values, k)), factor, P::load(row(k) + c)).store(row(k) + c);
  }
  for (; c < dense.cols; ++c) {
    const double factor = factors[c];
    const auto add = [&](Index k) {
      row(k)[c] = multiply_add(factor, entry<Squared>(values, k), row(k)[c]);
    };
    Index k = first;
    for (; k + 3 < last; k += 4) {
      fetch_ahead(values + k, lines.positions + k);
      add(k), add(k + 1), add(k + 2), add(k + 3);
    }
    for (; k < last; ++k) add(k);
  }
}

}  // namespace thetahat
