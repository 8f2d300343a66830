// A count, means and centred cross-products of [X y]: all that a linear fit needs of its rows.
#pragma once

#include "core/precise_matrix.h"
#include "data/dataset.h"

namespace thetahat {

struct Moments {
  Index features = 0, targets = 0;
  Index count = 0;  // Rows with a positive weight.
  Precise weight;
  PreciseMatrix mean;  // One row: the features, then the targets.
  // A row for each feature, from the diagonal on. It may have spare rows and columns. No fit needs
  // the products between targets, which would outgrow all the rest when there are many.
  PreciseMatrix cross;
  PreciseMatrix target_squares;  // One row.
  Array rounding;    // Entry (j, k) of cross is off by about sqrt(rounding[j] * rounding[k]).
  Array resolution;  // The relative rounding of each column's input.

  Moments() = default;
  Moments(const Dataset& data, Indices rows, Precision precision);

  Index size() const { return features + targets; }
  Array squares() const;

  // The squared norm of the rounding in each column's input.
  Array noise() const;
  // The variance of each column, and exactly 0 where it is within the noise.
  Array variance() const;

  // Makes these the moments of both sets of rows.
  void merge(const Moments& other);

  // Zero means and uncentred cross-products, for models without an intercept.
  Moments about_origin() const;
  // The moments of the first `count` features and the targets.
  Moments leading_features(Index count) const;

 private:
  void add_outer(Precise factor, const PreciseMatrix& vector);
};

// Small jobs take microseconds either way, and so get extended precision from the start.
Precision starting_precision(const Dataset& data, Index rows);

}  // namespace thetahat
