#include "data/gram.h"

#include <cmath>
#include <optional>

#include "core/memory.h"
#include "core/parallel.h"
#include "core/precise_product.h"
#include "core/product.h"

namespace thetahat {
namespace {

// Rounding grows with the length of a plain sum, so sums this long move into double-double.
constexpr Index kRowsPerRound = 1 << 16;
// Above this share of non-zeros, the dense kernel wins in spite of the zeros.
constexpr double kDenseEnough = 0.1;

// The rows of [x y 1].
struct Source {
  const Design& x;
  const Design* y;
  const double* weights;
  const SparseLines* sparse;

  Index size() const { return x.cols() + (y ? y->cols() : 0) + 1; }
  double weight(Index row) const { return weights ? weights[row] : 1; }

  // A wide block would only push the current one out of the cache.
  Lookahead memory_of(Indices rows, Index width) const {
    return width <= 320 ? x.memory_of(rows, x.all_cols()) : Lookahead();
  }

  // Calls visit(block, tile) for blocks of rows. Tiles are `width` wide, and may be overwritten.
  template <class Visit>
  void for_each_block(Indices rows, Index width, Index height, Visit visit) const {
    const Index first_dense = sparse ? x.cols() : 0;
    Matrix buffer = zeros(std::min(height, rows.size()), width % 64 == 0 ? width + 8 : width);
    for (Index first = 0; first < rows.size(); first += height) {
      if (width > 128 || first / height % 16 == 15) check_interrupt();
      const Indices block = rows.slice(first, height);
      const MatrixView tile = buffer.topLeftCorner(block.size(), width);
      if (!sparse) x.read(block, x.all_cols(), tile.col_range(0, x.cols()));
      if (y) y->read(block, y->all_cols(), tile.col_range(x.cols() - first_dense, y->cols()));
      for (Index i = 0, ones = size() - 1 - first_dense; i < tile.rows; ++i) tile(i, ones) = 1;
      visit(block, tile);
    }
  }
};

// Small tiles stay in the first-level cache. Large ones spread the cost of updating the result.
Index block_height(const Source& source, Index width) {
  if (source.x.stored_by_columns()) return width <= 32 ? 128 : 256;
  return width > 32 && width <= 64 ? 64 : 128;
}

Matrix dense_gram(const Source& source, Indices rows) {
  const Index width = padded<double>(source.size()), height = block_height(source, width);
  Matrix sum = zeros(width, width);
  Index next = 0;
  source.for_each_block(rows, width, height, [&](Indices block, MatrixView tile) {
    for (Index i = 0; source.weights && i < tile.rows; ++i) {
      tile.row(i) *= std::sqrt(source.weights[block[i]]);
    }
    multiply(sum, tile.transposed(), tile, Update::add, Triangle::upper,
             source.memory_of(rows.slice(next += height, height), width));
  });
  return sum;
}

// In float32, unless the products of some column would leave its range.
Matrix rough_gram(const Source& source, Indices rows) {
  constexpr Index kHeight = 256, kPiece = 16;
  const Index width = padded<float>(source.size());
  MatrixOf<float> sum = zeros<float>(width, width);
  MatrixOf<float> singles =
      allocate<float>(std::min(kHeight, rows.size()), round_up(width, 32) + 16);
  Array largest = Array::Zero(width);
  const Index piece = source.x.stored_by_columns() ? kHeight : kPiece;
  Index filled = 0;
  const auto flush = [&] {
    [[maybe_unused]] const FlushSubnormals flushing;
    const View<const float> tile = singles.topLeftCorner(std::exchange(filled, 0), width);
    multiply(sum, tile.transposed(), tile, Update::add, Triangle::upper);
  };
  source.for_each_block(rows, width, piece, [&](Indices block, MatrixView tile) {
    for (Index i = 0; i < tile.rows; ++i, ++filled) {
      const double root = std::sqrt(source.weight(block[i]));
      const double* __restrict from = &tile(i, 0);
      float* __restrict to = &singles(filled, 0);
      double* __restrict peaks = largest.data();
      for (Index j = 0; j < width; ++j) {
        const double value = root * from[j];
        to[j] = float(value);
        peaks[j] = std::abs(value) > peaks[j] ? std::abs(value) : peaks[j];
      }
    }
    if (filled == kHeight) flush();
  });
  flush();
  if (!(largest == 0 || (largest > 1e-12 && largest < 1e14)).all()) return dense_gram(source, rows);
  const Index size = padded<double>(source.size());
  Matrix result = allocate(size, size);
  result = sum.topLeftCorner(size, size).cast<double>();
  return result;
}

PreciseMatrix extended_gram(const Source& source, Indices rows) {
  constexpr Index kHeight = 128;
  const Index width = padded<double>(source.size());
  PreciseMatrix sum(width, width),
      weighted(source.weights ? std::min(kHeight, rows.size()) : 0, width);
  source.for_each_block(rows, width, kHeight, [&](Indices block, MatrixView tile) {
    if (!source.weights) return add_precise_products(sum, tile, tile);
    for (Index i = 0; i < tile.rows; ++i) {
      for (Index j = 0; j < width; ++j) {
        weighted.set(i, j, Precise::product(source.weights[block[i]], tile(i, j)));
      }
    }
    multiply(sum.lo, weighted.lo.topRows(tile.rows).transpose(), tile, Update::add,
             Triangle::upper);
    add_precise_products(sum, weighted.hi.topRows(tile.rows), tile);
  });
  return sum;
}

// Calls add(j, k, weight, a[j], a[k]) for each pair j <= k of non-zeros in each row a.
template <class Add>
void for_each_sparse_pair(const Source& source, Indices rows, Add add) {
  const SparseLines& lines = *source.sparse;
  const Index features = source.x.cols(), dense = source.size() - features;
  source.for_each_block(rows, dense, 64, [&](Indices block, MatrixView tail) {
    for (Index i = 0; i < block.size(); ++i) {
      const double weight = source.weight(block[i]);
      const Index end = lines.starts[block[i] + 1];
      for (Index a = lines.starts[block[i]]; a < end; ++a) {
        const Index j = lines.positions[a];
        const double value = lines.values[a];
        for (Index b = a; b < end; ++b) add(j, lines.positions[b], weight, value, lines.values[b]);
        for (Index k = 0; k < dense; ++k) add(j, features + k, weight, value, tail(i, k));
      }
      for (Index j = 0; j < dense; ++j) {
        for (Index k = j; k < dense; ++k)
          add(features + j, features + k, weight, tail(i, j), tail(i, k));
      }
    }
  });
}

Matrix sparse_gram(const Source& source, Indices rows) {
  Matrix sum = zeros(source.size(), source.size());
  for_each_sparse_pair(source, rows,
                       [view = MatrixView(sum)](Index j, Index k, double w, double a, double b) {
                         view.data[j * view.row_stride + k] += w * a * b;
                       });
  return sum;
}

PreciseMatrix extended_sparse_gram(const Source& source, Indices rows) {
  PreciseMatrix sum(source.size(), source.size());
  for_each_sparse_pair(source, rows, [&](Index j, Index k, double w, double a, double b) {
    sum.add(j, k, Precise::product(w, a) * b);
  });
  return sum;
}

// Adds a plain sum to the total. The first two become its halves, which saves allocating them.
void absorb(PreciseMatrix& total, Matrix sum) {
  if (total.hi.size() == 0) return void(total.hi = std::move(sum));
  const bool has_low_half = total.lo.size() > 0;
  if (!has_low_half) total.lo = std::move(sum);
  const Index size = total.rows();
  for (Index i = 0; i < size; ++i) {
    double* __restrict hi = &total.hi(i, 0);
    double* __restrict lo = &total.lo(i, 0);
    for (Index j = i; j < size; ++j) {
      const Precise value =
          has_low_half ? Precise(hi[j], lo[j]) + sum(i, j) : Precise::sum(hi[j], lo[j]);
      hi[j] = value.hi, lo[j] = value.lo;
    }
  }
}

}  // namespace

PreciseMatrix gram(const Design& x, const Design* y, Indices rows, const double* weights,
                   Precision precision) {
  const double density = x.entries() / (double(x.rows()) * double(x.cols()));
  const Source source{x, y, weights, density < kDenseEnough ? x.sparse_rows() : nullptr};
  const bool extended = precision == Precision::extended;
  const double size = double(source.size()), row_cost = source.sparse ? density * size : size / 4;
  const double operations = double(rows.size()) * (square(row_cost + 2) * (extended ? 4 : 1));
  // Each part has a whole result of its own to clear and to merge.
  const Index parts = operations > 4 * square(size) ? parts_for(operations) : 1;
  require_memory(8 * square(size) * double(parts * (extended ? 2 : 1) + 2), "The Gram matrix");

  PreciseMatrix total;
  std::vector<PreciseMatrix> sums(parts);
  const Index round = extended ? rows.size() : kRowsPerRound * parts;
  Index first = 0;
  do {
    parallel_for(parts, [&](Index part) {
      const Indices own = part_of(rows.slice(first, round), part, parts);
      if (extended) {
        sums[part] = source.sparse ? extended_sparse_gram(source, own) : extended_gram(source, own);
      } else if (source.sparse) {
        sums[part].hi = sparse_gram(source, own);
      } else {
        sums[part].hi =
            precision == Precision::rough ? rough_gram(source, own) : dense_gram(source, own);
      }
    });
    for (Index part = 0; part < parts; ++part) {
      if (!extended) {
        absorb(total, std::move(sums[part].hi));
      } else if (part == 0) {
        total = std::move(sums[0]);
      } else {
        total.add_upper(sums[part], source.size(), source.size());
      }
    }
  } while ((first += round) < rows.size());
  if (total.lo.size() == 0) total.lo = zeros(total.rows(), total.cols());
  return total;
}

}  // namespace thetahat
