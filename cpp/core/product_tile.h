// The innermost loops of a matrix product: one tile of the result, held in registers.
#pragma once

#include <array>

#include "core/product.h"
#include "core/simd.h"

namespace thetahat {

// A tile shares the registers with one row of b's panel and one value of a.
constexpr int kPanelPacks = kRegisters == 32 ? 4 : 3;
constexpr int tile_rows(int packs) { return std::min(8, (kRegisters - packs - 1) / packs); }

// A product whose result is at most kPanelPacks wide. The rows of b are readable to a whole number
// of packs.
template <class T>
struct Panel {
  View<T> c;
  View<const T> a, b;
  Update update;
  Segments segments;
  Lookahead* ahead = nullptr;
};

// Rows `first` .. `first + Rows - 1` of the panel.
template <class T, int Rows, int Packs, bool Fetching>
void multiply_tile(const Panel<T>& panel, Index first) {
  constexpr int lanes = kLanes<T>;
  const Index a_row = panel.a.row_stride, a_col = panel.a.col_stride, b_row = panel.b.row_stride;
  const Index c_row = panel.c.row_stride, width = panel.c.cols, depth = panel.a.cols;
  T* out = panel.c.data + first * c_row;
  Lookahead::Stretch fetch{};
  if constexpr (Fetching) fetch = panel.ahead->take(depth, Rows * Packs);

  Pack<T> sums[Rows][Packs];
  THETAHAT_UNROLL
  for (int i = 0; i < Rows; ++i) {
    THETAHAT_UNROLL
    for (int j = 0; j < Packs; ++j) sums[i][j] = T(0);
  }
  for (Index segment = 0; segment < panel.segments.count; ++segment) {
    const T* left = panel.a.data + first * a_row + segment * panel.segments.a_step;
    const T* right = panel.b.data + segment * panel.segments.b_step;
    for (Index k = depth; k > 0; --k, left += a_col, right += b_row) {
      if constexpr (Fetching) prefetch_far(fetch.start), fetch.start += fetch.step;
      Pack<T> row[Packs];
      THETAHAT_UNROLL
      for (int j = 0; j < Packs; ++j) row[j] = Pack<T>::load(right + j * lanes);
      THETAHAT_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const Pack<T> factor = left[i * a_row];
        THETAHAT_UNROLL
        for (int j = 0; j < Packs; ++j) sums[i][j] = multiply_add(factor, row[j], sums[i][j]);
      }
    }
  }

  const bool ragged = width < Packs * lanes, assign = panel.update == Update::assign;
  const T sign = panel.update == Update::subtract ? -1 : 1;
  alignas(64) T tails[Rows][lanes];
  THETAHAT_UNROLL
  for (int i = 0; i < Rows; ++i) {
    THETAHAT_UNROLL
    for (int j = 0; j < Packs; ++j) {
      T* to = out + i * c_row + j * lanes;
      if (j == Packs - 1 && ragged) {
        sums[i][j].store(tails[i]);
      } else {
        (assign ? sums[i][j] : multiply_add(sign, sums[i][j], Pack<T>::load(to))).store(to);
      }
    }
  }
  if (!ragged) return;
  for (Index j = (Packs - 1) * lanes, lane = 0; j < width; ++j, ++lane) {
    for (int i = 0; i < Rows; ++i) {
      T& to = out[i * c_row + j];
      to = assign ? tails[i][lane] : to + sign * tails[i][lane];
    }
  }
}

template <class T, int Packs = kPanelPacks>
void multiply_panel(const Panel<T>& panel) {
  if constexpr (Packs > 1) {
    if (panel.c.cols <= (Packs - 1) * kLanes<T>) return multiply_panel<T, Packs - 1>(panel);
  }
  constexpr int kTallest = tile_rows(Packs);
  // The second of each pair fetches ahead, which the shortest tiles have no time for.
  static constexpr auto kTiles = []<int... Less>(std::integer_sequence<int, Less...>) {
    return std::array{
        std::array{&multiply_tile<T, Less + 1, Packs, false>,
                   &multiply_tile<T, Less + 1, Packs,
                                  (Less >= (Packs == kPanelPacks ? 1 : kTallest - 1))>}...};
  }(std::make_integer_sequence<int, kTallest>());

  // Tiles of nearly equal height keep the multipliers busier than full ones and a short one.
  const Index rows = panel.c.rows, tiles = ceil_div(rows, kTallest),
              missing = tiles * kTallest - rows;
  for (Index tile = 0, first = 0; tile < tiles; ++tile) {
    const Index height =
        missing <= tiles ? kTallest - (tile >= tiles - missing) : (rows - first) / (tiles - tile);
    kTiles[height - 1][panel.ahead && !panel.ahead->finished() && panel.a.cols > 0](panel, first);
    first += height;
  }
}

}  // namespace thetahat
