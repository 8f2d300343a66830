#include "linear/uncertainty.h"

#include "core/errors.h"
#include "core/memory.h"
#include "core/product.h"
#include "data/passes.h"
#include "data/value_checks.h"

namespace thetahat {
namespace {

// A scan whose values are [constant, (x - centre) root].
void scan_whitened(const Design& x, const Vector& centre, const Matrix& root, double constant,
                   BlockVisitor visit) {
  require(centre.size() == x.cols() && root.rows() == x.cols(),
          "X and the fit differ in their features.");
  Matrix basis = zeros(x.cols(), 1 + root.cols());
  basis.rightCols(root.cols()) = root;
  Array offset = basis.transpose() * (x.shift() - centre);
  offset[0] = constant;
  scan(x, x.all_rows(), basis, [&](Index part, Indices rows, MatrixView whitened) {
    for (Index i = 0; i < rows.size(); ++i) whitened.row(i) += offset;
    visit(part, rows, whitened);
  });
}

}  // namespace

std::optional<CovarianceRoot> covariance_root(const Moments& moments, double alpha,
                                              RidgeOptions options) {
  const NormalEquations equations(moments, options);
  const GramSystem system = equations.system(alpha);
  CovarianceRoot result;
  Matrix root, null_vectors;
  if (const auto factor = system.fast_factor(alpha)) {
    root = factor->inverse_root();
    result.log_determinant = factor->log_determinant();
  } else if (system.extended) {
    const PreciseCholesky precise = system.precise_factor(alpha);
    root = precise.inverse_root().hi, null_vectors = precise.null_vectors().hi;
    for (Index k = 0; k < precise.rank(); ++k)
      result.log_determinant -= 2 * std::log(root(precise.order()[k], k));
  } else {
    return std::nullopt;
  }

  // A constant feature is free without a penalty, and has the penalty's variance with one.
  const Index features = moments.features, constants = features - system.size();
  result.root = zeros(features, root.cols() + (alpha > 0 ? constants : 0));
  result.null_vectors = zeros(null_vectors.rows() + (alpha > 0 ? 0 : constants), features);
  for (Index j = 0, used = 0; j < features; ++j) {
    if (used < system.size() && system.used[used] == j) {
      result.root.row(j).head(root.cols()) = root.row(used);
      if (null_vectors.rows())
        result.null_vectors.col(j).head(null_vectors.rows()) = null_vectors.col(used);
      ++used;
    } else if (alpha > 0) {
      result.root(j, root.cols() + j - used) = 1 / std::sqrt(alpha * equations.penalty()[j]);
      result.log_determinant += std::log(alpha * equations.penalty()[j]);
    } else {
      result.null_vectors(null_vectors.rows() + j - used, j) = 1;
    }
  }
  return result;
}

Vector whitened_norms(const Design& x, const Vector& centre, const Matrix& root) {
  Vector norms(x.rows());
  scan_whitened(*x.centred(nullptr), centre, root, 0,
                [&](Index, Indices rows, MatrixView whitened) {
                  for (Index i = 0; i < rows.size(); ++i)
                    norms[rows[i]] = whitened.row(i).square().sum();
                });
  if (!norms.allFinite()) require_finite(x);
  return norms;
}

Matrix robust_meat(const Dataset& data, const Vector& centre, const Matrix& root, double constant,
                   const double* residuals, double power) {
  const Design& x = data.x();
  const Index size = 1 + root.cols();
  std::vector<Matrix> sums(scan_parts(x, x.rows(), size), zeros(size, size));
  scan_whitened(x, centre, root, constant, [&](Index part, Indices rows, MatrixView whitened) {
    for (Index i = 0; i < rows.size(); ++i) {
      const double weight = data.weight(rows[i]),
                   unexplained = 1 - weight * whitened.row(i).square().sum();
      whitened.row(i) *=
          unexplained > 1e-10 ? weight * residuals[rows[i]] / std::pow(unexplained, power / 2) : 0;
    }
    multiply(sums[part], whitened.transposed(), whitened, Update::add, Triangle::upper);
  });
  for (std::size_t part = 1; part < sums.size(); ++part) sums[0] += sums[part];
  symmetrize(sums[0]);
  return sums[0];
}

}  // namespace thetahat
