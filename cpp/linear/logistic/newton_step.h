// Ways to find Newton's direction, each with its own stand-in for the Hessian.
#pragma once

#include "linear/logistic/log_loss.h"
#include "linear/path/active_set.h"

namespace thetahat {

// What to spend on a Hessian: as before, a larger sample of the rows, or all rows in float64.
enum class Effort { same, more, thorough };

class NewtonStep {
 public:
  virtual ~NewtonStep() = default;

  // Takes the Hessian at the θ that was evaluated last.
  virtual void refresh(Effort effort) = 0;
  // What that costs, in evaluations. Zero if every direction needs it.
  virtual double refresh_cost(Effort) const { return 0; }
  // Whether the last refresh was as good as a thorough one.
  virtual bool trustworthy() const { return true; }

  // `accuracy` is the relative error that an inexact method may leave.
  virtual Vector direction(const Penalty& penalty, const Vector& theta, const Vector& slopes,
                           double accuracy) = 0;
  // Learns from a step and the fall in the loss's slopes over it.
  virtual void observe(const Vector& /*step*/, const Vector& /*fall*/) {}

  // The Hessian's diagonal at the last refresh.
  const Array& curvature() const { return curvature_; }
  // The evaluations' worth of work that directions have taken.
  double work() const { return work_; }

 protected:
  Array curvature_;
  double work_ = 0;
};

// Rough nanoseconds for the loss and its slopes.
double evaluation_time(const Likelihood::Shape& shape);

// The minimum of the quadratic model plus the penalty, as a step from `theta`.
Vector penalised_direction(ActiveSetSolver& solver, Quadratic& model, const Penalty& penalty,
                           const Vector& theta, double accuracy);

// Steps that form the Hessian: by Cholesky with BFGS corrections, or with an L1 term by active
// sets.
std::unique_ptr<NewtonStep> factored_step(Likelihood& likelihood);
std::unique_ptr<NewtonStep> proximal_step(Likelihood& likelihood);
// What forming and factoring the Hessian costs, in evaluations, from `rows` or the usual sample.
double hessian_cost(const Likelihood::Shape& shape, Index rows = 0);

// Steps that don't: by conjugate gradients, or with an L1 term by active sets on the columns.
std::unique_ptr<NewtonStep> iterative_step(LogLoss& loss);
std::unique_ptr<NewtonStep> column_step(LogLoss& loss);

}  // namespace thetahat
