// Firth's (1993) bias-reduced likelihood for two classes: the log loss less half the log
// determinant of the Fisher information. Its optimum is finite even under separation.
#pragma once

#include "linear/logistic/log_loss.h"

namespace thetahat {

class FirthLoss final : public Likelihood {
 public:
  explicit FirthLoss(LogLoss& base) : base_(base) {}

  Shape shape() const override { return base_.shape(); }
  bool is_log_loss() const override { return false; }
  Evaluation evaluate(const Vector& theta) override;
  // The information, which leaves out the small curvature of the determinant.
  Matrix hessian(HessianRequest) override { return information_; }

 private:
  LogLoss& base_;
  Matrix information_;
  // Fixed at the first evaluation, so that all determinants are of the same columns and units.
  IndexList independent_;
  double first_log_determinant_ = 0;
};

}  // namespace thetahat
