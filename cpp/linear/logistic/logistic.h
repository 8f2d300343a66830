// Sets up logistic-regression paths.
#pragma once

#include "linear/linear_fit.h"
#include "linear/logistic/likelihood.h"
#include "linear/path/path_driver.h"

namespace thetahat {

// The sets are weightings of the same rows, whose target holds class numbers below `classes`.
// Path `set * shapes + shape` is that of one set and one shape of penalty.
PathDriver logistic_paths(std::vector<Dataset> sets, Index classes,
                          const std::vector<PenaltyShape>& shapes, bool firth, Limits limits);

// A path on passes that someone else supplies, over columns from which `offsets` were taken.
PathDriver logistic_path(std::unique_ptr<Likelihood> likelihood, const Array& class_totals,
                         Vector offsets, const Array& variance, const PenaltyShape& shape,
                         Limits limits);

// The weighted sum of log losses over `rows`, for each group of `outputs` rows of `fits`.
Vector log_losses(const Dataset& data, Index classes, Indices rows, const LinearFits& fits);

}  // namespace thetahat
