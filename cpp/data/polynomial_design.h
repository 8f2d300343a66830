// Monomials of standardised inputs, made as they are read.
#pragma once

#include "data/design.h"

namespace thetahat {

// The products of 1 to `degree` columns of (inputs - centre) / scale: by rising degree, and within
// a degree in lexicographic order of their factors.
std::shared_ptr<Design> polynomial_design(DesignPtr inputs, Vector centre, Vector scale,
                                          Index degree);

}  // namespace thetahat
