// Vectorised functions of one value, and the loop that applies them.
#pragma once

#include "core/simd.h"

namespace thetahat {

// Up to a register's worth of an array. A short last piece goes through the same instructions as
// the rest, so a value's result never depends on where in a batch it stands.
template <class T, bool Whole>
struct Piece {
  Index start, count;

  Pack<T> operator()(const T* array) const {
    if constexpr (Whole) return Pack<T>::load(array + start);
    T values[kLanes<T>] = {};
    for (Index lane = 0; lane < kLanes<T>; ++lane) {
      if (lane < count) values[lane] = array[start + lane];
    }
    return Pack<T>::load(values);
  }

  void store(T* array, Pack<T> pack) const {
    if constexpr (Whole) return pack.store(array + start);
    T values[kLanes<T>];
    pack.store(values);
    for (Index lane = 0; lane < kLanes<T>; ++lane) {
      if (lane < count) array[start + lane] = values[lane];
    }
  }

  // `pack` with zeros past the end of the array.
  Pack<T> clip(Pack<T> pack) const {
    if constexpr (Whole) return pack;
    T values[kLanes<T>];
    pack.store(values);
    return Piece{0, count}(values);
  }
};

template <class T, class Body>
EIGEN_ALWAYS_INLINE void for_each_piece(Index count, Body body) {
  Index start = 0;
  for (; start + kLanes<T> <= count; start += kLanes<T>) body(Piece<T, true>{start, kLanes<T>});
  if (start < count) body(Piece<T, false>{start, count - start});
}

template <class T>
EIGEN_ALWAYS_INLINE void copy_values(T* to, const T* from, Index count) {
  if (count < kLanes<T>) {
    for (Index j = 0; j < count; ++j) to[j] = from[j];
    return;
  }
  const Index last = count - kLanes<T>;  // Overlaps the register before it.
  for (Index j = 0; j < last; j += kLanes<T>) Pack<T>::load(from + j).store(to + j);
  Pack<T>::load(from + last).store(to + last);
}

template <class T>
EIGEN_ALWAYS_INLINE void add_values(T* to, const T* from, Index count) {
  for_each_piece<T>(count, [=](auto at) { at.store(to, at(to) + at(from)); });
}

template <class T>
EIGEN_ALWAYS_INLINE Pack<T> max(Pack<T> a, Pack<T> b) {
  return Eigen::internal::pmax(a.raw, b.raw);
}
template <class T>
EIGEN_ALWAYS_INLINE Pack<T> abs(Pack<T> a) {
  return Eigen::internal::pabs(a.raw);
}
template <class T>
EIGEN_ALWAYS_INLINE Pack<T> sqrt(Pack<T> a) {
  return Eigen::internal::psqrt(a.raw);
}
template <class T>
EIGEN_ALWAYS_INLINE Pack<T> exp(Pack<T> a) {
  return Eigen::internal::pexp(a.raw);
}
template <class T>
EIGEN_ALWAYS_INLINE Pack<T> log(Pack<T> a) {
  return Eigen::internal::plog(a.raw);
}

// a < b ? yes : no.
template <class T>
EIGEN_ALWAYS_INLINE Pack<T> if_less(Pack<T> a, Pack<T> b, Pack<T> yes, Pack<T> no) {
  return Eigen::internal::pselect(Eigen::internal::pcmp_lt(a.raw, b.raw), yes.raw, no.raw);
}

// The logistic function and its integral, from one exponential that can't overflow.
template <class T>
struct Logistic {
  using P = Pack<T>;
  P x, small;

  EIGEN_ALWAYS_INLINE explicit Logistic(P x) : x(x), small(exp(-abs(x))) {}
  EIGEN_ALWAYS_INLINE P sigmoid() const {
    return if_less(x, P(T(0)), small, P(T(1))) / (small + T(1));
  }
  EIGEN_ALWAYS_INLINE P softplus() const { return max(x, P(T(0))) + log(small + T(1)); }
};

template <class T>
EIGEN_ALWAYS_INLINE Pack<T> tanh(Pack<T> x) {
  if constexpr (std::is_same_v<T, float>) {
    return Eigen::internal::ptanh(x.raw);
  } else {
    return Logistic<T>(x + x).sigmoid() * T(2) - T(1);  // Eigen 3.4 has none for doubles.
  }
}

// Quicker than Logistic, but accurate only in absolute terms.
template <class T>
EIGEN_ALWAYS_INLINE Pack<T> gate(Pack<T> x) {
  return multiply_add(tanh(x * T(0.5)), Pack<T>(T(0.5)), Pack<T>(T(0.5)));
}

}  // namespace thetahat
