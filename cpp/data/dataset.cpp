#include "data/dataset.h"

#include "core/errors.h"
#include "core/memory.h"
#include "data/value_checks.h"

namespace thetahat {

Dataset::Dataset(DesignPtr x, DesignPtr y, const double* weights, bool fit_intercept)
    : x_(std::make_shared<Variants>()),
      y_(std::make_shared<Variants>()),
      weights_(weights),
      centring_weights_(weights),
      fit_intercept_(fit_intercept) {
  require(x->rows() == y->rows(),
          "Found input variables with inconsistent numbers of samples: X has ", x->rows(),
          " rows and y has ", y->rows(), ".");
  x_->given = std::move(x);
  y_->given = std::move(y);
}

Dataset Dataset::reweighted(const double* weights) const {
  Dataset result = *this;
  result.weights_ = weights;
  return result;
}

Dataset Dataset::with_intercept() const {
  Dataset result = *this;
  result.fit_intercept_ = true;
  return result;
}

const Design& Dataset::get(Variants& variants, Precision precision) const {
  if (!fit_intercept_) return *variants.given;
  std::lock_guard lock(variants.mutex);
  const bool exactly = precision == Precision::extended || variants.given->sparse();
  DesignPtr& design = exactly ? variants.centred_exactly : variants.centred;
  if (!design) {
    design =
        exactly ? variants.given->centred_exactly() : variants.given->centred(centring_weights_);
  }
  return *design;
}

Vector Dataset::weight_vector() const {
  if (weights_) return Eigen::Map<const Vector>(weights_, rows());
  return Vector::Ones(rows());
}

double Dataset::total_weight() const {
  // Eigen would start a plain sum at the first aligned address, and so let that change its
  // rounding.
  return weights_ ? Eigen::Map<const Vector>(weights_, rows()).cwiseAbs().sum() : double(rows());
}

Matrix Dataset::read_targets(Precision precision) const {
  const Design& design = y(precision);
  Matrix values = allocate(rows(), targets());
  design.read(design.all_rows(), design.all_cols(), values);
  require_in_range(design, values.cwiseAbs().colwise().sum(), values.colwise().squaredNorm(),
                   double(rows()));
  return values;
}

}  // namespace thetahat
