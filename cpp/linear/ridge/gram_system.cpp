#include "linear/ridge/gram_system.h"

namespace thetahat {

Array GramSystem::factor_rounding(double alpha) const {
  const Array diagonal = gram->hi.diagonal()(used);
  return rounding.max(kEpsilon * (diagonal + alpha * penalty));
}

std::optional<Cholesky> GramSystem::fast_factor(double alpha, double tolerance) const {
  Cholesky factor;
  const MatrixView matrix = factor.extend(size());
  for (Index i = 0; i < size(); ++i) {
    const double* row = gram->hi.data() + used[i] * gram->cols();
    if (used.back() == size() - 1) {
      std::copy(row + i, row + size(), &matrix(i, i));
    } else {
      for (Index j = i; j < size(); ++j) matrix(i, j) = row[used[j]];
    }
    matrix(i, i) += alpha * penalty[i];
  }
  if (!factor.factor_extension(kEpsilon).empty()) return std::nullopt;

  // Scaling by each column's own error is what frees the bound of the columns' units.
  Array doubt = factor_rounding(alpha) / tolerance;
  if (alpha == 0) doubt += (16 + 4 * double(size())) * noise;
  if (!(factor.inverse_norm(doubt.sqrt()) <= 1)) return std::nullopt;
  return factor;
}

PreciseCholesky GramSystem::precise_factor(double alpha) const {
  PreciseMatrix matrix = gram->select_upper(used);
  for (Index j = 0; j < size(); ++j) matrix.add(j, j, Precise::product(alpha, penalty[j]));
  return {std::move(matrix), noise * double(alpha == 0), rounding};
}

std::optional<Matrix> GramSystem::inverse_root(double alpha) const {
  if (const auto factor = fast_factor(alpha)) return factor->inverse_root();
  if (!extended) return std::nullopt;
  return precise_factor(alpha).inverse_root().hi;
}

}  // namespace thetahat
