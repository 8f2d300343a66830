// The two sums of squares behind R².
#pragma once

#include <utility>

#include "data/design.h"

namespace thetahat {

// For each column of `observed`: the weighted squares about `predicted`, and about its own mean.
std::pair<std::vector<double>, std::vector<double>> unexplained_and_total(const Design& observed,
                                                                          ConstView predicted,
                                                                          const double* weights);

}  // namespace thetahat
