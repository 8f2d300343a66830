// Householder reduction of a symmetric matrix, threaded and interruptible, which Eigen's is not.
#pragma once

#include "core/matrix.h"

namespace thetahat {

struct Tridiagonal {
  Vector diagonal;
  Vector above;  // above[j] is entry (j - 1, j); above[0] is 0.
};

// Finds an orthogonal Q that makes Qᵀ matrix Q tridiagonal, and replaces `basis` by basis Q.
// Reads the upper triangle of `matrix`.
Tridiagonal tridiagonalize(Matrix matrix, Matrix& basis);

}  // namespace thetahat
