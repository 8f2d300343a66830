// Features, targets and weights, ready for a solver.
#pragma once

#include <mutex>

#include "data/design.h"

namespace thetahat {

enum class Precision {
  rough,     // Products in float32 where their range allows. Only for preconditioners.
  standard,  // Products in float64.
  extended,  // Products and sums in double-double, at about five times the cost.
};

class Dataset {
 public:
  // `weights` is borrowed, and null if all are 1. Without an intercept, nothing is shifted.
  Dataset(DesignPtr x, DesignPtr y, const double* weights, bool fit_intercept);

  // The same rows under other weights, as in a fold.
  Dataset reweighted(const double* weights) const;
  Dataset with_intercept() const;

  const Design& x(Precision precision = Precision::standard) const { return get(*x_, precision); }
  const Design& y(Precision precision = Precision::standard) const { return get(*y_, precision); }
  const Design& given_x() const { return *x_->given; }
  const Design& given_y() const { return *y_->given; }
  Index rows() const { return x_->given->rows(); }
  Index features() const { return x_->given->cols(); }
  Index targets() const { return y_->given->cols(); }
  bool fit_intercept() const { return fit_intercept_; }

  const double* weights() const { return weights_; }
  double weight(Index row) const { return weights_ ? weights_[row] : 1; }
  Vector weight_vector() const;
  double total_weight() const;

  // All of y(precision), checked.
  Matrix read_targets(Precision precision = Precision::standard) const;

 private:
  struct Variants {
    DesignPtr given, centred, centred_exactly;
    std::mutex mutex;
  };
  const Design& get(Variants& variants, Precision precision) const;

  std::shared_ptr<Variants> x_, y_;
  const double *weights_, *centring_weights_;
  bool fit_intercept_;
};

}  // namespace thetahat
