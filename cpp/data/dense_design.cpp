#include "data/dense_design.h"

#include <cstdlib>

#include "data/line_products.h"

namespace thetahat {
namespace {

template <class T>
constexpr double kResolution = std::max<double>(std::numeric_limits<T>::epsilon(), kEpsilon);

template <class T>
class DenseDesign final : public Design {
 public:
  explicit DenseDesign(View<const T> values) : Design(values.rows, values.cols), values_(values) {
    shift_.setZero(values.cols);
  }

  void read(Indices rows, Indices cols, MatrixView out) const override {
    const View<const T> values = values_;
    const double* shift = shift_.data();
    if (stored_by_columns() && values.row_stride == 1 && out.col_stride == 1 &&
        std::min(out.rows, out.cols) >= kLanes<double>) {
      transpose_columns(rows, cols, out);
    } else if (stored_by_columns()) {
      read_lines(rows, out.transposed(), [=](Index l, Indices at, double* line) {
        read_line(&values(0, cols[l]), values.row_stride, at, shift[cols[l]], line);
      });
    } else {
      for (Index l = 0; !rows.consecutive() && l < std::min(kRowsAhead, rows.size()); ++l)
        fetch(&values(rows[l], cols[0]), cols.size());
      read_lines(cols, out, [=](Index l, Indices at, double* line) {
        if (!rows.consecutive() && l + kRowsAhead < rows.size())
          fetch(&values(rows[l + kRowsAhead], at[0]), at.size());
        read_line(&values(rows[l], 0), values.col_stride, at, shift, line);
      });
    }
  }

  Lookahead memory_of(Indices rows, Indices cols) const override {
    if (!cols.consecutive() || rows.size() == 0) return {};
    // The rows of a fold are often a run, although they come as a list.
    return rows[rows.size() - 1] - rows[0] == rows.size() - 1 ? Lookahead(block(rows, cols))
                                                              : Lookahead();
  }

  bool multiplies_in_place(Indices rows, Indices cols) const override {
    const bool by_columns = stored_by_columns();
    return rows.consecutive() && cols.consecutive() &&
           (by_columns ? values_.row_stride : values_.col_stride) == 1 &&
           (by_columns ? rows : cols).size() >= kLanes<double>;
  }

  void add_product(Indices rows, Indices cols, bool transposed, const double* vector, double* out,
                   bool streaming) const override {
    const Index ahead = streaming ? rows.size() * values_.row_stride * Index(sizeof(T)) : 0;
    if (stored_by_columns()) {
      const Lines<T, true> lines{block(rows, cols).transposed(), &shift_[cols[0]], ahead};
      transposed ? lines.add_dots(vector, out) : lines.add_combination(vector, out);
    } else {
      const Lines<T, false> lines{block(rows, cols), &shift_[cols[0]], ahead};
      transposed ? lines.add_combination(vector, out) : lines.add_dots(vector, out);
    }
  }

  bool stored_by_columns() const override {
    return cols() == 1 ||
           (rows() > 1 && std::abs(values_.row_stride) < std::abs(values_.col_stride));
  }
  Array resolution() const override { return Array::Constant(cols(), kResolution<T>); }

 private:
  // From columns to rows, a square at a time. A last square steps back over the one before.
  void transpose_columns(Indices rows, Indices cols, MatrixView out) const {
    constexpr Index lanes = kLanes<double>;
    for (Index column = 0; column < out.cols; column += lanes) {
      const Index j = std::min(column, out.cols - lanes);
      const T* lines[lanes];
      double shifts[lanes];
      for (Index l = 0; l < lanes; ++l)
        lines[l] = &values_(0, cols[j + l]), shifts[l] = shift_[cols[j + l]];
      for (Index row = 0; row < out.rows; row += lanes) {
        const Index i = std::min(row, out.rows - lanes), first = rows[i];
        bool is_run = true;
        for (Index k = 1; !rows.consecutive() && k < lanes; ++k) is_run &= rows[i + k] == first + k;
        if (!rows.consecutive() && i + 4 * lanes < out.rows) {
          for (Index l = 0; l < lanes; ++l) prefetch(lines[l] + rows[i + 4 * lanes]);
        }
        if (is_run) {
          transpose_square<double>(
              [&](int l) { return load_as_double(lines[l] + first) - shifts[l]; },
              [&](int k, Pack<double> pack) { pack.store(&out(i + k, j)); });
          continue;
        }
        for (Index k = i; k < i + lanes; ++k) {
          for (Index l = 0; l < lanes; ++l) out(k, j + l) = double(lines[l][rows[k]]) - shifts[l];
        }
      }
    }
  }

  View<const T> block(Indices rows, Indices cols) const {
    return values_.block(rows[0], cols[0], rows.size(), cols.size());
  }

  // The processor can't foresee where the next row of a selection starts.
  static constexpr Index kRowsAhead = 8;
  static void fetch(const T* start, Index count) {
    const Index bytes = std::min<Index>(count * sizeof(T), 4096);
    for (Index k = 0; k < bytes; k += 64) prefetch(reinterpret_cast<const char*>(start) + k);
  }

  std::shared_ptr<Design> clone() const override { return std::make_shared<DenseDesign>(*this); }

  View<const T> values_;
};

class FrameDesign final : public Design {
 public:
  FrameDesign(Index rows, std::vector<FrameColumn> columns)
      : Design(rows, std::ssize(columns)), columns_(std::move(columns)) {
    shift_.setZero(cols());
  }

  void read(Indices rows, Indices cols, MatrixView out) const override {
    read_lines(rows, out.transposed(), [&](Index l, Indices at, double* line) {
      const FrameColumn& column = columns_[cols[l]];
      const double shift = shift_[cols[l]];
      const auto read_column = [&]<class T>(const T* values) {
        if constexpr (std::is_floating_point_v<T>) {
          read_line(values, column.step, at, shift, line);
        } else {
          for (Index k = 0; k < at.size(); ++k) {
            line[k] = double(values[at[k] * column.step] == column.level) - shift;
          }
        }
      };
      std::visit(read_column, column.values);
    });
  }

  bool stored_by_columns() const override { return true; }

  Array resolution() const override {
    Array result(cols());
    for (Index j = 0; j < cols(); ++j) {
      const bool single = std::holds_alternative<const float*>(columns_[j].values);
      result[j] = single ? kResolution<float> : kEpsilon;
    }
    return result;
  }

 private:
  std::shared_ptr<Design> clone() const override { return std::make_shared<FrameDesign>(*this); }

  std::vector<FrameColumn> columns_;
};

}  // namespace

template <class T>
std::shared_ptr<Design> dense_design(View<const T> values) {
  return std::make_shared<DenseDesign<T>>(values);
}

template std::shared_ptr<Design> dense_design(View<const double>);
template std::shared_ptr<Design> dense_design(View<const float>);
template std::shared_ptr<Design> dense_design(View<const std::uint8_t>);

std::shared_ptr<Design> frame_design(Index rows, std::vector<FrameColumn> columns) {
  return std::make_shared<FrameDesign>(rows, std::move(columns));
}

}  // namespace thetahat
