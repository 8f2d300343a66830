#include "core/precise_matrix.h"

#include "core/memory.h"
#include "core/parallel.h"

namespace thetahat {
namespace {

constexpr double kOperationsPerEntry = 4;

// Calls body(i) for every row, interleaved so that the parts of a triangle are equal.
template <class Body>
void for_each_row(Index rows, double operations, Body body) {
  const Index parts = parts_for(operations);
  parallel_for(parts, [&](Index part) {
    for (Index i = part; i < rows; i += parts) {
      if (operations > 1e7) check_interrupt();
      body(i);
    }
  });
}

}  // namespace

PreciseMatrix::PreciseMatrix(Index rows, Index cols)
    : hi(zeros(rows, cols)), lo(zeros(rows, cols)) {}

PreciseMatrix::PreciseMatrix(Matrix values)
    : hi(std::move(values)), lo(zeros(hi.rows(), hi.cols())) {}

void PreciseMatrix::add_row(Index i, Precise factor, const PreciseMatrix& other, Index k,
                            Index first, Index last) {
  using P = Pack<double>;
  double *to_hi = hi.data() + i * cols(), *to_lo = lo.data() + i * cols();
  const double* from_hi = other.hi.data() + k * other.cols();
  const double* from_lo = other.lo.data() + k * other.cols();
  const PrecisePack factors(factor.hi, factor.lo);
  Index j = first;
  for (; j + kLanes<double> <= last; j += kLanes<double>) {
    const PrecisePack sum = PrecisePack(P::load(to_hi + j), P::load(to_lo + j)) +
                            factors * PrecisePack(P::load(from_hi + j), P::load(from_lo + j));
    sum.hi.store(to_hi + j);
    sum.lo.store(to_lo + j);
  }
  for (; j < last; ++j) add(i, j, factor * other(k, j));
}

void PreciseMatrix::scale_row(Index i, Precise factor, Index first) {
  for (Index j = first; j < cols(); ++j) set(i, j, factor * (*this)(i, j));
}

void PreciseMatrix::add_outer(Precise factor, const PreciseMatrix& vector, Index height) {
  const Index width = vector.cols();
  for_each_row(height, kOperationsPerEntry * double(height * (width - height / 2)),
               [&](Index i) { add_row(i, factor * vector(0, i), vector, 0, i, width); });
}

void PreciseMatrix::add_upper(const PreciseMatrix& other, Index height, Index width) {
  for_each_row(height, kOperationsPerEntry * double(height * (width - height / 2)),
               [&](Index i) { add_row(i, 1.0, other, i, i, width); });
}

void PreciseMatrix::set_block(Index i, Index j, const PreciseMatrix& values) {
  hi.block(i, j, values.rows(), values.cols()) = values.hi;
  lo.block(i, j, values.rows(), values.cols()) = values.lo;
}

PreciseMatrix PreciseMatrix::block(Index i, Index j, Index height, Index width) const {
  PreciseMatrix result;
  result.hi = hi.block(i, j, height, width);
  result.lo = lo.block(i, j, height, width);
  return result;
}

PreciseMatrix PreciseMatrix::select_rows(const IndexList& rows) const {
  PreciseMatrix result(std::ssize(rows), cols());
  for (Index i = 0; i < result.rows(); ++i) {
    result.hi.row(i) = hi.row(rows[i]);
    result.lo.row(i) = lo.row(rows[i]);
  }
  return result;
}

PreciseMatrix PreciseMatrix::select_upper(const IndexList& chosen) const {
  PreciseMatrix result(std::ssize(chosen), std::ssize(chosen));
  for (Index i = 0; i < result.rows(); ++i) {
    for (Index j = i; j < result.cols(); ++j) result.set(i, j, (*this)(chosen[i], chosen[j]));
  }
  return result;
}

PreciseMatrix PreciseMatrix::transposed() const {
  PreciseMatrix result;
  result.hi = hi.transpose();
  result.lo = lo.transpose();
  return result;
}

PreciseMatrix product(const PreciseMatrix& a, const PreciseMatrix& b) {
  PreciseMatrix result(a.rows(), b.cols());
  const double operations = kOperationsPerEntry * double(a.hi.size()) * double(b.cols() + 8);
  for_each_row(a.rows(), operations, [&](Index i) {
    for (Index k = 0; k < a.cols(); ++k) {
      if (a.hi(i, k) != 0) result.add_row(i, a(i, k), b, k);
    }
  });
  return result;
}

}  // namespace thetahat
