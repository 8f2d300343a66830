// Running a net without training it.
#pragma once

#include "nn/network.h"

namespace thetahat {

// The values after layer `last - 1`, from those before layer `first`. The net's own inputs are
// scaled on the way in, and with `unscale` its outputs are put back in the targets' units.
template <class T>
void predict(const Network<T>& net, const T* weights, const Examples& examples, Indices rows,
             Index first, Index last, bool unscale, MatrixView out);

// The weighted sum of the losses of `rows`.
template <class T>
double total_loss(const Network<T>& net, const T* weights, const Examples& examples, Indices rows,
                  std::uint64_t seed);

}  // namespace thetahat
