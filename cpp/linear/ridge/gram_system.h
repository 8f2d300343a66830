// The system (G + alpha diag(penalty)) x = b for a Gram matrix G, primal or dual.
//
// Forming G squares the condition number. So the double-precision factor is used only where an
// error bound allows it. Otherwise the solve is done in double-double, on a G formed in it too.
#pragma once

#include <optional>

#include "core/cholesky.h"
#include "core/precise_cholesky.h"

namespace thetahat {

// The relative error that a double-precision solve may leave.
constexpr double kSolveTolerance = 1e-10;

struct GramSystem {
  const PreciseMatrix* gram = nullptr;  // The upper triangle.
  IndexList used;                       // The rows and columns of it that take part.
  // One entry for each of those. `noise` counts only without a penalty. See PreciseCholesky.
  Array penalty, rounding, noise;
  bool extended = false;  // Whether G is worth solving in double-double.

  Index size() const { return std::ssize(used); }

  // What a double-precision factor at `alpha` is off by, in the sense of `rounding`.
  Array factor_rounding(double alpha) const;

  // Empty unless the system is surely of full rank and solved to `tolerance`.
  std::optional<Cholesky> fast_factor(double alpha, double tolerance = kSolveTolerance) const;
  PreciseCholesky precise_factor(double alpha) const;

  // T such that T Tᵀ inverts the system. Empty if that takes an extended G and there is none.
  std::optional<Matrix> inverse_root(double alpha) const;
};

}  // namespace thetahat
