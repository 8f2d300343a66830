#include "data/polynomial_design.h"

#include "core/errors.h"
#include "data/lines.h"

namespace thetahat {
namespace {

class PolynomialDesign final : public Design {
 public:
  PolynomialDesign(DesignPtr inputs, Vector centre, Vector scale, MatrixOf<Index> factors)
      : Design(inputs->rows(), factors.rows()),
        inputs_(std::move(inputs)),
        centre_(std::move(centre)),
        scale_(std::move(scale)),
        factors_(std::move(factors)) {
    shift_.setZero(cols());
  }

  void read(Indices rows, Indices cols, MatrixView out) const override {
    constexpr Index kRows = 128;
    Matrix scaled(inputs_->cols(), std::min(kRows, rows.size()));
    for (Index first = 0; first < rows.size(); first += kRows) {
      const Indices block = rows.slice(first, kRows);
      const MatrixView inputs = MatrixView(scaled).col_range(0, block.size());
      inputs_->read(block, inputs_->all_cols(), inputs.transposed());
      for (Index j = 0; j < inputs.rows; ++j) {
        inputs.row(j) = (inputs.row(j) - centre_[j]) * (1 / scale_[j]);
      }
      read_lines({0, block.size()}, out.row_range(first, kRows).transposed(),
                 [&](Index l, Indices at, double* line) {
                   const ConstView source = inputs.col_range(at[0], at.size());
                   const auto factors = factors_.row(cols[l]);
                   Eigen::Map<Array> term(line, at.size());
                   term = source.row(factors[0]);
                   for (Index k = 1; k < factors.size() && factors[k] >= 0; ++k) {
                     term *= source.row(factors[k]);
                   }
                   term -= shift_[cols[l]];
                 });
    }
  }

  bool stored_by_columns() const override { return true; }

  const Design& source() const override { return *inputs_; }

  Array resolution() const override {
    const Array inputs = inputs_->resolution();
    Array result = Array::Zero(cols());
    for (Index t = 0; t < cols(); ++t) {
      for (const Index j : factors_.row(t)) result[t] = std::max(result[t], j < 0 ? 0 : inputs[j]);
    }
    return result;
  }

 private:
  std::shared_ptr<Design> clone() const override {
    return std::make_shared<PolynomialDesign>(*this);
  }

  DesignPtr inputs_;
  Vector centre_, scale_;
  MatrixOf<Index> factors_;
};

// A row for each term, listing its factors and ending early at -1.
MatrixOf<Index> list_factors(Index inputs, Index degree) {
  IndexList flat;
  for (Index length = 1; length <= degree; ++length) {
    for (IndexList term(length, 0);;) {
      flat.insert(flat.end(), term.begin(), term.end());
      flat.insert(flat.end(), degree - length, -1);
      const auto saturated = std::find(term.begin(), term.end(), inputs - 1);
      if (saturated == term.begin()) break;
      std::fill(saturated - 1, term.end(), saturated[-1] + 1);
    }
  }
  return Eigen::Map<MatrixOf<Index>>(flat.data(), std::ssize(flat) / degree, degree);
}

}  // namespace

std::shared_ptr<Design> polynomial_design(DesignPtr inputs, Vector centre, Vector scale,
                                          Index degree) {
  const Index count = inputs->cols();
  double terms = 1;
  for (Index k = 1; k <= std::min<Index>(degree, 100); ++k) terms *= double(count + k) / double(k);
  require(centre.size() == count && scale.size() == count && degree >= 1 && degree <= 100 &&
              terms < 1e6,
          "The polynomial's degree or scaling does not fit its ", count, " inputs.");
  return std::make_shared<PolynomialDesign>(std::move(inputs), std::move(centre), std::move(scale),
                                            list_factors(count, degree));
}

}  // namespace thetahat
