// Class labels, and the link between linear predictions and their probabilities.
#pragma once

#include "data/dataset.h"

namespace thetahat {

// The class and weight of each row.
struct Labels {
  Labels(std::vector<std::int32_t> classes, Index class_count, Array weights);
  // From a data set whose target holds class numbers.
  Labels(const Dataset& data, Index class_count);

  std::vector<std::int32_t> classes;
  Array weights;  // Empty if all are equal.
  Array totals;   // Of each class.
  double total;

  Index outputs() const { return totals.size() == 2 ? 1 : totals.size(); }
  double weight(Index row) const { return weights.size() ? weights[row] : 1; }
  Vector null_intercepts(bool fit_intercept) const;
  double null_loss(bool fit_intercept) const;

  // Turns the linear predictions of `rows` into weighted residuals, and returns the weighted sum
  // of their losses. `errors`, if given, gets the residuals without weights.
  double to_residuals(Indices rows, MatrixView predictions, double* errors = nullptr) const;
};

// Turns linear predictions into the probability of each class, or its logarithm.
void class_probabilities(ConstView predictions, MatrixView out, bool logarithms);

}  // namespace thetahat
