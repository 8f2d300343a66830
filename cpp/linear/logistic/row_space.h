// Wide data under an L2 penalty, reduced to as many columns as it has rows.
//
// The optimum lies in the span of the rows. With X diag(1 / l2) Xᵀ = UᵀU, the design Uᵀ under a
// plain L2 penalty gives the same predictions at the same cost, and coef = diag(1 / l2) Xᵀ U⁻¹ v.
#pragma once

#include "core/cholesky.h"
#include "data/design.h"

namespace thetahat {

class RowSpace {
 public:
  // `l2` is each feature's share of the penalty. Null if the rows are too near to dependent.
  static std::shared_ptr<const RowSpace> of(DesignPtr x, const Array& l2);

  const DesignPtr& reduced() const { return reduced_; }
  // From θ of the reduced design to θ of the whole, which have the same intercepts.
  Vector expand(const Vector& theta, Index outputs) const;

 private:
  DesignPtr x_, reduced_;
  Array inverse_l2_;
  Matrix columns_;
  Cholesky factor_;
};

}  // namespace thetahat
