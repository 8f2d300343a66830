// Large allocations: refused when they can't fit, and cheap to touch when they can.
#pragma once

#include "core/matrix.h"

namespace thetahat {

// Bytes that this process may use: the machine's memory, or its container's limit if lower.
double memory_limit();

// Throws TooLarge unless `bytes` fit. `purpose` completes "... needs N GB".
void require_memory(double bytes, const char* purpose);

void prefer_huge_pages(void* start, std::size_t bytes);

// An uninitialised matrix. First touching small pages can cost as much as the arithmetic on them.
template <class T = double>
MatrixOf<T> allocate(Index rows, Index cols) {
  require_memory(double(rows) * double(cols) * sizeof(T), "A work matrix");
  MatrixOf<T> matrix(rows, cols);
  prefer_huge_pages(matrix.data(), matrix.size() * sizeof(T));
  return matrix;
}

template <class T = double>
MatrixOf<T> zeros(Index rows, Index cols) {
  MatrixOf<T> matrix = allocate<T>(rows, cols);
  matrix.setZero();
  return matrix;
}

}  // namespace thetahat
