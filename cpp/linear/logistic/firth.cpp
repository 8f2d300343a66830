#include "linear/logistic/firth.h"

#include <numeric>

#include "core/cholesky.h"
#include "core/memory.h"
#include "core/product.h"
#include "data/passes.h"

namespace thetahat {

Evaluation FirthLoss::evaluate(const Vector& theta) {
  const Design& x = base_.x();
  const Labels& labels = base_.labels();
  Evaluation result = base_.evaluate(theta);
  const bool first = information_.size() == 0;
  information_ = base_.hessian({x.rows(), Precision::standard, true});
  if (first) {
    independent_.resize(theta.size());
    std::iota(independent_.begin(), independent_.end(), 0);
  }
  Cholesky factor;
  copy(factor.extend(std::ssize(independent_)), Matrix(information_(independent_, independent_)));
  const IndexList left_out = factor.factor_extension(first ? 1e-12 : 1e-15);
  if (!first && !left_out.empty()) return {kInfinity, result.slopes};
  for (auto k = left_out.rbegin(); k != left_out.rend(); ++k)
    independent_.erase(independent_.begin() + *k);
  if (first) first_log_determinant_ = factor.log_determinant();
  result.loss += (first_log_determinant_ - factor.log_determinant()) / (2 * labels.total);

  // The determinant adds (1/2 - p) times its leverage to each row's residual.
  Matrix root = zeros(theta.size(), factor.size());
  const Matrix compact = factor.inverse_root();
  for (Index k = 0; k < compact.rows(); ++k) root.row(independent_[k]) = compact.row(k);
  Vector pulls(x.rows());
  scan(x, x.all_rows(), root.bottomRows(x.cols()), [&](Index, Indices rows, MatrixView whitened) {
    for (Index i = 0; i < rows.size(); ++i) {
      const double error = base_.errors()(rows[i], 0),
                   probability = labels.classes[rows[i]] - error;
      const double curvature = labels.weight(rows[i]) * std::abs(error) * (1 - std::abs(error));
      const double leverage =
          curvature / labels.total * (whitened.row(i) + ConstView(root).row(0)).square().sum();
      pulls[rows[i]] = leverage * (0.5 - probability) / labels.total;
    }
  });
  if (shape().intercept) result.slopes[0] += pulls.sum();
  result.slopes.tail(x.cols()) += combine_rows(x, pulls).row(0);
  return result;
}

}  // namespace thetahat
