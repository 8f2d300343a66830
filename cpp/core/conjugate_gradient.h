// Preconditioned conjugate gradients for a positive semi-definite system A x = b.
#pragma once

#include "core/matrix.h"
#include "core/parallel.h"

namespace thetahat {

struct ConjugateGradientState {
  Index iterations = 0;
  double residual = 0;  // rᵀ M⁻¹ r for the residual r and the preconditioner M.
  double decrease = 0;  // Twice the fall in xᵀAx / 2 - bᵀx so far.
  bool converged = false;
};

// Improves `x`, given `residual` = b - A x, until `done(state, residual)` or `max_iterations`.
// `apply(v)` gives A v, and `precondition(r)` gives M⁻¹ r.
template <class Apply, class Precondition, class Done>
ConjugateGradientState conjugate_gradient(Vector& x, Vector residual, Apply apply,
                                          Precondition precondition, Done done,
                                          Index max_iterations) {
  Vector direction = precondition(residual);
  ConjugateGradientState state{.residual = residual.dot(direction)};
  while (!(state.converged = done(state, residual)) && state.iterations < max_iterations) {
    check_interrupt();
    const Vector image = apply(direction);
    const double curvature = direction.dot(image);
    if (!(curvature > 0)) break;
    const double step = state.residual / curvature;
    x += step * direction;
    residual -= step * image;
    const Vector preconditioned = precondition(residual);
    const double previous = std::exchange(state.residual, residual.dot(preconditioned));
    direction = preconditioned + (state.residual / previous) * direction;
    state.decrease += step * previous;
    ++state.iterations;
  }
  return state;
}

}  // namespace thetahat
