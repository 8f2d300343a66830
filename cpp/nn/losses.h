// Losses of a net's outputs, each beside its gradient.
#pragma once

#include "core/matrix.h"

namespace thetahat {

enum class Loss {
  squared,   // Half the squared error, summed over the outputs.
  logistic,  // Each output is the logit of a target between 0 and 1.
  softmax,   // The outputs are logits, and the one target is a class number.
  gaussian,  // The outputs are means and then log-variances.
};

constexpr Index targets_for(Loss loss, Index outputs) {
  return loss == Loss::softmax ? 1 : loss == Loss::gaussian ? outputs / 2 : outputs;
}

// Returns Σ shares[i] loss(row i), and writes its gradient at the outputs. Rows are contiguous.
template <class T>
double apply_loss(Loss loss, View<const T> outputs, const T* targets, const T* shares, T* gradient);

}  // namespace thetahat
