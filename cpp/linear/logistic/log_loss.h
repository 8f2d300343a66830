// The weighted mean log loss of rows in memory: one output for two classes, else a softmax.
#pragma once

#include "core/function_ref.h"
#include "linear/logistic/labels.h"
#include "linear/logistic/likelihood.h"
#include "linear/path/quadratic.h"

namespace thetahat {

class LogLoss final : public Likelihood {
 public:
  LogLoss(DesignPtr x, std::shared_ptr<const Labels> labels, bool intercept);

  Shape shape() const override;
  Evaluation evaluate(const Vector& theta) override;
  Matrix hessian(HessianRequest request) override;

  // These too are at the θ that was evaluated last.
  Vector hessian_times(const Vector& direction) const;
  // For each row and output, the weight of the row in that output's block of the Hessian.
  Matrix curvatures() const;
  std::unique_ptr<Quadratic> quadratic();

  // The same loss estimated from about `count` rows of dense data, rare classes favoured.
  LogLoss sampled(Index count) const;

  const Design& x() const { return *x_; }
  const Labels& labels() const { return *labels_; }
  // The indicator of the row's class minus its probability.
  const Matrix& errors() const { return errors_; }

 private:
  double probability(Index row, Index output) const;
  double curvature(Index row, Index output, bool exact = false) const;
  Vector reduce(const Vector& theta, FunctionRef<double(Indices, MatrixView)> to_residuals,
                double* total) const;

  DesignPtr x_;
  std::shared_ptr<const Labels> labels_;
  bool intercept_;
  Matrix errors_;
  bool uniform_ = false;  // Whether θ had only intercepts.
  std::shared_ptr<const Matrix> own_rows_;
  std::shared_ptr<Columns> columns_;
};

// The Gram matrix of [1 X] under `weights`.
Matrix weighted_gram(const Design& x, Indices rows, const double* weights, Precision precision);

}  // namespace thetahat
