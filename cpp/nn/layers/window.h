// How a window slides along one axis of an image.
#pragma once

#include "nn/layer.h"

namespace thetahat {

struct Window {
  Index size, stride;
  Index steps;   // The length of the output.
  Index before;  // Zeros in front of the input. An odd one out goes behind.
  Index extent;  // The input with its zeros.

  Window(Index length, Index size, Index stride, bool same) : size(size), stride(stride) {
    require(same || length >= size, "needs images at least as large as its window");
    steps = same ? ceil_div(length, stride) : (length - size) / stride + 1;
    extent = std::max(length, (steps - 1) * stride + size);
    before = (extent - length) / 2;
  }
};

inline const Shape& image_shape(const Shape& shape) {
  require(shape.size() == 3, "needs rows of shape (height, width, channels)");
  return shape;
}

}  // namespace thetahat
