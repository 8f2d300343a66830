// One vector register of the instruction set being compiled, on top of Eigen's packet functions.
#pragma once

#include <cmath>

#include "core/matrix.h"

#if defined(__GNUC__)
#define THETAHAT_UNROLL _Pragma("GCC unroll 32")
#else
#define THETAHAT_UNROLL
#endif

namespace thetahat {

#if defined(EIGEN_VECTORIZE_AVX512) || EIGEN_ARCH_ARM64
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

#if defined(EIGEN_VECTORIZE_FMA) || EIGEN_ARCH_ARM64
constexpr bool kHasFusedMultiplyAdd = true;
#else
constexpr bool kHasFusedMultiplyAdd = false;
#endif

template <class T>
constexpr int kLanes = Eigen::internal::packet_traits<T>::size;

template <class T>
struct Pack {
  using Raw = typename Eigen::internal::packet_traits<T>::type;
  Raw raw;

  Pack() = default;
  Pack(Raw raw) : raw(raw) {}
  Pack(T value) : raw(Eigen::internal::pset1<Raw>(value)) {}
  static Pack load(const T* from) { return Eigen::internal::ploadu<Raw>(from); }
  void store(T* to) const { Eigen::internal::pstoreu(to, raw); }
  T sum() const { return Eigen::internal::predux(raw); }

  friend Pack operator+(Pack a, Pack b) { return Eigen::internal::padd(a.raw, b.raw); }
  friend Pack operator-(Pack a, Pack b) { return Eigen::internal::psub(a.raw, b.raw); }
  friend Pack operator*(Pack a, Pack b) { return Eigen::internal::pmul(a.raw, b.raw); }
  friend Pack operator/(Pack a, Pack b) { return Eigen::internal::pdiv(a.raw, b.raw); }
  friend Pack operator-(Pack a) { return Pack(T(-0.0)) - a; }
  // a * b + c, with one rounding where the instruction set has it.
  friend Pack multiply_add(Pack a, Pack b, Pack c) {
    return Eigen::internal::pmadd(a.raw, b.raw, c.raw);
  }
};

inline double multiply_add(double a, double b, double c) {
  return kHasFusedMultiplyAdd ? std::fma(a, b, c) : a * b + c;
}

// The width at which rows of `count` values start on register boundaries.
template <class T>
constexpr Index padded(Index count) {
  return round_up(count, kLanes<T>);
}

// Transposes kLanes x kLanes values. `load(i)` gives source row i; `store(j, pack)` takes column j.
template <class T, class Load, class Store>
EIGEN_ALWAYS_INLINE void transpose_square(Load load, Store store) {
  Eigen::internal::PacketBlock<typename Pack<T>::Raw, kLanes<T>> square;
  THETAHAT_UNROLL
  for (int i = 0; i < kLanes<T>; ++i) square.packet[i] = load(i).raw;
  Eigen::internal::ptranspose(square);
  THETAHAT_UNROLL
  for (int j = 0; j < kLanes<T>; ++j) store(j, Pack<T>(square.packet[j]));
}

// Treats subnormal numbers as zero on this thread while it lives. They are a hundred times slower.
class FlushSubnormals {
#if defined(EIGEN_VECTORIZE_SSE2)
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | kFlushToZero | kDenormalsAreZero); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushToZero = 0x8000, kDenormalsAreZero = 0x40;
  unsigned saved_ = _mm_getcsr();
#endif
};

// The address need not be valid. GCC drops a function that only prefetches, Eigen's included,
// unless it is inlined first or has some effect.
template <int Nearness>
EIGEN_ALWAYS_INLINE void prefetch_to([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address, 0, Nearness);
  asm volatile("");
#endif
}

EIGEN_ALWAYS_INLINE void prefetch(const void* address) { prefetch_to<3>(address); }

// Into the second-level cache only.
EIGEN_ALWAYS_INLINE void prefetch_far(std::uintptr_t address) {
  prefetch_to<2>(reinterpret_cast<const void*>(address));
}

}  // namespace thetahat
