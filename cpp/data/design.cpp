#include "data/design.h"

#include "core/parallel.h"
#include "data/passes.h"

namespace thetahat {
namespace {

// Three rows from all over the data: in each third the heaviest, or else the heaviest of all.
IndexList typical_rows(Index rows, const double* weights) {
  IndexList chosen = {rows / 6, rows / 2, rows * 5 / 6};
  if (!weights) return chosen;
  for (Index third = 0; third < 3; ++third) {
    const double* first = weights + rows * third / 3;
    const double* heaviest = std::max_element(first, weights + rows * (third + 1) / 3);
    if (*heaviest == 0) heaviest = std::max_element(weights, weights + rows);
    chosen[third] = heaviest - weights;
  }
  return chosen;
}

Vector exact_shifts(const Design& x, Indices rows, Indices cols) {
  const Index parts = parts_for(double(rows.size()) * double(cols.size()));
  Matrix lowest = Matrix::Constant(parts, cols.size(), kInfinity), highest = -lowest;
  parallel_for(parts, [&](Index part) {
    for_each_tile(x, part_of(rows, part, parts), cols, [&](Index, Index j, MatrixView tile) {
      auto low = MatrixView(lowest).col_range(j, tile.cols).row(part);
      auto high = MatrixView(highest).col_range(j, tile.cols).row(part);
      for (Index i = 0; i < tile.rows; ++i)
        low = low.min(tile.row(i)), high = high.max(tile.row(i));
    });
  });
  Vector shift(cols.size());
  for (Index j = 0; j < shift.size(); ++j)
    shift[j] = exact_shift(lowest.col(j).minCoeff(), highest.col(j).maxCoeff());
  return shift;
}

}  // namespace

DesignPtr Design::shifted(Vector shift) const {
  const std::shared_ptr<Design> result = clone();
  result->shift_ = shift.array().isFinite().select(shift, 0);  // Leaves a NaN where it was found.
  return result;
}

// A median is one of the data's own values, so constant columns become exact zeros.
DesignPtr Design::centred(const double* weights) const {
  if (sparse()) return centred_exactly();
  Matrix sample(3, cols());
  read(typical_rows(rows(), weights), all_cols(), sample);
  const auto a = sample.row(0), b = sample.row(1), c = sample.row(2);
  return shifted(a.cwiseMin(b).cwiseMax(a.cwiseMax(b).cwiseMin(c)));
}

DesignPtr Design::centred_exactly() const {
  // The first few rows rule out most columns, and often all.
  constexpr Index kFirstRows = 64;
  Vector shift = exact_shifts(*this, all_rows().slice(0, kFirstRows), all_cols());
  IndexList candidates;
  for (Index j = 0; j < cols() && rows() > kFirstRows; ++j) {
    if (shift[j] != 0) candidates.push_back(j);
  }
  if (4 * std::ssize(candidates) > cols())
    return shifted(exact_shifts(*this, all_rows(), all_cols()));
  shift(candidates) = exact_shifts(*this, all_rows(), candidates);
  return shifted(std::move(shift));
}

}  // namespace thetahat
