#include "data/passes.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "core/product.h"
#include "core/simd.h"
#include "data/sparse_products.h"

namespace thetahat {
namespace {

constexpr Index kTileValues = 16 << 10;  // Well inside the second-level cache.
constexpr Index kSparseEntryCost = 4;

double pass_operations(const Design& x, Index rows, Index outputs) {
  const double entries = x.entries() * double(rows) / double(x.rows());
  return (entries * (x.sparse() ? kSparseEntryCost : 1) + double(rows)) * (1 + double(outputs) / 8);
}

Matrix sum_of(std::vector<Matrix>& parts) {
  for (std::size_t part = 1; part < parts.size(); ++part) parts[0] += parts[part];
  return std::move(parts[0]);
}

// Products need contiguous rows of a thin operand, which a transposed view doesn't have.
ConstView with_contiguous_rows(ConstView matrix, Matrix& storage) {
  if (matrix.cols == 1 ? matrix.row_stride == 1 : matrix.col_stride == 1) return matrix;
  storage = allocate(matrix.rows, matrix.cols);
  copy(storage, matrix);
  return storage;
}

void gather_all_lines(const SparseLines& lines, ConstView right, MatrixView out, double operations,
                      Entries entries = Entries::plain) {
  constexpr Index kLines = 256;
  const Index parts = parts_for(operations);
  parallel_for(parts, [&](Index part) {
    const Indices slice = balanced_part(lines, {0, out.rows}, part, parts);
    Matrix staged(std::min(kLines, slice.size()), out.cols);
    for (Index l = 0; l < slice.size(); l += kLines) {
      if (l % (16 * kLines) == kLines) check_interrupt();
      const Indices chosen = slice.slice(l, kLines);
      gather_lines(lines, chosen, right, staged, entries);
      copy(out.row_range(chosen[0], chosen.size()), staged.topRows(chosen.size()));
    }
  });
}

// Row k of `sums` gains column k of `left` times the lines, and so for `squares` and their squares.
void scatter_by_outputs(const SparseLines& lines, Indices chosen, ConstView left, MatrixView sums,
                        MatrixView squares) {
  constexpr Index kLines = 96;
  for (Index l = 0; l < chosen.size(); l += kLines) {
    if (l % (64 * kLines) == kLines) check_interrupt();
    const Indices block = chosen.slice(l, kLines);
    for (Index k = 0; k < left.cols; ++k) {
      const ConstView factors = left.block(block[0], k, block.size(), 1);
      scatter_lines(lines, block, factors, {&sums(k, 0), sums.cols, 1});
      if (k < squares.rows)
        scatter_lines(lines, block, factors, {&squares(k, 0), sums.cols, 1}, Entries::squared);
    }
  }
}

// Scans one part. If `reduced` is given, adds Xᵀ values to it after each visit.
void scan_part(const Design& x, const SparseLines* sparse, Indices rows, ConstView coefficients,
               Index part, BlockVisitor visit, Matrix* reduced) {
  const Index outputs = coefficients.cols, width = sparse ? 0 : padded<double>(x.cols());
  // Column storage needs tall blocks to be read in whole cache lines and pages.
  const Index fitting =
      (x.stored_by_columns() ? 2 * kTileValues : kTileValues / 2) / (1 + width + outputs);
  const Index fewest = x.stored_by_columns() || outputs > 1 || width <= 1024 ? 48 : 8;
  const Index height =
      std::min(rows.size(), std::clamp<Index>(fitting / 24 * 24, fewest, sparse ? 96 : 504));
  Matrix tile, values(height, outputs);
  for (Index first = 0; first < rows.size(); first += height) {
    if ((first + height) % 4096 < height || width > 256) check_interrupt();
    const Indices block = rows.slice(first, height);
    const MatrixView result = MatrixView(values).row_range(0, block.size());
    if (sparse) {
      gather_lines(*sparse, block, coefficients, result);
      visit(part, block, result);
      if (reduced) scatter_lines(*sparse, block, result, *reduced);
    } else if (outputs == 1 && x.multiplies_in_place(block, x.all_cols())) {
      values.setZero();
      x.add_product(block, x.all_cols(), false, coefficients.data, result.data, reduced);
      visit(part, block, result);
      if (reduced) x.add_product(block, x.all_cols(), true, result.data, reduced->data(), true);
    } else {
      if (tile.rows() == 0) tile = zeros(height, width);
      const MatrixView dense = MatrixView(tile).row_range(0, block.size());
      x.read(block, x.all_cols(), dense.col_range(0, x.cols()));
      const Indices next = rows.slice(first + height, height);
      const Index early = reduced ? next.size() / 2 : next.size();
      multiply(result, dense, coefficients, Update::assign, Triangle::both,
               x.memory_of(next.slice(0, early), x.all_cols()));
      visit(part, block, result);
      if (!reduced) continue;
      multiply(*reduced, dense.transposed(), result, Update::add, Triangle::both,
               x.memory_of(next.slice(early, height), x.all_cols()));
    }
  }
}

// The product of a vector with part of a design, in slices short enough to interrupt.
void add_product_in_place(const Design& x, Indices rows, Indices cols, bool transposed,
                          const double* vector, double* out) {
  const bool by_columns = x.stored_by_columns();
  const Indices lines = by_columns ? cols : rows, positions = by_columns ? rows : cols;
  const Index pieces = ceil_div(positions.size(), kTileValues),
              count = 4 * kTileValues / (positions.size() / pieces) * 4;
  for (Index piece = 0; piece < pieces; ++piece) {
    for (Index line = 0; line < lines.size(); line += count) {
      if (line > 0 || piece > 0) check_interrupt();
      const Indices some = lines.slice(line, count), at = part_of(positions, piece, pieces);
      const Indices i = by_columns ? at : some, j = by_columns ? some : at;
      x.add_product(i, j, transposed, vector + (transposed ? i : j)[0],
                    out + (transposed ? j : i)[0], false);
    }
  }
}

// Like for_each_tile, but `visit` also gets the memory of the tile that comes next.
template <class Visit>
void walk_tiles(const Design& x, Indices rows, Indices cols, Visit visit) {
  if (rows.size() == 0 || cols.size() == 0) return;
  // Tiles are long in the direction of storage, and follow each other in it.
  const bool by_columns = x.stored_by_columns();
  const Indices lines = by_columns ? cols : rows, positions = by_columns ? rows : cols;
  const Index length = std::min<Index>(positions.size(), 512);
  const Index count = std::min(lines.size(), kTileValues / round_up(length, 32) / 8 * 8);
  const Index height = by_columns ? length : count, width = by_columns ? count : length;
  const Index across = ceil_div(positions.size(), length),
              tiles = across * ceil_div(lines.size(), count);
  const auto corner = [&](Index tile) {
    const Index line = tile / across * count, position = tile % across * length;
    return by_columns ? std::pair(position, line) : std::pair(line, position);
  };
  Matrix buffer(height, width >= 64 ? round_up(width, 16) + 8 : width);
  for (Index tile = 0; tile < tiles; ++tile) {
    if (tile % 16 == 15) check_interrupt();
    const auto [i, j] = corner(tile);
    const auto [next_i, next_j] = corner(tile + 1);
    const Indices tile_rows = rows.slice(i, height), tile_cols = cols.slice(j, width);
    const MatrixView values = buffer.topLeftCorner(tile_rows.size(), tile_cols.size());
    x.read(tile_rows, tile_cols, values);
    visit(i, j, values,
          tile + 1 < tiles ? x.memory_of(rows.slice(next_i, height), cols.slice(next_j, width))
                           : Lookahead());
  }
}

Matrix scan_all(const Design& x, Indices rows, ConstView coefficients, BlockVisitor visit,
                bool reduce) {
  const SparseLines* sparse = x.sparse_rows();
  // Zero rows match the zero columns that pad a tile, so that no product has a ragged edge.
  Matrix storage;
  if (!sparse)
    storage = zeros(padded<double>(x.cols()), coefficients.cols),
    copy(storage.topRows(x.cols()), coefficients);
  const ConstView extended = sparse ? with_contiguous_rows(coefficients, storage) : storage;
  const Index parts = scan_parts(x, rows.size(), coefficients.cols);
  std::vector<Matrix> reduced(parts);
  parallel_for(parts, [&](Index part) {
    if (reduce) reduced[part] = zeros(extended.rows, extended.cols);
    const Indices own =
        sparse ? balanced_part(*sparse, rows, part, parts) : part_of(rows, part, parts);
    scan_part(x, sparse, own, extended, part, visit, reduce ? &reduced[part] : nullptr);
  });
  Matrix total = sum_of(reduced);
  if (reduce) total.conservativeResize(x.cols(), Eigen::NoChange);
  return total;
}

}  // namespace

void for_each_tile(const Design& x, Indices rows, Indices cols,
                   FunctionRef<void(Index, Index, MatrixView)> visit) {
  walk_tiles(x, rows, cols,
             [&](Index i, Index j, MatrixView tile, Lookahead) { visit(i, j, tile); });
}

void times(const Design& x, ConstView coefficients, MatrixView out) {
  Matrix storage;
  const ConstView right = with_contiguous_rows(coefficients, storage);
  const double operations = pass_operations(x, x.rows(), out.cols);
  if (x.sparse() && !x.stored_by_columns()) {
    return gather_all_lines(*x.sparse_rows(), right, out, operations);
  }
  if (x.sparse()) {
    for (Index i = 0; i < out.rows; ++i) out.row(i).setZero();
    return scatter_lines(*x.sparse_columns(), x.all_cols(), right, out);
  }
  parallel_slices(x.rows(), operations, [&](Indices rows) {
    if (out.cols == 1 && out.row_stride == 1 && x.multiplies_in_place(rows, x.all_cols())) {
      std::fill_n(&out(rows[0], 0), rows.size(), 0);
      return add_product_in_place(x, rows, x.all_cols(), false, right.data, out.data);
    }
    walk_tiles(x, rows, x.all_cols(), [&](Index i, Index j, MatrixView tile, Lookahead next) {
      multiply(out.row_range(rows[i], tile.rows), tile, right.row_range(j, tile.cols),
               j == 0 ? Update::assign : Update::add, Triangle::both, next);
    });
  });
}

Matrix combine_rows(const Design& x, ConstView left, Matrix* squares) {
  Matrix storage;
  left = with_contiguous_rows(left, storage);
  const double operations = pass_operations(x, x.rows(), left.cols);
  const Index squared = squares ? squares->rows() : 0;
  if (x.sparse() && x.columns_at_hand()) {
    Matrix result = allocate(left.cols, x.cols());
    gather_all_lines(*x.sparse_columns(), left, result.transpose(), operations);
    if (!squares) return result;
    *squares = allocate(squared, x.cols());
    gather_all_lines(*x.sparse_columns(), left.col_range(0, squared), squares->transpose(),
                     operations, Entries::squared);
    return result;
  }

  // Wide designs are cut by columns into one result, and tall ones by rows into one each.
  const Index parts = parts_for(operations);
  const bool by_columns = !x.sparse() && x.cols() >= 512 * parts;
  std::vector<Matrix> sums(by_columns ? 1 : parts), square_sums(sums.size());
  for (Matrix& sum : sums) sum = zeros(left.cols, x.cols());
  for (Matrix& sum : square_sums) sum = zeros(squared, x.cols());
  parallel_for(parts, [&](Index part) {
    const Indices rows = by_columns ? x.all_rows() : part_of(x.all_rows(), part, parts);
    const Indices cols = by_columns ? part_of(x.all_cols(), part, parts, 8) : x.all_cols();
    const MatrixView sum = sums[by_columns ? 0 : part],
                     square_sum = square_sums[by_columns ? 0 : part];
    if (const SparseLines* lines = x.sparse_rows()) {
      scatter_by_outputs(*lines, balanced_part(*lines, x.all_rows(), part, parts), left, sum,
                         square_sum);
    } else if (left.cols == 1 && !squares && x.multiplies_in_place(rows, cols)) {
      add_product_in_place(x, rows, cols, true, left.data, sum.data);
    } else {
      walk_tiles(x, rows, cols, [&](Index i, Index j, MatrixView tile, Lookahead next) {
        const ConstView factors = left.row_range(rows[i], tile.rows).transposed();
        multiply(sum.col_range(cols[j], tile.cols), factors, tile, Update::add, Triangle::both,
                 next);
        if (!squares) return;
        for (Index k = 0; k < tile.rows; ++k) tile.row(k) *= tile.row(k);
        multiply(square_sum.col_range(cols[j], tile.cols), factors.row_range(0, squared), tile,
                 Update::add);
      });
    }
  });
  if (squares) *squares = sum_of(square_sums);
  return sum_of(sums);
}

Index scan_parts(const Design& x, Index rows, Index outputs) {
  // A scan reads each entry twice, and its visitor may well take an exponential per value.
  return parts_for(2 * pass_operations(x, rows, outputs) + 8 * double(rows) * double(outputs));
}

void scan(const Design& x, Indices rows, ConstView coefficients, BlockVisitor visit) {
  scan_all(x, rows, coefficients, visit, false);
}

Matrix scan_and_reduce(const Design& x, Indices rows, ConstView coefficients, BlockVisitor visit) {
  return scan_all(x, rows, coefficients, visit, true);
}

}  // namespace thetahat
