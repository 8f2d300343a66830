// Eigen aliases and the views that kernels pass to each other. Matrices are row-major, as in NumPy.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace thetahat {

using Index = std::int64_t;

template <class T>
using MatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using VectorOf = Eigen::Matrix<T, Eigen::Dynamic, 1>;
template <class T>
using ArrayOf = Eigen::Array<T, Eigen::Dynamic, 1>;
using Matrix = MatrixOf<double>;
using Vector = VectorOf<double>;
using Array = ArrayOf<double>;
using IndexList = std::vector<Index>;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr Index ceil_div(Index value, Index step) { return (value + step - 1) / step; }
constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }
constexpr double square(double value) { return value * value; }

// A run of consecutive positions, or a borrowed list of any positions.
class Indices {
 public:
  Indices(Index first, Index count) : first_(first), count_(count) {}
  Indices(std::span<const Index> list) : list_(list.data()), count_(std::ssize(list)) {}
  Indices(const IndexList& list) : Indices(std::span<const Index>(list)) {}

  Index size() const { return count_; }
  bool consecutive() const { return list_ == nullptr; }
  Index operator[](Index i) const { return list_ ? list_[first_ + i] : first_ + i; }

  // Up to `count` positions, from the `first` on.
  Indices slice(Index first, Index count) const {
    Indices result = *this;
    result.first_ += first;
    result.count_ = std::clamp<Index>(count_ - first, 0, count);
    return result;
  }

 private:
  const Index* list_ = nullptr;
  Index first_ = 0;
  Index count_;
};

// A borrowed matrix with any strides. One plain type keeps the kernels out of the headers.
template <class T>
struct View {
  T* data = nullptr;
  Index rows = 0, cols = 0, row_stride = 0, col_stride = 1;

  View() = default;
  View(T* data, Index rows, Index cols, Index row_stride, Index col_stride = 1)
      : data(data), rows(rows), cols(cols), row_stride(row_stride), col_stride(col_stride) {}
  View(T* data, Index rows, Index cols) : View(data, rows, cols, cols) {}
  template <class U>
    requires std::is_same_v<const U, T>
  View(const View<U>& v) : View(v.data, v.rows, v.cols, v.row_stride, v.col_stride) {}
  template <class Dense>
    requires requires(Dense m) { m.rowStride(); }
  View(Dense&& m) : View(m.data(), m.rows(), m.cols(), m.rowStride(), m.colStride()) {}

  T& operator()(Index i, Index j) const { return data[i * row_stride + j * col_stride]; }
  View transposed() const { return {data, cols, rows, col_stride, row_stride}; }
  View block(Index i, Index j, Index height, Index width) const {
    return {data + i * row_stride + j * col_stride, height, width, row_stride, col_stride};
  }
  // The ranges are cut off at the edge.
  View row_range(Index i, Index count) const {
    return block(i, 0, std::min(count, rows - i), cols);
  }
  View col_range(Index j, Index count) const {
    return block(0, j, rows, std::min(count, cols - j));
  }

  // Row i as an Eigen array. Needs a column stride of 1.
  auto row(Index i) const {
    using Plain = ArrayOf<std::remove_const_t<T>>;
    using Mapped = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;
    return Eigen::Map<Mapped>(data + i * row_stride, cols);
  }
};

using MatrixView = View<double>;
using ConstView = View<const double>;

}  // namespace thetahat
