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

  // Each factor brings its input's rounding, which centring has made relatively larger.
  Array resolution() const override {
    const Array inputs = inputs_->resolution() * (1 + (centre_.array() / scale_.array()).abs());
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

}  // namespace

std::shared_ptr<Design> polynomial_design(DesignPtr inputs, Vector centre, Vector scale,
                                          MatrixOf<Index> factors) {
  const Index count = inputs->cols();
  require(centre.size() == count && scale.size() == count && factors.size() > 0 &&
              factors.maxCoeff() < count && factors.col(0).minCoeff() >= 0,
          "The polynomial's terms do not fit its ", count, " inputs.");
  return std::make_shared<PolynomialDesign>(std::move(inputs), std::move(centre), std::move(scale),
                                            std::move(factors));
}

}  // namespace thetahat
