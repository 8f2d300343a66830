// The weighted Gram matrix of a design, in one threaded pass.
#pragma once

#include "core/precise_matrix.h"
#include "data/dataset.h"

namespace thetahat {

// The upper triangle of Aᵀ diag(weights) A over `rows`, where A = [x y 1]. `y` and `weights` may
// be null. The result may have further rows and columns, of zeros.
PreciseMatrix gram(const Design& x, const Design* y, Indices rows, const double* weights,
                   Precision precision);

// The typical error of an entry, relative to the norms of its two columns.
constexpr double gram_error(Precision precision) {
  if (precision == Precision::rough) return 2 * double(std::numeric_limits<float>::epsilon());
  return precision == Precision::standard ? 2 * kEpsilon : kPreciseEpsilon;
}

}  // namespace thetahat
