// Numbers held as the sum of two doubles, good to about 32 digits (Dekker, 1971).
//
// V is double or Pack<double>. Sums are accurate relative to their operands, not their result,
// which is all that dot products and Cholesky need. The compiler must not contract a * b + c.
#pragma once

#include <cmath>

#include "core/simd.h"

namespace thetahat {

template <class V>
struct Twofold {
  V hi = 0.0, lo = 0.0;

  Twofold() = default;
  Twofold(V hi, V lo = 0.0) : hi(hi), lo(lo) {}

  static Twofold sum(V a, V b) {
    const V rounded = a + b, b_part = rounded - a;
    return {rounded, (a - (rounded - b_part)) + (b - b_part)};
  }

  static Twofold product(V a, V b) {
    const V rounded = a * b;
    if constexpr (kHasFusedMultiplyAdd) return {rounded, multiply_add(a, b, -rounded)};
    const Twofold x = halves(a), y = halves(b);
    return {rounded, ((x.hi * y.hi - rounded) + x.hi * y.lo + x.lo * y.hi) + x.lo * y.lo};
  }

  friend Twofold operator+(Twofold a, Twofold b) {
    const Twofold leading = sum(a.hi, b.hi);
    return normalized(leading.hi, leading.lo + (a.lo + b.lo));
  }
  friend Twofold operator-(Twofold a) { return {-a.hi, -a.lo}; }
  friend Twofold operator-(Twofold a, Twofold b) { return a + -b; }
  friend Twofold operator*(Twofold a, Twofold b) {
    const Twofold leading = product(a.hi, b.hi);
    return normalized(leading.hi, multiply_add(a.hi, b.lo, multiply_add(a.lo, b.hi, leading.lo)));
  }
  friend Twofold operator/(Twofold a, Twofold b) {
    const V quotient = a.hi / b.hi;
    return normalized(quotient, (a - b * Twofold(quotient)).hi / b.hi);
  }

 private:
  static Twofold normalized(V large, V small) {
    const V rounded = large + small;
    return {rounded, small - (rounded - large)};
  }

  // Two parts of 26 bits, whose products are exact.
  static Twofold halves(V value) {
    const V scaled = value * V(0x1p27 + 1), upper = scaled - (scaled - value);
    return {upper, value - upper};
  }
};

using Precise = Twofold<double>;
using PrecisePack = Twofold<Pack<double>>;

// What a long sum or a factorisation in this arithmetic is good to, relative to its terms.
constexpr double kPreciseEpsilon = 1e-29;

inline Precise sqrt(Precise value) {
  const double root = std::sqrt(value.hi);
  return Precise::sum(root, (value - Precise::product(root, root)).hi / (2 * root));
}

}  // namespace thetahat
