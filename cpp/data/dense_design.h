// Designs that borrow dense memory.
#pragma once

#include <variant>

#include "data/design.h"

namespace thetahat {

// A strided array of float, double or bytes.
template <class T>
std::shared_ptr<Design> dense_design(View<const T> values);

// One column of a data frame: numbers, or whether category codes equal `level`.
struct FrameColumn {
  std::variant<const double*, const float*, const std::int32_t*> values;
  Index step = 1;
  std::int32_t level = 0;
};

std::shared_ptr<Design> frame_design(Index rows, std::vector<FrameColumn> columns);

}  // namespace thetahat
