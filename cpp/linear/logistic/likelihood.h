// The passes that Newton's method needs of a smooth loss. Their results add up over sets of rows,
// so a cluster can supply them as well as memory can.
#pragma once

#include "data/dataset.h"

namespace thetahat {

struct Evaluation {
  double loss = 0;
  Vector slopes;
};

struct HessianRequest {
  Index rows;  // About how many rows to estimate it from.
  Precision precision;
  // A row far on the wrong side has a slope but next to no curvature, and would draw a step of
  // any length. Unless `exact`, it is given a little.
  bool exact = false;
};

// θ is (1 + features) x outputs, intercepts first.
class Likelihood {
 public:
  struct Shape {
    Index rows, features, outputs;
    bool intercept;
    double entries;  // The values that a pass reads.
    bool sparse;

    Index size() const { return (1 + features) * outputs; }
  };

  virtual ~Likelihood() = default;
  virtual Shape shape() const = 0;
  // If not, it has a finite optimum, and `hessian` is only an approximation.
  virtual bool is_log_loss() const { return true; }

  virtual Evaluation evaluate(const Vector& theta) = 0;
  // At the θ that was evaluated last. Symmetric, and zero for intercepts that are not fitted.
  virtual Matrix hessian(HessianRequest request) = 0;
};

}  // namespace thetahat
