// Designs that borrow a CSR or CSC matrix.
#pragma once

#include <variant>

#include "data/design.h"

namespace thetahat {

struct SparseArrays {
  using Integers = std::variant<std::span<const std::int32_t>, std::span<const std::int64_t>>;

  Index rows, cols;
  bool by_rows;
  Integers starts, positions;
  std::variant<std::span<const double>, std::span<const float>> values;
};

// Refuses arrays that describe no matrix. Unsorted positions are sorted, and duplicates summed.
// Doubles at rising 32-bit positions are read in place; anything else is converted once.
std::shared_ptr<Design> sparse_design(const SparseArrays& arrays);

}  // namespace thetahat
