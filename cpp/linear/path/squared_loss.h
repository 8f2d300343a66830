// Half the weighted mean squared error: the loss of the lasso and the elastic net.
#pragma once

#include "data/moments.h"
#include "linear/path/path_loss.h"

namespace thetahat {

// The centred Gram matrix of [1 X] over the total weight, which several losses can share.
std::shared_ptr<const Matrix> scaled_gram(const Moments& moments);

// Over all features, from moments.
std::unique_ptr<PathLoss> squared_loss(const Moments& moments, std::shared_ptr<const Matrix> gram,
                                       Index target, Limits limits);

// Over a working set, from rows. `validation` weighs the rows of the validation loss, if any.
std::unique_ptr<PathLoss> squared_loss(const Dataset& data, Vector targets, double target_shift,
                                       const double* validation, Limits limits);

}  // namespace thetahat
