// Matrix products on a register-tiled kernel.
//
// Eigen's own product repacks both operands, which halves its speed on the small and thin shapes
// that dominate here. This one reads them in place where it can.
#pragma once

#include "core/lookahead.h"
#include "core/matrix.h"

namespace thetahat {

enum class Update { assign, add, subtract };

// `upper` is for symmetric results. It also writes some entries just below the diagonal.
enum class Triangle { both, upper };

// c = a b, c += a b or c -= a b, on the calling thread. One of c's strides must be 1.
// In float, a row of the result has the same bits whatever other rows there are.
void multiply(View<double> c, View<const double> a, View<const double> b,
              Update update = Update::assign, Triangle triangle = Triangle::both,
              Lookahead ahead = {});
void multiply(View<float> c, View<const float> a, View<const float> b,
              Update update = Update::assign, Triangle triangle = Triangle::both,
              Lookahead ahead = {});

// Further operands like a and b, each this many values on from the last.
struct Segments {
  Index count = 1, a_step = 0, b_step = 0;
};

// c += the sum of the segments' products, all read in place. The rows of b must be readable to a
// whole number of registers. The rows of c may overlap.
void add_segment_products(View<double> c, View<const double> a, View<const double> b,
                          Segments segments);
void add_segment_products(View<float> c, View<const float> a, View<const float> b,
                          Segments segments);

// `multiply` on all threads, and interruptible.
void parallel_multiply(MatrixView c, ConstView a, ConstView b, Update update = Update::assign,
                       Triangle triangle = Triangle::both);

// a b as a new matrix, on all threads.
Matrix product(ConstView a, ConstView b);

// Copies between any two layouts.
void copy(View<double> to, View<const double> from);
void copy(View<float> to, View<const float> from);

// Fills the lower triangle from the upper.
void symmetrize(MatrixView matrix);

}  // namespace thetahat
