// What the path driver asks of a loss.
#pragma once

#include <stdexcept>

#include "linear/path/penalty.h"
#include "linear/path/working_set.h"

namespace thetahat {

// A weighted mean loss of X θ. A loss that is given no working set covers all features.
class PathLoss {
 public:
  virtual ~PathLoss() = default;

  virtual Index outputs() const = 0;
  // The best intercepts of a model without features.
  virtual Vector null_intercepts() const = 0;
  // What is taken from the targets before fitting, to be added to the intercepts.
  virtual double target_offset() const { return 0; }

  // Moves `theta` to the optimum.
  virtual Report solve(const Penalty& penalty, Vector& theta) = 0;

  // The slopes at the last solution. Only a loss under an L1 penalty is asked for them.
  virtual Vector slopes() { throw std::logic_error("This loss gives no slopes."); }

  // Only a screened loss is asked for these. The last turns all rows' X θ into the R for which
  // Xᵀ R are the slopes, and returns the validation loss.
  virtual void restrict_to(const WorkingSet&) { throw std::logic_error("This loss has no rows."); }
  // Goes from a working set to all features. Only a loss whose paths have a limit is asked to.
  virtual void widen_to(const Design&) { throw std::logic_error("This loss needs a working set."); }
  virtual double to_residuals(MatrixView) const {
    throw std::logic_error("This loss has no rows.");
  }
};

}  // namespace thetahat
