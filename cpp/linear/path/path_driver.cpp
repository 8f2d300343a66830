#include "linear/path/path_driver.h"

#include <numeric>

#include "core/errors.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/simd.h"
#include "data/column_summary.h"
#include "data/passes.h"

namespace thetahat {
namespace {

// The most residuals and slopes that one pass handles.
constexpr Index kValuesPerPass = 1 << 24;

}  // namespace

// One pass gives each weighting's column summary and each null model's slopes.
PathDriver::PathDriver(std::vector<Dataset> weightings,
                       std::vector<std::unique_ptr<PathLoss>> losses, const IndexList& owners,
                       const std::vector<PenaltyShape>& shapes)
    : weightings_(std::move(weightings)) {
  const Design& x = weightings_[0].x();
  x.sparse_columns();  // The working sets will need them, and products are quicker with them.
  const Index folds = std::ssize(weightings_), count = std::ssize(losses),
              outputs = losses[0]->outputs();
  Matrix right = zeros(x.rows(), x.sparse() ? padded<double>(folds + count * outputs)
                                            : folds + count * outputs),
         squares(folds, 0);
  for (Index fold = 0; fold < folds; ++fold) right.col(fold) = weightings_[fold].weight_vector();
  for (Index k = 0; k < count; ++k) {
    auto residuals = right.middleCols(folds + k * outputs, outputs);
    residuals.rowwise() = losses[k]->null_intercepts().transpose();
    losses[k]->to_residuals(residuals);
  }
  const Matrix sums = combine_rows(x, right, &squares);

  paths_.reserve(count);
  for (Index k = 0; k < count; ++k) {
    const Dataset& data = weightings_[owners[k]];
    const ColumnSummary columns(x, sums.row(owners[k]), squares.row(owners[k]),
                                data.total_weight());
    Path& path = paths_.emplace_back(std::move(losses[k]), shapes[k], x.shift(), columns.variance);
    path.screen(x, columns.mean * double(data.fit_intercept()),
                columns.spread(data.fit_intercept()),
                sums.middleRows(folds + k * outputs, outputs));
  }
}

Vector PathDriver::largest_alphas() {
  if (!paths_[0].screened() || paths_[0].has_unpenalised_features()) {
    advance(Matrix::Constant(size(), 1, kInfinity));
  }
  Vector result(size());
  for (Index k = 0; k < size(); ++k) result[k] = paths_[k].entry_penalty();
  return result;
}

// With fewer paths than threads, each gets all the threads in turn.
void PathDriver::for_each(const IndexList& chosen, FunctionRef<void(Index)> action) {
  if (std::ssize(chosen) >= thread_count()) return parallel_for(std::ssize(chosen), action);
  for (Index k = 0; k < std::ssize(chosen); ++k) action(k);
}

void PathDriver::take_turn(const IndexList& unfinished) {
  const Design& x = weightings_[0].x();
  IndexList chosen, starts{0};
  for (const Index k : unfinished) {
    if (starts.back() * (x.rows() + x.cols()) > kValuesPerPass) break;
    chosen.push_back(k);
    starts.push_back(starts.back() + paths_[k].proposal_width());
  }
  const auto own = [&](auto all, Index k) {
    return all.col_range(starts[k], starts[k + 1] - starts[k]);
  };
  Matrix residuals = zeros(
      x.rows(), x.sparse() && starts.back() > 2 ? padded<double>(starts.back()) : starts.back());
  for_each(chosen, [&](Index k) { paths_[chosen[k]].propose(own(MatrixView(residuals), k)); });
  const Matrix slopes = combine_rows(x, residuals);
  for_each(chosen, [&](Index k) {
    paths_[chosen[k]].review(own(ConstView(slopes).transposed(), k).transposed());
  });
}

std::vector<PathPoints> PathDriver::advance(const Matrix& alphas) {
  require(alphas.rows() == size(), "Each of the ", size(), " paths needs its row of penalties.");
  IndexList unfinished(size());
  std::iota(unfinished.begin(), unfinished.end(), 0);
  for (const Index k : unfinished) paths_[k].aim_at(alphas.row(k));
  const auto drop_finished = [&] {
    std::erase_if(unfinished, [&](Index k) { return paths_[k].finished(); });
  };
  for (drop_finished(); !unfinished.empty(); drop_finished()) {
    IndexList whole;
    for (const Index k : unfinished) {
      paths_[k].end_screening_if_outgrown();
      if (!paths_[k].screened()) whole.push_back(k);
    }
    if (whole.empty()) take_turn(unfinished);
    for_each(whole, [&](Index k) { paths_[whole[k]].solve_all(); });
  }
  std::vector<PathPoints> points;
  for (Path& path : paths_) points.push_back(path.take_points());
  return points;
}

}  // namespace thetahat
