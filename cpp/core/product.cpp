#include "core/product.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "core/product_tile.h"

namespace thetahat {
namespace {

// A panel of b stays in the first-level cache, and a chunk of a in the second.
constexpr Index kPanelBytes = 32 << 10;
constexpr Index kChunkRows = 240;
constexpr Index kFarBytes = 400 << 10;  // Too large to be left in the second-level cache.

template <class T>
void copy_any(View<T> to, View<const T> from) {
  constexpr Index lanes = kLanes<T>;
  if (to.row_stride == 1 && (to.col_stride != 1 || (to.cols == 1 && to.rows > 1))) {
    return copy_any(View<T>(to.data, to.cols, to.rows, to.col_stride), from.transposed());
  }
  if (to.col_stride == 1 && from.col_stride == 1 && to.cols >= lanes) {
    for (Index i = 0, last = to.cols - lanes; i < to.rows; ++i) {
      T* target = to.data + i * to.row_stride;
      const T* source = from.data + i * from.row_stride;
      for (Index j = 0; j < last; j += lanes) Pack<T>::load(source + j).store(target + j);
      Pack<T>::load(source + last).store(target + last);
    }
    return;
  }
  if (to.cols < lanes) {
    for (Index j = 0; j < to.cols; ++j) {
      for (Index i = 0; i < to.rows; ++i) to(i, j) = from(i, j);
    }
    return;
  }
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

// For a panel whose first column meets the diagonal in row `diagonal`.
template <class T>
void multiply_upper_panel(const Panel<T>& whole, Index diagonal) {
  Panel<T> part = whole;
  for (Index j = 0, first = 0; j < whole.c.cols && first < whole.c.rows; j += kLanes<T>) {
    const Index count = diagonal + j + kLanes<T> - first;
    if (count <= 0) continue;
    part.c = whole.c.row_range(first, count).col_range(j, whole.c.cols);
    part.a = whole.a.row_range(first, count), part.b = whole.b.col_range(j, whole.c.cols);
    multiply_panel(part);
    first += count;
  }
}

// Calls visit(first column, width) for panels of nearly equal width, as a narrow one is slow.
template <class T, class Visit>
void for_each_panel(Index first, Index last, Visit visit) {
  Index packs = ceil_div(last - first, kLanes<T>);
  for (Index panels = ceil_div(packs, kPanelPacks); panels > 0; --panels) {
    const Index own = packs >= kPanelPacks * panels ? kPanelPacks : packs / panels;
    visit(first, std::min(own * kLanes<T>, last - first));
    first += own * kLanes<T>, packs -= own;
  }
}

template <class T>
bool needs_packing(View<const T> panel, Index uses) {
  if (panel.col_stride != 1 || panel.cols % kLanes<T> != 0) return true;
  const Index stride_bytes = panel.row_stride * Index(sizeof(T));
  const bool splits_cache_lines =
      (reinterpret_cast<std::uintptr_t>(panel.data) | stride_bytes) % sizeof(Pack<T>) != 0;
  const bool crowds_the_cache = stride_bytes > 2048 || stride_bytes % 512 == 0;
  return (uses >= 24 && splits_cache_lines) || (uses >= 100 && crowds_the_cache);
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
void multiply_any(View<T> c, View<const T> a, View<const T> b, Update update, Triangle triangle,
                  Lookahead ahead) {
  if (c.rows == 0 || c.cols == 0) return;
  if constexpr (std::is_same_v<T, double>) {
    if (is_vector_product(c, a, b)) return multiply_vector(c, a, b, update);
    if (is_vector_product(c.transposed(), b.transposed(), a.transposed())) {
      return multiply_vector(c.transposed(), b.transposed(), a.transposed(), update);
    }
  }
  if (c.col_stride != 1 && c.cols > 1) {
    return multiply_any(c.transposed(), b.transposed(), a.transposed(), update, triangle, ahead);
  }
  if (c.cols == 1 && c.row_stride == 1 && c.rows >= kLanes<T> && a.row_stride == 1 &&
      a.col_stride != 1) {
    return multiply_any(View<T>(c.data, 1, c.rows), b.transposed(), a.transposed(), update,
                        triangle, ahead);
  }
  constexpr Index widest = kPanelPacks * kLanes<T>;
  constexpr Index max_depth = std::min<Index>(256, kPanelBytes / (widest * sizeof(T)));
  const Index depth = a.cols <= max_depth
                          ? max_depth
                          : round_up(ceil_div(a.cols, ceil_div(a.cols, max_depth)), kLanes<T>);
  const bool upper = triangle == Triangle::upper;
  const auto work = [&](Index steps) {
    return double(c.rows) * double(ceil_div(c.cols, kLanes<T>) * steps) / (upper ? 2 : 1);
  };
  // A large b that is used only briefly, as a net's weights are, is itself worth fetching ahead.
  const bool fetches_b =
      ahead.finished() && c.rows <= kChunkRows && b.rows * b.cols * Index(sizeof(T)) > kFarBytes;
  if (!ahead.finished()) ahead.pace(work(a.cols));

  alignas(64) T buffer[max_depth * widest];
  Index k = 0;
  do {
    if (fetches_b)
      ahead = Lookahead(b.row_range(std::min(k + depth, b.rows), depth)), ahead.pace(work(depth));
    for (Index i = 0; i < c.rows; i += kChunkRows) {
      const View<const T> chunk = a.row_range(i, kChunkRows).col_range(k, depth);
      for_each_panel<T>(upper ? i : 0, c.cols, [&](Index j, Index width) {
        Panel<T> panel{c.block(i, j, chunk.rows, width),
                       chunk,
                       b.row_range(k, depth).col_range(j, width),
                       update,
                       {},
                       &ahead};
        if (needs_packing(panel.b, chunk.rows)) {
          const View<T> packed(buffer, panel.b.rows, width, padded<T>(width));
          for (Index l = 0; width < packed.row_stride && l < packed.rows; ++l) {
            Pack<T>(T(0)).store(&packed(l, packed.row_stride - kLanes<T>));
          }
          copy_any(packed, panel.b);
          panel.b = packed;
        }
        upper ? multiply_upper_panel(panel, j - i) : multiply_panel(panel);
      });
    }
    if (update == Update::assign) update = Update::add;
  } while ((k += depth) < a.cols);
}

template <class T>
void add_segments(View<T> c, View<const T> a, View<const T> b, Segments segments) {
  for_each_panel<T>(0, c.cols, [&](Index j, Index width) {
    multiply_panel<T>({c.col_range(j, width), a, b.col_range(j, width), Update::add, segments});
  });
}

}  // namespace

void multiply(View<double> c, View<const double> a, View<const double> b, Update update,
              Triangle triangle, Lookahead ahead) {
  multiply_any(c, a, b, update, triangle, ahead);
}

void multiply(View<float> c, View<const float> a, View<const float> b, Update update,
              Triangle triangle, Lookahead ahead) {
  multiply_any(c, a, b, update, triangle, ahead);
}

void add_segment_products(View<double> c, View<const double> a, View<const double> b,
                          Segments segments) {
  add_segments(c, a, b, segments);
}

void add_segment_products(View<float> c, View<const float> a, View<const float> b,
                          Segments segments) {
  add_segments(c, a, b, segments);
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
