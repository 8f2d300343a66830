#include "data/sparse_design.h"

#include <mutex>
#include <numeric>
#include <optional>

#include "core/errors.h"
#include "core/memory.h"
#include "core/parallel.h"

namespace thetahat {
namespace {

// Lines, and whichever of their arrays are not borrowed.
struct StoredLines : SparseLines {
  MatrixOf<std::int32_t> own_positions;
  Matrix own_values;

  Index count() const { return std::ssize(starts) - 1; }
  std::int32_t* allocate_positions() {
    own_positions = allocate<std::int32_t>(1, entries());
    return positions = own_positions.data(), own_positions.data();
  }
  double* allocate_values() {
    own_values = allocate(1, entries());
    return values = own_values.data(), own_values.data();
  }
};

// A counting sort. Each part takes some lines, and writes behind the parts before it.
StoredLines transpose(const StoredLines& lines, Index width) {
  const Index parts = lines.entries() > 4 * width ? parts_for(4 * double(lines.entries())) : 1;
  MatrixOf<Index> next = zeros<Index>(parts, width);
  const auto for_each_entry = [&](auto visit) {
    parallel_for(parts, [&](Index part) {
      const Indices own = part_of({0, lines.count()}, part, parts);
      for (Index line = own[0]; line < own[0] + own.size(); ++line) {
        if (line % 4096 == 0) check_interrupt();
        for (Index k = lines.starts[line]; k < lines.starts[line + 1]; ++k) {
          visit(next(part, lines.positions[k]), line, k);
        }
      }
    });
  };
  for_each_entry([](Index& count, Index, Index) { ++count; });

  StoredLines result;
  result.starts.assign(width + 1, 0);
  for (Index j = 0, total = 0; j < width; ++j) {
    for (Index part = 0; part < parts; ++part) total += std::exchange(next(part, j), total);
    result.starts[j + 1] = total;
  }
  std::int32_t* positions = result.allocate_positions();
  double* values = result.allocate_values();
  for_each_entry([&](Index& slot, Index line, Index k) {
    positions[slot] = std::int32_t(line);
    values[slot++] = lines.values[k];
  });
  return result;
}

// Sorts by transposing twice, then sums the duplicates, which have become neighbours.
StoredLines canonical(const StoredLines& lines, Index width) {
  StoredLines result = transpose(transpose(lines, width), lines.count());
  std::int32_t* positions = result.own_positions.data();
  double* values = result.own_values.data();
  for (Index line = 0, k = 0, kept = 0; line < result.count(); ++line) {
    for (const Index first = kept; k < result.starts[line + 1]; ++k) {
      if (kept > first && positions[kept - 1] == positions[k]) {
        values[kept - 1] += values[k];
      } else {
        positions[kept] = positions[k], values[kept++] = values[k];
      }
    }
    result.starts[line + 1] = kept;
  }
  return result;
}

// Checks the positions, and returns whether they rise within each line.
template <class Integer>
bool check_positions(const Integer* positions, const IndexList& starts, Index width) {
  const Index entries = starts.back();
  if (entries == 0) return true;
  Integer lowest = positions[0], highest = positions[0];
  Index falls = 0;
  for (Index k = 1; k < entries; ++k) {
    lowest = std::min(lowest, positions[k]);
    highest = std::max(highest, positions[k]);
    falls += positions[k] <= positions[k - 1];
  }
  require(lowest >= 0 && highest < width, "The sparse matrix is damaged: it holds the index ",
          lowest < 0 ? lowest : highest, ", outside 0 to ", width - 1, ". Build it again.");
  for (std::size_t line = 1; line + 1 < starts.size(); ++line) {
    const Index k = starts[line];
    if (k > 0 && k < starts[line + 1]) falls -= positions[k] <= positions[k - 1];
  }
  return falls == 0;
}

StoredLines adopt(const SparseArrays& arrays) {
  constexpr Index kLargest = std::numeric_limits<std::int32_t>::max();
  require(std::max(arrays.rows, arrays.cols) <= kLargest, "A sparse matrix may have at most ",
          kLargest, " rows and columns.");
  const Index count = arrays.by_rows ? arrays.rows : arrays.cols;
  const Index width = arrays.by_rows ? arrays.cols : arrays.rows;
  const auto size = [](const auto& array) { return Index(array.size()); };

  StoredLines lines;
  std::visit([&](auto from) { lines.starts.assign(from.begin(), from.end()); }, arrays.starts);
  require(
      lines.count() == count && lines.starts[0] == 0 &&
          std::is_sorted(lines.starts.begin(), lines.starts.end()) &&
          lines.entries() <= std::visit(size, arrays.positions) &&
          lines.entries() <= std::visit(size, arrays.values),
      "The sparse matrix is damaged: its indptr does not fit its shape and data. Build it again.");
  const bool rising =
      std::visit([&](auto from) { return check_positions(from.data(), lines.starts, width); },
                 arrays.positions);

  if (const auto* narrow = std::get_if<0>(&arrays.positions)) {
    lines.positions = narrow->data();
  } else {
    std::copy_n(std::get<1>(arrays.positions).data(), lines.entries(), lines.allocate_positions());
  }
  if (const auto* doubles = std::get_if<0>(&arrays.values)) {
    lines.values = doubles->data();
  } else {
    std::copy_n(std::get<1>(arrays.values).data(), lines.entries(), lines.allocate_values());
  }
  return rising ? std::move(lines) : canonical(lines, width);
}

class SparseDesign final : public Design {
 public:
  explicit SparseDesign(const SparseArrays& arrays)
      : Design(arrays.rows, arrays.cols),
        storage_(std::make_shared<Storage>(adopt(arrays))),
        by_rows_(arrays.by_rows),
        resolution_(arrays.values.index() == 0 ? kEpsilon : std::numeric_limits<float>::epsilon()) {
  }

  void read(Indices rows, Indices cols, MatrixView out) const override {
    // Searching a line for each of a list of positions is slow, so lists pick lines where they can.
    const bool use_rows =
        cols.consecutive() && (!rows.consecutive() || cols.size() == this->cols());
    use_rows ? scatter(*sparse_rows(), rows, cols, out)
             : scatter(*sparse_columns(), cols, rows, out.transposed());
  }

  bool stored_by_columns() const override { return !by_rows_; }
  Array resolution() const override { return Array::Constant(cols(), resolution_); }
  bool sparse() const override { return true; }
  const SparseLines* sparse_rows() const override { return lines(true); }
  const SparseLines* sparse_columns() const override { return lines(false); }
  bool columns_at_hand() const override {
    std::lock_guard lock(storage_->mutex);
    return !by_rows_ || storage_->transposed;
  }
  double entries() const override { return double(storage_->given.entries()); }

  // Only a column without zeros can have an offset much larger than its spread.
  DesignPtr centred_exactly() const override {
    const StoredLines& given = storage_->given;
    const IndexList full = full_columns();
    Vector shift = Vector::Zero(cols());
    const auto slot = [&](Index i, Index j) {
      if (!by_rows_) return given.starts[j] + i;
      const std::int32_t* row = given.positions + given.starts[i];
      return Index(std::lower_bound(row, row + given.length(i), j) - given.positions);
    };
    for (const Index j : full) {
      double lowest = kInfinity, highest = -kInfinity;
      for (Index i = 0; i < rows() && (i == 0 || shift[j] != 0); ++i) {
        const double value = given.values[slot(i, j)];
        lowest = std::min(lowest, value), highest = std::max(highest, value);
        shift[j] = std::isfinite(value) ? exact_shift(lowest, highest) : 0;
      }
    }
    if (shift.isZero(0)) return shared_from_this();

    StoredLines moved;
    moved.starts = given.starts, moved.positions = given.positions;
    double* values = moved.allocate_values();
    std::copy_n(given.values, given.entries(), values);
    for (const Index j : full) {
      for (Index i = 0; i < rows() && shift[j] != 0; ++i) values[slot(i, j)] -= shift[j];
    }
    const auto result = std::make_shared<SparseDesign>(*this);
    result->shift_ = std::move(shift);
    result->storage_ = std::make_shared<Storage>(std::move(moved));
    result->storage_->lender = storage_;
    return result;
  }

 private:
  struct Storage {
    explicit Storage(StoredLines lines) : given(std::move(lines)) {}
    StoredLines given;
    std::optional<StoredLines> transposed;
    std::mutex mutex;
    std::shared_ptr<Storage> lender;
  };

  const SparseLines* lines(bool by_rows) const {
    if (by_rows == by_rows_) return &storage_->given;
    std::lock_guard lock(storage_->mutex);
    if (!storage_->transposed) {
      storage_->transposed = transpose(storage_->given, by_rows_ ? cols() : rows());
    }
    return &*storage_->transposed;
  }

  IndexList full_columns() const {
    const StoredLines& given = storage_->given;
    IndexList full;
    if (!by_rows_) {
      for (Index j = 0; j < cols(); ++j) {
        if (given.length(j) == rows()) full.push_back(j);
      }
      return full;
    }
    full.assign(given.positions, given.positions + given.starts[1]);
    for (Index i = 1; i < rows() && !full.empty(); ++i) {
      const std::int32_t* row = given.positions + given.starts[i];
      std::erase_if(full,
                    [&](Index j) { return !std::binary_search(row, row + given.length(i), j); });
    }
    return full;
  }

  static void scatter(const SparseLines& lines, Indices chosen, Indices at, MatrixView out) {
    const MatrixView contiguous = out.col_stride == 1 ? out : out.transposed();
    for (Index i = 0; i < contiguous.rows; ++i) contiguous.row(i).setZero();
    for (Index l = 0; l < chosen.size(); ++l) {
      const std::int32_t* begin = lines.positions + lines.starts[chosen[l]];
      const std::int32_t* end = begin + lines.length(chosen[l]);
      if (at.consecutive()) {
        for (auto k = std::lower_bound(begin, end, at[0]); k < end && *k - at[0] < at.size(); ++k) {
          out(l, *k - at[0]) = lines.values[k - lines.positions];
        }
      } else {
        for (Index j = 0; j < at.size(); ++j) {
          const auto k = std::lower_bound(begin, end, at[j]);
          if (k < end && *k == at[j]) out(l, j) = lines.values[k - lines.positions];
        }
      }
    }
  }

  std::shared_ptr<Design> clone() const override { return std::make_shared<SparseDesign>(*this); }

  std::shared_ptr<Storage> storage_;
  bool by_rows_;
  double resolution_;
};

}  // namespace

std::shared_ptr<Design> sparse_design(const SparseArrays& arrays) {
  return std::make_shared<SparseDesign>(arrays);
}

}  // namespace thetahat
