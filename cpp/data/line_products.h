// Products of a vector with dense rows or columns ("lines"), read where they are stored.
//
// Both kernels can fetch half of the lines that lie `ahead` bytes on. A scan that calls one and
// then the other on a block so brings in the next block while it computes.
#pragma once

#include "data/lines.h"

namespace thetahat {

// At least one register long. `shift` has an entry for each line, or for each position in a line.
template <class T, bool ShiftPerLine>
struct Lines {
  using P = Pack<double>;
  static constexpr Index kGroup = 4, kStep = kLanes<double>;

  View<const T> values;
  const double* shift;
  Index ahead;

  // out[l] += line l · vector.
  void add_dots(const double* vector, double* out) const {
    const P last = P::load(vector + values.cols - kStep) * tail_mask();
    for_each_group([&]<int Count>(Index first) {
      P sums[Count];
      std::fill_n(sums, Count, P(0.0));
      walk<Count, 0>(first, [&](Index j, bool tail, auto value) {
        const P factor = tail ? last : P::load(vector + j);
        THETAHAT_UNROLL
        for (int l = 0; l < Count; ++l) sums[l] = multiply_add(value(l), factor, sums[l]);
      });
      for (int l = 0; l < Count; ++l) out[first + l] += sums[l].sum();
    });
  }

  // out += Σ factors[l] line l.
  void add_combination(const double* factors, double* out) const {
    const P mask = tail_mask();
    P tail_sum = 0.0;  // Kept apart, as loading across two recent stores would stall.
    for_each_group([&]<int Count>(Index first) {
      P scales[Count];
      std::copy_n(factors + first, Count, scales);
      walk<Count, kGroup / 2>(first, [&](Index j, bool tail, auto value) {
        P sum = value(0) * scales[0];
        THETAHAT_UNROLL
        for (int l = 1; l < Count; ++l) sum = multiply_add(value(l), scales[l], sum);
        if (tail) return void(tail_sum = tail_sum + sum);
        (P::load(out + j) + sum).store(out + j);
      });
    });
    multiply_add(tail_sum, mask, P::load(out + values.cols - kStep))
        .store(out + values.cols - kStep);
  }

 private:
  // The last register of a line steps back over the one before. This is 1 where it is new.
  P tail_mask() const {
    double mask[kStep];
    for (Index lane = 0; lane < kStep; ++lane)
      mask[lane] = lane >= round_up(values.cols, kStep) - values.cols;
    return P::load(mask);
  }

  template <class Visit>
  EIGEN_ALWAYS_INLINE void for_each_group(Visit visit) const {
    Index first = 0;
    for (; first + kGroup <= values.rows; first += kGroup) visit.template operator()<kGroup>(first);
    for (; first < values.rows; ++first) visit.template operator()<1>(first);
  }

  template <int Count, int FirstFetched, class Visit>
  EIGEN_ALWAYS_INLINE void walk(Index first, Visit visit) const {
    const T* lines[Count];
    P shifts[Count];
    for (int l = 0; l < Count; ++l)
      lines[l] = &values(first + l, 0), shifts[l] = ShiftPerLine ? shift[first + l] : 0;
    const auto step = [&, offsets = shift, distance = ahead](Index j, bool tail) {
      for (int l = FirstFetched; l < std::min<int>(Count, FirstFetched + kGroup / 2); ++l) {
        prefetch_far(reinterpret_cast<std::uintptr_t>(lines[l] + j) + distance);
      }
      visit(j, tail, [&](int l) {
        return load_as_double(lines[l] + j) - (ShiftPerLine ? shifts[l] : P::load(offsets + j));
      });
    };
    const Index end = values.cols - kStep;
    for (Index j = 0; j < end; j += kStep) step(j, false);
    step(end, true);
  }
};

}  // namespace thetahat
