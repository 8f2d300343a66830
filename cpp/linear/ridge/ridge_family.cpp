#include "linear/ridge/ridge_family.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "core/product.h"
#include "core/simd.h"
#include "core/tridiagonal.h"

namespace thetahat {

std::optional<RidgeFamily> RidgeFamily::of(const GramSystem& system, const Vector& alphas) {
  // Nearer the small end, where the whitening's own error bound matters most.
  const double middle = alphas.minCoeff() * std::cbrt(alphas.maxCoeff() / alphas.minCoeff());
  std::optional<Matrix> root = system.inverse_root(middle);
  if (!root) return std::nullopt;
  const Index size = root->cols();
  Matrix penalty = zeros(size, size);
  {
    const Matrix scaled = (middle * system.penalty).sqrt().matrix().asDiagonal() * *root;
    parallel_multiply(penalty, scaled.transpose(), scaled, Update::add, Triangle::upper);
  }
  RidgeFamily family;
  family.basis_ = std::move(*root);
  const Tridiagonal reduced = tridiagonalize(std::move(penalty), family.basis_);

  Array change = Array::Zero(padded<double>(alphas.size()));
  change.head(alphas.size()) = alphas.array() / middle - 1;
  family.multipliers_.resize(size, change.size());
  family.inverse_pivots_.resize(size, change.size());
  Array inverse_pivot = Array::Zero(change.size());
  for (Index j = 0; j < size; ++j) {
    const Array above = change * reduced.above[j], multiplier = above * inverse_pivot;
    inverse_pivot = 1 / (1 + change * reduced.diagonal[j] - above * multiplier);
    family.multipliers_.row(j) = -multiplier;
    family.inverse_pivots_.row(j) = inverse_pivot;
  }
  return family;
}

Matrix RidgeFamily::solve(const Vector& projected) const {
  const Index size = projected.size();
  Matrix result = projected.replicate(1, width());
  for (Index j = 1; j < size; ++j)
    result.row(j) += multipliers_.row(j).cwiseProduct(result.row(j - 1));
  result.array() *= inverse_pivots_.array();
  for (Index j = size - 1; j > 0; --j)
    result.row(j - 1) += multipliers_.row(j).cwiseProduct(result.row(j));
  return result;
}

void RidgeFamily::quadratic_forms(ConstView projected, MatrixView out) const {
  using P = Pack<double>;
  constexpr int kRows = kRegisters / 4;  // Independent recurrences, to hide their latency.
  for (Index first = 0; first < projected.rows; first += kRows) {
    const auto row = [&](int i) { return std::min(first + i, projected.rows - 1); };
    const double* values[kRows];
    for (int i = 0; i < kRows; ++i) values[i] = projected.row(row(i)).data();
    for (Index k = 0; k < width(); k += kLanes<double>) {
      P solved[kRows], sums[kRows];
      THETAHAT_UNROLL
      for (int i = 0; i < kRows; ++i) solved[i] = sums[i] = 0.0;
      for (Index j = 0; j < projected.cols; ++j) {
        const P multiplier = P::load(&multipliers_(j, k)), scale = P::load(&inverse_pivots_(j, k));
        THETAHAT_UNROLL
        for (int i = 0; i < kRows; ++i) {
          solved[i] = multiply_add(multiplier, solved[i], P(values[i][j]));
          sums[i] = multiply_add(solved[i] * solved[i], scale, sums[i]);
        }
      }
      THETAHAT_UNROLL
      for (int i = 0; i < kRows; ++i) sums[i].store(&out(row(i), k));
    }
  }
}

}  // namespace thetahat
