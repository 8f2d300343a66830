#include "data/passes.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "core/product.h"
#include "core/simd.h"
#include "data/sparse_kernels.h"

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

// out[line] = lines[line] · right, for a run of lines.
template <bool Squared = false>
void gather_lines(const SparseLines& lines, Indices chosen, ConstView right, MatrixView out) {
  for (Index l = 0; l < chosen.size(); ++l)
    gather_line<Squared>(lines, chosen[l], right, &out(l, 0));
}

template <bool Squared = false>
void gather_all_lines(const SparseLines& lines, ConstView right, MatrixView out,
                      double operations) {
  constexpr Index kLines = 2048;
  parallel_slices(out.rows, operations, [&](Indices slice) {
    for (Index l = 0; l < slice.size(); l += kLines) {
      check_interrupt();
      gather_lines<Squared>(lines, slice.slice(l, kLines), right, out.row_range(slice[l], kLines));
    }
  });
}

// Scans one part. If `reduced` is given, adds Xᵀ values to it after each visit.
void scan_part(const Design& x, const SparseLines* sparse, Indices rows, ConstView coefficients,
               Index part, BlockVisitor visit, Matrix* reduced) {
  const Index outputs = coefficients.cols, width = sparse ? 0 : padded<double>(x.cols());
  // Column storage needs tall blocks to be read in whole cache lines and pages.
  const Index fewest = x.stored_by_columns() || outputs > 1 ? 64 : 8;
  const Index fitting =
      (x.stored_by_columns() ? 2 * kTileValues : kTileValues / 4) / (1 + width + outputs);
  const Index height = std::min(rows.size(), std::clamp<Index>(fitting / 8 * 8, fewest, 512));
  Matrix tile = zeros(height, width), values(height, outputs);
  for (Index first = 0; first < rows.size(); first += height) {
    if (first / height % 16 == 15 || width > 1024) check_interrupt();
    const Indices block = rows.slice(first, height);
    const MatrixView result = MatrixView(values).row_range(0, block.size());
    if (sparse) {
      gather_lines(*sparse, block, coefficients, result);
      visit(part, block, result);
      for (Index l = 0; reduced && l < block.size(); ++l) {
        scatter_line(*sparse, block[l], &result(l, 0), *reduced);
      }
    } else {
      const MatrixView dense = MatrixView(tile).row_range(0, block.size());
      x.read(block, x.all_cols(), dense.col_range(0, x.cols()));
      multiply(result, dense, coefficients);
      visit(part, block, result);
      if (reduced) multiply(*reduced, dense.transposed(), result, Update::add);
    }
  }
}

Matrix scan_all(const Design& x, Indices rows, ConstView coefficients, BlockVisitor visit,
                bool reduce) {
  const SparseLines* sparse = x.sparse_rows();
  // Zero rows match the zero columns that pad a tile, so that no product has a ragged edge.
  Matrix extended = zeros(sparse ? x.cols() : padded<double>(x.cols()), coefficients.cols);
  copy(extended.topRows(x.cols()), coefficients);
  const Index parts = scan_parts(x, rows.size(), coefficients.cols);
  std::vector<Matrix> reduced(parts);
  parallel_for(parts, [&](Index part) {
    if (reduce) reduced[part] = zeros(extended.rows(), extended.cols());
    scan_part(x, sparse, part_of(rows, part, parts), extended, part, visit,
              reduce ? &reduced[part] : nullptr);
  });
  Matrix total = sum_of(reduced);
  if (reduce) total.conservativeResize(x.cols(), Eigen::NoChange);
  return total;
}

}  // namespace

void for_each_tile(const Design& x, Indices rows, Indices cols,
                   FunctionRef<void(Index, Index, MatrixView)> visit) {
  if (rows.size() == 0 || cols.size() == 0) return;
  // Tiles are long in the direction of storage, and follow each other in it.
  const bool by_columns = x.stored_by_columns();
  const Indices lines = by_columns ? cols : rows, positions = by_columns ? rows : cols;
  const Index length = std::min<Index>(positions.size(), 512);
  const Index count = std::min(lines.size(), kTileValues / round_up(length, 32) / 8 * 8);
  const Index height = by_columns ? length : count, width = by_columns ? count : length;
  Matrix buffer(height, width >= 64 ? round_up(width, 16) + 8 : width);
  for (Index line = 0, tiles = 0; line < lines.size(); line += count) {
    for (Index position = 0; position < positions.size(); position += length) {
      if (++tiles % 16 == 0) check_interrupt();
      const Index i = by_columns ? position : line, j = by_columns ? line : position;
      const Indices tile_rows = rows.slice(i, height), tile_cols = cols.slice(j, width);
      const MatrixView tile = buffer.topLeftCorner(tile_rows.size(), tile_cols.size());
      x.read(tile_rows, tile_cols, tile);
      visit(i, j, tile);
    }
  }
}

void times(const Design& x, ConstView coefficients, MatrixView out) {
  Matrix storage;
  const ConstView right = with_contiguous_rows(coefficients, storage);
  const double operations = pass_operations(x, x.rows(), out.cols);
  if (x.sparse() && !x.stored_by_columns()) {
    return gather_all_lines(*x.sparse_rows(), right, out, operations);
  }
  if (x.sparse()) {
    const SparseLines& columns = *x.sparse_columns();
    for (Index i = 0; i < out.rows; ++i) out.row(i).setZero();
    for (Index j = 0; j < x.cols(); ++j) scatter_line(columns, j, &right(j, 0), out);
    return;
  }
  parallel_slices(x.rows(), operations, [&](Indices rows) {
    for_each_tile(x, rows, x.all_cols(), [&](Index i, Index j, MatrixView tile) {
      multiply(out.row_range(rows[i], tile.rows), tile, right.row_range(j, tile.cols),
               j == 0 ? Update::assign : Update::add);
    });
  });
}

Matrix transposed_times(const Design& x, ConstView right, Matrix* squares) {
  Matrix storage;
  right = with_contiguous_rows(right, storage);
  const double operations = pass_operations(x, x.rows(), right.cols);
  const Index squared = squares ? squares->cols() : 0;
  if (x.sparse() && x.columns_at_hand()) {
    const SparseLines& columns = *x.sparse_columns();
    Matrix result = allocate(x.cols(), right.cols);
    gather_all_lines(columns, right, result, operations);
    if (!squares) return result;
    *squares = allocate(x.cols(), squared);
    gather_all_lines<true>(columns, right.col_range(0, squared), *squares, operations);
    return result;
  }

  // Wide designs are cut by columns into one result, and tall ones by rows into one each.
  const Index parts = parts_for(operations);
  const bool by_columns = !x.sparse() && x.cols() >= 512 * parts;
  std::vector<Matrix> sums(by_columns ? 1 : parts), square_sums(sums.size());
  for (Matrix& sum : sums) sum = zeros(x.cols(), right.cols);
  for (Matrix& sum : square_sums) sum = zeros(x.cols(), squared);
  parallel_for(parts, [&](Index part) {
    const Indices rows = by_columns ? x.all_rows() : part_of(x.all_rows(), part, parts);
    const Indices cols = by_columns ? part_of(x.all_cols(), part, parts, 8) : x.all_cols();
    const Index own = by_columns ? 0 : part;
    if (const SparseLines* lines = x.sparse_rows()) {
      for (Index i = rows[0]; i < rows[0] + rows.size(); ++i) {
        scatter_line(*lines, i, &right(i, 0), sums[own]);
        if (squares) scatter_line<true>(*lines, i, &right(i, 0), square_sums[own]);
      }
      return;
    }
    for_each_tile(x, rows, cols, [&](Index i, Index j, MatrixView tile) {
      const ConstView factors = right.row_range(rows[i], tile.rows);
      multiply(sums[own].middleRows(cols[j], tile.cols), tile.transposed(), factors, Update::add);
      if (!squares) return;
      for (Index k = 0; k < tile.rows; ++k) tile.row(k) *= tile.row(k);
      multiply(square_sums[own].middleRows(cols[j], tile.cols), tile.transposed(),
               factors.col_range(0, squared), Update::add);
    });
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
