#include "data/scores.h"

#include <cmath>

#include "data/passes.h"
#include "data/value_checks.h"

namespace thetahat {

std::pair<std::vector<double>, std::vector<double>> unexplained_and_total(const Design& observed,
                                                                          ConstView predicted,
                                                                          const double* weights) {
  const DesignPtr y = observed.centred(weights);
  const Vector shift = y->shift();
  std::vector<double> unexplained(y->cols()), total(y->cols());
  for (Index t = 0; t < y->cols(); ++t) {
    double weight = 0, sum = 0, squares = 0;
    for_each_tile(*y, y->all_rows(), {t, 1}, [&](Index first, Index, MatrixView tile) {
      const Eigen::Map<const Array> values(tile.data, tile.rows);
      const Eigen::Map<const Array, 0, Eigen::InnerStride<>> fitted(
          &predicted(first, t), tile.rows, Eigen::InnerStride<>(predicted.row_stride));
      Array w = Array::Ones(tile.rows);
      if (weights) w = Eigen::Map<const Array>(weights + first, tile.rows);
      weight += w.sum(), sum += (w * values).sum(), squares += (w * values.square()).sum();
      unexplained[t] += (w * (values - (fitted - shift[t])).square()).sum();
    });
    if (!std::isfinite(squares)) require_finite(observed);
    total[t] = std::max(squares - sum * (sum / weight), 0.0);
  }
  return {unexplained, total};
}

}  // namespace thetahat
