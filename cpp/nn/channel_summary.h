// What a net's scalings are chosen from.
#pragma once

#include "data/design.h"

namespace thetahat {

struct ChannelSummary {
  Array mean, variance, lowest, highest;
};

// Column j of `x` belongs to channel j % channels. With `lengths`, only a row's first
// length * channels values count. Rows of zero weight don't. The variance is exactly zero where
// it is within rounding.
ChannelSummary summarize_channels(const Design& x, Index channels, const double* weights,
                                  const Index* lengths);

}  // namespace thetahat
