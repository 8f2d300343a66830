#include "linear/elastic_net.h"

#include "linear/path/squared_loss.h"

namespace thetahat {

PathDriver elastic_net_paths(const std::vector<std::shared_ptr<Moments>>& sets, bool fit_intercept,
                             const std::vector<PenaltyShape>& shapes, Limits limits) {
  std::vector<Path> paths;
  for (const std::shared_ptr<Moments>& centred : sets) {
    const auto moments =
        fit_intercept ? centred : std::make_shared<Moments>(centred->about_origin());
    const std::shared_ptr<const Matrix> gram = scaled_gram(*moments);
    const Index features = moments->features;
    const Array variance = centred->variance().head(features);
    for (const PenaltyShape& shape : shapes) {
      for (Index target = 0; target < moments->targets; ++target) {
        paths.emplace_back(squared_loss(*moments, gram, target, limits), shape,
                           moments->mean.hi.row(0).head(features), variance);
      }
    }
  }
  return PathDriver(std::move(paths));
}

PathDriver elastic_net_paths(std::vector<Dataset> sets,
                             const std::vector<const double*>& validation,
                             const std::vector<PenaltyShape>& shapes, Limits limits) {
  const Matrix targets = sets[0].read_targets();
  const Vector shifts = sets[0].y().shift();
  std::vector<std::unique_ptr<PathLoss>> losses;
  std::vector<PenaltyShape> own_shapes;
  IndexList owners;
  for (Index set = 0; set < std::ssize(sets); ++set) {
    for (const PenaltyShape& shape : shapes) {
      for (Index t = 0; t < targets.cols(); ++t) {
        losses.push_back(
            squared_loss(sets[set], targets.col(t), shifts[t], validation[set], limits));
        own_shapes.push_back(shape);
        owners.push_back(set);
      }
    }
  }
  return {std::move(sets), std::move(losses), owners, own_shapes};
}

}  // namespace thetahat
