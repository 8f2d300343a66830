#include "linear/logistic/row_space.h"

#include "core/product.h"
#include "data/dense_design.h"
#include "data/gram.h"
#include "data/passes.h"

namespace thetahat {

std::shared_ptr<const RowSpace> RowSpace::of(DesignPtr x, const Array& l2) {
  constexpr double kLeastPivot = 1e-6;  // Leaves the reduced columns good to ten digits.
  const Index rows = x->rows();
  const auto space = std::make_shared<RowSpace>();
  space->inverse_l2_ = 1 / l2;
  const double* weights = (l2 == 1).all() ? nullptr : space->inverse_l2_.data();
  const Matrix products =
      gram(TransposedDesign(*x), nullptr, x->all_cols(), weights, Precision::standard).hi;
  copy(space->factor_.extend(rows), products.topLeftCorner(rows, rows));
  if (!space->factor_.factor_extension(kLeastPivot).empty()) return nullptr;
  space->columns_ = space->factor_.lower();
  space->reduced_ = dense_design(ConstView(space->columns_));
  space->x_ = std::move(x);
  return space;
}

Vector RowSpace::expand(const Vector& theta, Index outputs) const {
  Matrix multipliers = Eigen::Map<const Matrix>(theta.data() + outputs, x_->rows(), outputs);
  factor_.solve_backward(multipliers);
  Matrix coef = combine_rows(*x_, multipliers);
  coef.array().rowwise() *= inverse_l2_.transpose();
  Vector whole((1 + x_->cols()) * outputs);
  whole.head(outputs) = theta.head(outputs);
  copy({whole.data() + outputs, x_->cols(), outputs}, coef.transpose());
  return whole;
}

}  // namespace thetahat
