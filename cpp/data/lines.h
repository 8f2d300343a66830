// Reading stored rows or columns ("lines") into a tile. Shared by the dense kinds of design.
#pragma once

#include "core/product.h"
#include "core/simd.h"

namespace thetahat {

template <class T>
EIGEN_ALWAYS_INLINE Pack<double> load_as_double(const T* from) {
  if constexpr (std::is_same_v<T, double>) {
    return Pack<double>::load(from);
  } else {
    double converted[kLanes<double>];
    for (int lane = 0; lane < kLanes<double>; ++lane) converted[lane] = double(from[lane]);
    return Pack<double>::load(converted);
  }
}

// out[k] = line[at[k] * step] - shift, where `shift` is one number or has one for each position.
template <class T, class Shift>
EIGEN_ALWAYS_INLINE void read_line(const T* line, Index step, Indices at, Shift shift,
                                   double* out) {
  constexpr bool per_position = std::is_pointer_v<Shift>;
  constexpr Index lanes = kLanes<double>;
  const Index count = at.size();
  if (step == 1 && at.consecutive() && count >= lanes) {
    const Index first = at[0];
    const auto read_pack = [&](Index k) {
      if constexpr (per_position) {
        (load_as_double(line + first + k) - Pack<double>::load(shift + first + k)).store(out + k);
      } else {
        (load_as_double(line + first + k) - Pack<double>(shift)).store(out + k);
      }
    };
    for (Index k = 0; k < count - lanes; k += lanes) read_pack(k);
    read_pack(count - lanes);  // Overlaps the one before, which beats a scalar tail.
    return;
  }
  for (Index k = 0; k < count; ++k) {
    if constexpr (per_position) {
      out[k] = double(line[at[k] * step]) - shift[at[k]];
    } else {
      out[k] = double(line[at[k] * step]) - shift;
    }
  }
}

// Makes row l of `out` from fill(l, positions, values), whichever way `out` is laid out.
template <class Fill>
void read_lines(Indices positions, MatrixView out, Fill fill) {
  if (out.col_stride == 1) {
    for (Index l = 0; l < out.rows; ++l) fill(l, positions, &out(l, 0));
    return;
  }
  constexpr Index kLines = 8, kLength = 256, kStride = kLength + 8;
  alignas(64) double staged[kLines * kStride];
  for (Index line = 0; line < out.rows; line += kLines) {
    // A short last group steps back over the one before, as whole squares transpose much faster.
    const Index first = std::max<Index>(0, std::min(line, out.rows - kLines));
    for (Index k = 0; k < out.cols; k += kLength) {
      const MatrixView target = out.row_range(first, kLines).col_range(k, kLength);
      for (Index l = 0; l < target.rows; ++l) {
        fill(first + l, positions.slice(k, kLength), staged + l * kStride);
      }
      copy(target, ConstView(staged, target.rows, target.cols, kStride));
    }
  }
}

}  // namespace thetahat
