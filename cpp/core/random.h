// Random numbers that are the same on every platform, which <random>'s distributions are not.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <utility>

#include "core/matrix.h"

namespace thetahat {

// SplitMix64 (Steele, Lea and Flood, 2014).
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  // An unrelated sequence for each `stream`.
  Random(std::uint64_t seed, std::uint64_t stream)
      : state_(Random(Random(seed).bits() + stream).bits()) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  double uniform() { return double(std::int64_t(bits() >> 11)) * 0x1p-53; }
  Index below(Index bound) { return Index(uniform() * double(bound)); }

  // Box and Muller's method, which makes two at a time.
  double normal() {
    if (spare_ != 0) return std::exchange(spare_, 0);
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    const double angle = 2 * std::numbers::pi * uniform();
    spare_ = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

  void shuffle(IndexList& items) {
    for (Index i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[below(i + 1)]);
  }

 private:
  std::uint64_t state_;
  double spare_ = 0;
};

}  // namespace thetahat
