#include "core/product.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "core/simd.h"

namespace thetahat {
namespace {

// A tile of c lives in registers, beside one row of b's panel and one value of a.
constexpr int kPanelPacks = kRegisters == 32 ? 4 : 3;
constexpr int tile_rows(int packs) { return std::min(8, (kRegisters - packs - 1) / packs); }

// A panel of b stays in the first-level cache, and a chunk of a in the second.
constexpr Index kPanelBytes = 32 << 10;
constexpr Index kChunkRows = 240;

template <class T>
void copy_any(View<T> to, View<const T> from) {
  if (to.col_stride != 1 && to.row_stride == 1) return copy_any(to.transposed(), from.transposed());
  if (to.col_stride == 1 && from.col_stride == 1) {
    for (Index i = 0; i < to.rows; ++i) to.row(i) = from.row(i);
    return;
  }
  constexpr Index lanes = kLanes<T>;
  const bool by_squares = to.col_stride == 1 && from.row_stride == 1;
  const Index rows = by_squares ? to.rows / lanes * lanes : 0, cols = to.cols / lanes * lanes;
  for (Index j = 0; j < cols; j += lanes) {
    for (Index i = 0; i < rows; i += lanes) {
      transpose_square<T>([&](int k) { return Pack<T>::load(&from(i, j + k)); },
                          [&](int k, Pack<T> pack) { pack.store(&to(i + k, j)); });
    }
  }
  for (Index i = 0; i < to.rows; ++i) {
    for (Index j = i < rows ? cols : 0; j < to.cols; ++j) to(i, j) = from(i, j);
  }
}

// Rows `first` .. `first + Rows - 1` of c. The rows of b are readable to a whole number of packs.
template <class T, int Rows, int Packs>
void multiply_tile(const View<T>& c, const View<const T>& a, const View<const T>& b, Index first,
                   Update update) {
  constexpr int lanes = kLanes<T>;
  const Index a_row = a.row_stride, a_col = a.col_stride, b_row = b.row_stride;
  const Index c_row = c.row_stride, width = c.cols;
  const T *left = a.data + first * a_row, *right = b.data;
  T* out = c.data + first * c_row;

  Pack<T> sums[Rows][Packs];
  THETAHAT_UNROLL
  for (int i = 0; i < Rows; ++i) {
    THETAHAT_UNROLL
    for (int j = 0; j < Packs; ++j) {
      sums[i][j] = T(0);
      prefetch(out + i * c_row + j * lanes);
    }
  }
  for (Index k = a.cols; k > 0; --k, left += a_col, right += b_row) {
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

  const bool ragged = width < Packs * lanes, assign = update == Update::assign;
  const T sign = update == Update::subtract ? -1 : 1;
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

// A product whose result is at most `Packs` packs wide.
template <class T, int Packs = kPanelPacks>
void multiply_panel(const View<T>& c, const View<const T>& a, const View<const T>& b,
                    Update update) {
  if constexpr (Packs > 1) {
    if (c.cols <= (Packs - 1) * kLanes<T>) return multiply_panel<T, Packs - 1>(c, a, b, update);
  }
  constexpr int rows = tile_rows(Packs);
  Index i = 0;
  // Two tiles of 4 rows keep the multipliers busier than one of 6 and one of 2.
  for (; i + rows <= c.rows && !(rows == 6 && c.rows - i == 8); i += rows) {
    multiply_tile<T, rows, Packs>(c, a, b, i, update);
  }
  for (; i + 4 <= c.rows; i += 4) multiply_tile<T, 4, Packs>(c, a, b, i, update);
  for (; i + 2 <= c.rows; i += 2) multiply_tile<T, 2, Packs>(c, a, b, i, update);
  if (i < c.rows) multiply_tile<T, 1, Packs>(c, a, b, i, update);
}

// The same for a panel whose first column meets the diagonal in row `diagonal`.
template <class T>
void multiply_upper_panel(View<T> c, View<const T> a, View<const T> b, Update update,
                          Index diagonal) {
  Index first = 0;
  for (Index j = 0; j < c.cols && first < c.rows; j += kLanes<T>) {
    const Index count = diagonal + j + kLanes<T> - first;
    if (count <= 0) continue;
    multiply_panel(c.row_range(first, count).col_range(j, c.cols), a.row_range(first, count),
                   b.col_range(j, c.cols), update);
    first += count;
  }
}

template <class T>
bool needs_packing(View<const T> panel, Index uses) {
  if (panel.col_stride != 1 || panel.cols % kLanes<T> != 0) return true;
  const Index stride_bytes = panel.row_stride * Index(sizeof(T));
  const bool splits_cache_lines =
      (reinterpret_cast<std::uintptr_t>(panel.data) | stride_bytes) % sizeof(Pack<T>) != 0;
  const bool crowds_the_cache = stride_bytes > 2048 || stride_bytes % 512 == 0;
  return uses >= 24 && (splits_cache_lines || crowds_the_cache);
}

template <class T>
void multiply_vector(View<T> c, View<const T> a, View<const T> b, Update update) {
  using ColumnMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  using Stride = Eigen::OuterStride<>;
  Eigen::Map<VectorOf<T>> result(c.data, c.rows);
  const Eigen::Map<const VectorOf<T>> vector(b.data, b.rows);
  const T sign = update == Update::subtract ? -1 : 1;
  if (update == Update::assign) result.setZero();
  if (a.col_stride == 1) {
    const Eigen::Map<const MatrixOf<T>, 0, Stride> matrix(a.data, a.rows, a.cols, a.row_stride);
    result.noalias() += sign * (matrix * vector);
  } else {
    const Eigen::Map<const ColumnMajor, 0, Stride> matrix(a.data, a.rows, a.cols, a.col_stride);
    result.noalias() += sign * (matrix * vector);
  }
}

template <class T>
bool is_vector_product(View<T> c, View<const T> a, View<const T> b) {
  return c.cols == 1 && (c.row_stride == 1 || c.rows == 1) && b.row_stride == 1 &&
         (a.col_stride == 1 || a.row_stride == 1);
}

template <class T>
void multiply_any(View<T> c, View<const T> a, View<const T> b, Update update, Triangle triangle) {
  if (c.rows == 0 || c.cols == 0) return;
  if constexpr (std::is_same_v<T, double>) {
    if (is_vector_product(c, a, b)) return multiply_vector(c, a, b, update);
    if (is_vector_product(c.transposed(), b.transposed(), a.transposed())) {
      return multiply_vector(c.transposed(), b.transposed(), a.transposed(), update);
    }
  }
  if (c.col_stride != 1 && c.cols > 1) {
    return multiply_any(c.transposed(), b.transposed(), a.transposed(), update, triangle);
  }
  constexpr Index width = kPanelPacks * kLanes<T>;
  constexpr Index max_depth = std::min<Index>(256, kPanelBytes / (width * sizeof(T)));
  const Index depth = a.cols <= max_depth
                          ? max_depth
                          : round_up(ceil_div(a.cols, ceil_div(a.cols, max_depth)), kLanes<T>);
  alignas(64) T buffer[max_depth * width];
  Index k = 0;
  do {
    for (Index i = 0; i < c.rows; i += kChunkRows) {
      const View<const T> chunk = a.row_range(i, kChunkRows).col_range(k, depth);
      for (Index j = triangle == Triangle::upper ? i / width * width : 0; j < c.cols; j += width) {
        View<const T> panel = b.row_range(k, depth).col_range(j, width);
        if (needs_packing(panel, chunk.rows)) {
          const View<T> packed(buffer, panel.rows, panel.cols, padded<T>(panel.cols));
          if (packed.cols < packed.row_stride)
            std::fill_n(buffer, packed.rows * packed.row_stride, 0);
          copy_any(packed, panel);
          panel = packed;
        }
        const View<T> result = c.block(i, j, chunk.rows, panel.cols);
        if (triangle == Triangle::upper) {
          multiply_upper_panel(result, chunk, panel, update, j - i);
        } else {
          multiply_panel(result, chunk, panel, update);
        }
      }
    }
    if (update == Update::assign) update = Update::add;
  } while ((k += depth) < a.cols);
}

}  // namespace

void multiply(View<double> c, View<const double> a, View<const double> b, Update update,
              Triangle triangle) {
  multiply_any(c, a, b, update, triangle);
}

void multiply(View<float> c, View<const float> a, View<const float> b, Update update,
              Triangle triangle) {
  multiply_any(c, a, b, update, triangle);
}

void parallel_multiply(MatrixView c, ConstView a, ConstView b, Update update, Triangle triangle) {
  // With a thin operand, time goes to reading the other one rather than to arithmetic.
  const double work = double(c.rows + 16) * double(c.cols + 16) * double(a.cols) / 16;
  const Index parts = parts_for(work);
  if (parts == 1 && work < 1e7) return multiply(c, a, b, update, triangle);
  // Enough tasks to balance a triangle, and each short enough to interrupt.
  const bool by_rows = c.rows >= c.cols;
  const Index length = by_rows ? c.rows : c.cols;
  const Index wanted = std::max(parts * (triangle == Triangle::upper ? 3 : 1), Index(work / 2e7));
  const Index step = round_up(ceil_div(length, wanted), 32);
  parallel_for(ceil_div(length, step), [&](Index task) {
    check_interrupt();
    const Index first = task * step;
    if (!by_rows) return multiply(c.col_range(first, step), a, b.col_range(first, step), update);
    const Index skipped = triangle == Triangle::upper ? first : 0;
    multiply(c.row_range(first, step).col_range(skipped, c.cols), a.row_range(first, step),
             b.col_range(skipped, c.cols), update, triangle);
  });
}

Matrix product(ConstView a, ConstView b) {
  Matrix result = allocate(a.rows, b.cols);
  parallel_multiply(result, a, b);
  return result;
}

void copy(View<double> to, View<const double> from) { copy_any(to, from); }
void copy(View<float> to, View<const float> from) { copy_any(to, from); }

void symmetrize(MatrixView matrix) {
  constexpr Index kStrip = 16;
  for (Index first = 0; first < matrix.rows; first += kStrip) {
    const Index count = std::min(kStrip, matrix.rows - first);
    copy(matrix.block(first, 0, count, first), matrix.block(0, first, first, count).transposed());
    for (Index i = first; i < first + count; ++i) {
      for (Index j = first; j < i; ++j) matrix(i, j) = matrix(j, i);
    }
  }
}

}  // namespace thetahat
