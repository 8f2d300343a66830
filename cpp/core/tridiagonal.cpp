#include "core/tridiagonal.h"

#include <cmath>

#include "core/parallel.h"
#include "core/product.h"
#include "core/simd.h"

namespace thetahat {
namespace {

// Reflections are gathered in panels, so that they reach the rest as matrix products.
constexpr Index kPanel = 32;

// Turns `row` into the v for which (I - v vᵀ) row lies on the first axis, and returns where.
double make_reflection(Eigen::Ref<Eigen::RowVectorXd> row) {
  const double norm = row.norm();
  if (norm < 1e-150) return row.setZero(), 0;
  const double image = -std::copysign(norm, row[0]);
  row[0] -= image;
  row /= std::sqrt(norm * std::abs(row[0]));
  return image;
}

// Returns symmetric * vector, reading each entry of the upper triangle once.
Vector symmetric_product(ConstView symmetric, const double* vector) {
  constexpr Index kStrip = 8;
  const Index size = symmetric.rows, parts = parts_for(square(double(size)));
  Matrix partial = Matrix::Zero(parts, size);
  parallel_for(parts, [&](Index part) {
    const MatrixView result(&partial(part, 0), size, 1);
    const ConstView v(vector, size, 1);
    for (Index first = part * kStrip; first < size; first += parts * kStrip) {
      const Index last = std::min(first + kStrip, size), height = last - first;
      for (Index i = first; i < last; ++i) {
        for (Index j = first; j < last; ++j) {
          result(i, 0) += symmetric(std::min(i, j), std::max(i, j)) * vector[j];
        }
      }
      const ConstView strip = symmetric.block(first, last, height, size - last);
      multiply(result.row_range(first, height), strip, v.row_range(last, size), Update::add);
      multiply(result.row_range(last, size), strip.transposed(), v.row_range(first, height),
               Update::add);
    }
  });
  return partial.colwise().sum();
}

// columns <- columns H₀ H₁ ..., where row k of `reflections` is the v of Hₖ.
void reflect(MatrixView columns, ConstView reflections) {
  // The product of the reflections is I - Vᵀ combined.
  const Matrix overlaps = product(reflections, reflections.transposed());
  Matrix combined(reflections.rows, reflections.cols);
  copy(combined, reflections);
  for (Index k = combined.rows() - 1; k >= 0; --k) {
    for (Index l = k + 1; l < combined.rows(); ++l)
      combined.row(k) -= overlaps(k, l) * combined.row(l);
  }
  parallel_multiply(columns, product(columns, reflections.transposed()), combined,
                    Update::subtract);
}

}  // namespace

Tridiagonal tridiagonalize(Matrix matrix, Matrix& basis) {
  const Index size = matrix.rows();
  Tridiagonal result{Vector(size), Vector::Zero(size)};
  for (Index first = 0; first < size; first += kPanel) {
    // Within a panel, the true matrix is the stored one minus Vᵀ W + Wᵀ V.
    const Index width = size - first, count = std::min(kPanel, width);
    const MatrixView stored = matrix.bottomRightCorner(width, width);
    Matrix v = Matrix::Zero(count, width), w = Matrix::Zero(count, width);
    const auto subtract_pending = [&](MatrixView out, Index done, Index from, ConstView in_v,
                                      ConstView in_w, Triangle triangle) {
      parallel_multiply(out, in_v, w.block(0, from, done, out.cols), Update::subtract, triangle);
      parallel_multiply(out, in_w, v.block(0, from, done, out.cols), Update::subtract, triangle);
    };
    for (Index k = 0; k < count; ++k) {
      check_interrupt();
      const Index rest = width - k - 1;
      const Eigen::RowVectorXd v_column = v.col(k).head(k), w_column = w.col(k).head(k);
      subtract_pending(stored.block(k, k, 1, rest + 1), k, k, v_column, w_column, Triangle::both);
      result.diagonal[first + k] = stored(k, k);
      if (rest == 0) break;

      auto reflection = v.row(k).tail(rest), update = w.row(k).tail(rest);
      copy(reflection, stored.block(k, k + 1, 1, rest));
      result.above[first + k + 1] = make_reflection(reflection);
      update = symmetric_product(stored.block(k + 1, k + 1, rest, rest), reflection.data());
      const Matrix along_v = product(reflection, ConstView(v.topRightCorner(k, rest)).transposed());
      const Matrix along_w = product(reflection, ConstView(w.topRightCorner(k, rest)).transposed());
      subtract_pending(update, k, k + 1, along_v, along_w, Triangle::both);
      update -= update.dot(reflection) / 2 * reflection;
    }
    const Index rest = width - count;
    subtract_pending(stored.block(count, count, rest, rest), count, count,
                     ConstView(v.rightCols(rest)).transposed(),
                     ConstView(w.rightCols(rest)).transposed(), Triangle::upper);
    reflect(basis.rightCols(width), v);
  }
  return result;
}

}  // namespace thetahat
