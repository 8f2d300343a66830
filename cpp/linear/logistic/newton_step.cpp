#include "linear/logistic/newton_step.h"

namespace thetahat {

double evaluation_time(const Likelihood::Shape& shape) {
  const double outputs = double(shape.outputs), per_entry = shape.sparse ? 1.5 : 0.5;
  return 500 + shape.entries * per_entry * (1 + (outputs - 1) / 8) +
         4 * double(shape.rows) * outputs;
}

Vector penalised_direction(ActiveSetSolver& solver, Quadratic& model, const Penalty& penalty,
                           const Vector& theta, double accuracy) {
  Vector target = theta;
  // A variable that no row bears on any more answers to the penalty alone.
  for (Index j = 0; j < theta.size(); ++j) {
    if (model.curvature()[j] == 0 && penalty.l1[j] > 0) target[j] = 0;
  }
  double first = -1;
  solver.minimize(model, penalty, target, 1, 200, [&](const ActiveSetSolver::Status& status) {
    if (first < 0) first = status.violation;
    return status.exact || status.violation <= accuracy * first;
  });
  return target - theta;
}

}  // namespace thetahat
