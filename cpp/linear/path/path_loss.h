// What the path driver asks of a loss.
#pragma once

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

  virtual void restrict_to(const WorkingSet& working_set) = 0;

  // Moves `theta` to the optimum.
  virtual Report solve(const Penalty& penalty, Vector& theta) = 0;
  // The slopes at the last solution.
  virtual Vector slopes() = 0;

  // Turns all rows' X θ into the R for which Xᵀ R are the slopes. Returns the validation loss.
  virtual double to_residuals(MatrixView predictions) const = 0;
};

}  // namespace thetahat
