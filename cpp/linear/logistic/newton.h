// Damped Newton's method for a likelihood plus a penalty.
//
// A Hessian costs many gradients, so it is kept for as long as it makes progress, from one
// penalty to the next too.
#pragma once

#include "linear/logistic/newton_step.h"

namespace thetahat {

class Newton {
 public:
  Newton(Likelihood& likelihood, double null_loss, Limits limits);

  // Moves `theta` to the optimum. With `loose`, only until the gap is that small.
  Report minimize(const Penalty& penalty, Vector& theta, double loose = 0);

  // At the last point evaluated, which is one negligible step short of the solution.
  const Vector& slopes() const { return current_.slopes; }
  bool started() const { return at_.size() > 0; }
  // Lets the next call go on from the last evaluation, if it starts from this form of the solution.
  void accept_equivalent(const Vector& theta) { returned_ = theta; }

 private:
  struct Proposal {
    Vector direction;
    double gain = 0;    // The fall in the objective that the model expects.
    double size = 0;    // The largest change of a coefficient, relative to its own scale.
    bool last = false;  // Whether taking it leaves nothing worth another evaluation.
  };
  struct Progress;

  void choose_step(const Penalty& penalty);
  void refresh(Effort effort);
  Proposal propose(const Penalty& penalty, double accuracy);
  double search_line(const Penalty& penalty, const Proposal& proposal);
  Proposal next_proposal(const Penalty& penalty, const Progress& progress, double allowed);
  double coefficient_tolerance() const;
  IndexList diverging_rows(const Penalty& penalty, const Vector& direction) const;

  Likelihood& likelihood_;
  Likelihood::Shape shape_;
  double null_loss_;
  Limits limits_;

  std::unique_ptr<NewtonStep> step_;
  bool smooth_ = true, forms_hessian_ = false;
  bool fresh_ = false;  // Whether the step's Hessian is that of `at_`.
  double rent_ = 0;     // Evaluations lost to an old Hessian.
  Array greatest_curvature_;

  double loss_at_refresh_ = 0;
  double boost_ = 1;  // The length to try first.

  Vector at_, returned_;

  Evaluation current_;
};

}  // namespace thetahat
