// Least squares and ridge on data in memory: picks the method by shape, and the precision by need.
#pragma once

#include "linear/ridge/normal_equations.h"

namespace thetahat {

struct RidgeSettings {
  bool standardize = false;
  // These two concern only the iterative solve.
  double tolerance = 1e-6;
  Index max_iterations = 20000;
};

struct RidgeFits : LinearFits {
  Index rank = -1;  // At the last alpha; -1 if the iterative solve could not tell.
  Index iterations = 0;
  double error = 0;                  // Of the iterative solve.
  std::shared_ptr<Moments> moments;  // If the fit came from moments that can be built upon.
};

// Whether the features' Gram matrix is the natural way into this data.
bool suits_moments(const Dataset& data);

RidgeFits fit_ridge(const Dataset& data, const Vector& alphas, const RidgeSettings& settings);

}  // namespace thetahat
