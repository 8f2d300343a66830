// Stochastic gradient descent for linear models, an epoch at a time.
#pragma once

#include "data/dataset.h"

namespace thetahat {

struct SgdOptions {
  bool logistic = false;  // Else half the squared error.
  double l1 = 0, l2 = 0;
  // Step t has the rate `rate / (1 + t / horizon)^power`, counting from 0.
  double rate = 0, horizon = 1, power = 0;
  double weight_scale = 1;  // One over the mean weight of a row.
  // Each feature's rate is multiplied by its gain, and the intercept's by its own.
  Array gains;
  double intercept_gain = 1;
  Array centres;         // Subtracted from dense features if not empty.
  bool guarded = false;  // Cut the rate for rows that would overshoot.
  bool shuffle = true;
  std::uint64_t seed = 0;
  double average_from = kInfinity;  // The step from which iterates are summed.
  Index average_every = 1;
};

// One output's model. Each vector has the intercept last.
struct SgdState {
  Eigen::Map<Array> coef, sum;
  // The L1 shrinkage that each coefficient has had, and at the end that was due (Tsuruoka et al.,
  // 2009).
  Eigen::Map<Array> shrinkage;
  double steps, summed;
};

// One pass over `rows`. The logistic target is whether y equals `label`. Returns the weighted sum
// of the losses met on the way, which is not finite if the steps diverged.
double sgd_epoch(const Dataset& data, Indices rows, double label, const SgdOptions& options,
                 SgdState& state);

}  // namespace thetahat
