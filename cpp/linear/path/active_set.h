// Minimises a quadratic plus an elastic-net penalty.
//
// Coordinate descent finds which variables are non-zero and their signs. With those fixed the
// problem is smooth, and one Newton step on the support solves it, however correlated the columns.
// That step uses a Cholesky factor where it pays, and conjugate gradients elsewhere.
#pragma once

#include "core/function_ref.h"
#include "linear/path/support_factor.h"

namespace thetahat {

class ActiveSetSolver {
 public:
  struct Status {
    const Vector& slopes;  // Those within rounding of optimal are made exactly so.
    double violation;      // The norm of the objective's slope, in equilibrated variables.
    double size;           // The norm of θ in the same variables.
    bool exact;            // Whether a factored step has just solved this support, and it is whole.
  };

  // `quadratic` must be at `theta`, and moves with it. `residual_norm` is what its slopes were
  // formed against, which sets their rounding. Returns the rounds taken until `done`, or until
  // giving up.
  Index minimize(Quadratic& quadratic, const Penalty& penalty, Vector& theta, double residual_norm,
                 Index max_rounds, FunctionRef<bool(const Status&)> done);

  SupportFactor& factor() { return factor_; }

 private:
  SupportFactor factor_;
  double rent_ = 0;  // Nanoseconds spent on doing without the factor since it was last used.
};

}  // namespace thetahat
