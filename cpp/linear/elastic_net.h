// Sets up lasso and elastic-net paths. Path `(set * shapes + shape) * targets + target` is that of
// one set of rows, one shape of penalty and one target.
#pragma once

#include "data/moments.h"
#include "linear/path/path_driver.h"

namespace thetahat {

PathDriver elastic_net_paths(const std::vector<std::shared_ptr<Moments>>& sets, bool fit_intercept,
                             const std::vector<PenaltyShape>& shapes, Limits limits);

// The sets are weightings of the same rows. Each has validation weights, which may be null.
PathDriver elastic_net_paths(std::vector<Dataset> sets,
                             const std::vector<const double*>& validation,
                             const std::vector<PenaltyShape>& shapes, Limits limits);

}  // namespace thetahat
