// Monomials of standardised inputs, made as they are read.
#pragma once

#include "data/design.h"

namespace thetahat {

// Column t is the product of (inputs[:, j] - centre[j]) / scale[j] over the j in row t of
// `factors`. A row ends early at -1.
std::shared_ptr<Design> polynomial_design(DesignPtr inputs, Vector centre, Vector scale,
                                          MatrixOf<Index> factors);

}  // namespace thetahat
