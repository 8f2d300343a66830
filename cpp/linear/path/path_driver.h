// Runs several paths side by side: folds, targets and L1 ratios share each pass over the design.
#pragma once

#include "core/function_ref.h"
#include "data/dataset.h"
#include "linear/path/path.h"

namespace thetahat {

class PathDriver {
 public:
  PathDriver(PathDriver&&) = default;

  // Paths that are not screened.
  explicit PathDriver(std::vector<Path> paths) : paths_(std::move(paths)) {}

  // A screened path for each loss. Loss `k` belongs to `weightings[owners[k]]` and has `shapes[k]`.
  PathDriver(std::vector<Dataset> weightings, std::vector<std::unique_ptr<PathLoss>> losses,
             const IndexList& owners, const std::vector<PenaltyShape>& shapes);

  Index size() const { return std::ssize(paths_); }
  Path& path(Index k) { return paths_.at(k); }

  // For each path, the smallest penalty that keeps every penalised coefficient at zero.
  // Only before the first `advance`.
  Vector largest_alphas();

  // Takes each path through its row of `alphas`, from wherever it stands.
  std::vector<PathPoints> advance(const Matrix& alphas);

 private:
  void for_each(const IndexList& chosen, FunctionRef<void(Index)> action);
  void take_turn(const IndexList& unfinished);

  std::vector<Dataset> weightings_;
  std::vector<Path> paths_;
};

}  // namespace thetahat
