#include "linear/logistic/log_loss.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "core/product.h"
#include "core/simd.h"
#include "data/dense_design.h"
#include "data/gram.h"
#include "data/passes.h"
#include "data/value_checks.h"

namespace thetahat {
namespace {

// The least curvature of a row, as a share of its residual. See HessianRequest.
constexpr double kLeastCurvature = 1e-3;

struct Sample {
  IndexList rows;
  std::vector<double> boosts;  // One over each row's chance of being drawn.
};

// About `count` rows, with chances in proportion to `importance` and spread evenly over the data.
template <class Importance>
Sample draw(Index rows, Index count, Importance importance) {
  double total = 0;
  // The total only sets the sample's size, so some of the rows tell it well enough.
  const Index stride = rows > 50000 ? 7 : 1;
  for (Index i = 0; i < rows; i += stride) total += double(stride) * importance(i);
  const double scale = double(count) / std::max(total, 1e-290);
  constexpr Index kDrawn = 256;
  const Index parts = parts_for(8 * double(rows));
  std::vector<Sample> samples(parts);
  parallel_for(parts, [&](Index part) {
    const Indices own = part_of({0, rows}, part, parts);
    Sample sample;
    for (Index first = 0; first < own.size(); first += kDrawn) {
      const Indices block = own.slice(first, kDrawn);
      double chances[kDrawn];
      Index taken[kDrawn], found = 0;
      for (Index i = block[0], end = i + block.size(); i < end; ++i) {
        // Multiples of the golden ratio cover 0 to 1 evenly, along any stretch or stride of rows.
        const double threshold =
            double(std::uint32_t(std::uint64_t(i + 1) * 0x9E3779B9u)) * 0x1p-32;
        const double chance = scale * importance(i);
        taken[found] = i, chances[found] = chance;
        found += chance > threshold;
      }
      sample.rows.insert(sample.rows.end(), taken, taken + found);
      for (Index k = 0; k < found; ++k) sample.boosts.push_back(1 / std::min(chances[k], 1.0));
    }
    samples[part] = std::move(sample);
  });
  Sample all;
  for (const Sample& sample : samples) {
    all.rows.insert(all.rows.end(), sample.rows.begin(), sample.rows.end());
    all.boosts.insert(all.boosts.end(), sample.boosts.begin(), sample.boosts.end());
  }
  return all;
}

Matrix copy_rows(const Design& x, const IndexList& rows) {
  Matrix values = allocate(std::ssize(rows), x.cols());
  parallel_slices(values.rows(), 2 * double(values.size()), [&](Indices own) {
    x.read(Indices(rows).slice(own[0], own.size()), x.all_cols(),
           values.middleRows(own[0], own.size()));
  });
  return values;
}

}  // namespace

Matrix weighted_gram(const Design& x, Indices rows, const double* weights, Precision precision) {
  const Index features = x.cols();
  const Matrix sums = gram(x, nullptr, rows, weights, precision).hi;
  Matrix result = allocate(1 + features, 1 + features);
  result(0, 0) = sums(features, features);
  result.row(0).tail(features) = sums.col(features).head(features);
  result.bottomRightCorner(features, features) = sums.topLeftCorner(features, features);
  symmetrize(result);
  return result;
}

LogLoss::LogLoss(DesignPtr x, std::shared_ptr<const Labels> labels, bool intercept)
    : x_(std::move(x)),
      labels_(std::move(labels)),
      intercept_(intercept),
      errors_(allocate(x_->rows(), labels_->outputs())) {}

Likelihood::Shape LogLoss::shape() const {
  return {x_->rows(), x_->cols(), labels_->outputs(), intercept_, x_->entries(), x_->sparse()};
}

double LogLoss::probability(Index row, Index output) const {
  return double(labels_->classes[row] == (errors_.cols() == 1 ? 1 : output)) - errors_(row, output);
}

double LogLoss::curvature(Index row, Index output, bool exact) const {
  const double error = std::abs(errors_(row, output));
  return labels_->weight(row) * error * std::max(1 - error, exact ? 0 : kLeastCurvature);
}

// [1 X]ᵀ R over the total weight, where `to_residuals` makes R from [1 X] θ.
Vector LogLoss::reduce(const Vector& theta, FunctionRef<double(Indices, MatrixView)> to_residuals,
                       double* total) const {
  const Index outputs = errors_.cols(), features = x_->cols();
  // Whole registers of outputs spare the products their ragged edges.
  const Index width = outputs == 1 ? 1 : padded<double>(outputs);
  const ConstView given(theta.data() + outputs, features, outputs);
  Matrix widened = zeros(width > outputs ? features : 0, width);
  if (width > outputs) copy(widened.leftCols(outputs), given);
  const ConstView coefficients = width > outputs ? widened : given;
  Array intercepts = Array::Zero(width);
  intercepts.head(outputs) = theta.head(outputs);

  Matrix sums = Matrix::Zero(scan_parts(*x_, x_->rows(), width), width + 16);
  const Matrix products = scan_and_reduce(
      *x_, x_->all_rows(), coefficients, [&](Index part, Indices rows, MatrixView values) {
        Eigen::Map<Array> column(values.data, values.rows);
        if (outputs == 1) column += intercepts[0];
        for (Index i = 0; outputs > 1 && i < values.rows; ++i) values.row(i) += intercepts;
        sums(part, width) += to_residuals(rows, values.col_range(0, outputs));
        if (outputs == 1) sums(part, 0) += column.sum();
        auto own = MatrixView(sums).col_range(0, width).row(part);
        for (Index i = 0; outputs > 1 && i < values.rows; ++i) own += values.row(i);
      });
  if (total) *total = sums.col(width).sum() / labels_->total;
  Vector result(theta.size());
  result.head(outputs) = sums.leftCols(outputs).colwise().sum() * double(intercept_);
  copy({result.data() + outputs, features, outputs}, products.leftCols(outputs));
  result *= 1 / labels_->total;
  return result;
}

Evaluation LogLoss::evaluate(const Vector& theta) {
  Evaluation result;
  const auto to_residuals = [&](Indices rows, MatrixView values) {
    return labels_->to_residuals(rows, values, errors_.data());
  };
  uniform_ = theta.tail(theta.size() - errors_.cols()).isZero(0);
  result.slopes = reduce(theta, to_residuals, &result.loss);
  if (!result.slopes.allFinite()) require_finite(*x_);
  return result;
}

Vector LogLoss::hessian_times(const Vector& direction) const {
  const Index outputs = errors_.cols();
  const auto to_residuals = [&](Indices rows, MatrixView values) {
    for (Index i = 0; i < rows.size(); ++i) {
      if (outputs == 1) {
        values.data[i] *= curvature(rows[i], 0);
        continue;
      }
      // The probabilities are the class's indicator minus the errors. Measuring each change from
      // that of the row's own class takes the indicator out of both sums.
      const Index label = labels_->classes[rows[i]];
      const auto errors = ConstView(errors_).row(rows[i]);
      auto change = values.row(i);
      change -= double(change[label]);
      const double mean = -(errors * change).sum(), weight = labels_->weight(rows[i]);
      change = weight * errors * (mean - change);
      change[label] -= weight * mean;
    }
    return 0.0;
  };
  return reduce(direction, to_residuals, nullptr);
}

Matrix LogLoss::curvatures() const {
  Matrix result = allocate(errors_.rows(), errors_.cols());
  for (Index i = 0; i < result.rows(); ++i) {
    for (Index k = 0; k < result.cols(); ++k) result(i, k) = curvature(i, k) / labels_->total;
  }
  return result;
}

Matrix LogLoss::hessian(HessianRequest request) {
  const Index outputs = errors_.cols(), features = x_->cols(), size = shape().size();
  require_memory(8 * square(double(size)), "The Hessian");
  const bool sampling = 2 * request.rows < x_->rows();
  Sample sample;
  if (sampling) {
    sample = draw(x_->rows(), request.rows, [&](Index i) {
      if (outputs == 1) return curvature(i, 0);
      double sum = 0;
      for (Index k = 0; k < outputs; ++k) sum += curvature(i, k);
      return sum;
    });
  }
  const Indices rows = sampling ? Indices(sample.rows) : x_->all_rows();
  // A softmax reads the rows once for each pair of classes, which is quicker from a copy.
  const bool copying = sampling && outputs > 1 && !uniform_ && !x_->sparse() && rows.size() > 0;
  const Matrix copied = copying ? copy_rows(*x_, sample.rows) : Matrix();
  const DesignPtr source = copying ? dense_design(ConstView(copied)) : x_;

  Matrix result = allocate(size, size);
  const auto coupling = [&](Index i, Index k, Index l) {
    return k == l ? curvature(i, k, request.exact)
                  : std::max(labels_->weight(i) * probability(i, k) * probability(i, l), 0.0);
  };
  const auto gram_under = [&](FunctionRef<double(Index)> weight) {
    Matrix weights = allocate(source->rows(), 1);
    for (Index s = 0; s < rows.size(); ++s) {
      weights(copying ? s : rows[s], 0) =
          weight(rows[s]) * (sampling ? sample.boosts[s] : 1) / labels_->total;
    }
    Matrix block = weighted_gram(*source, copying ? source->all_rows() : rows, weights.data(),
                                 request.precision);
    if (!intercept_) block.row(0).setZero(), block.col(0).setZero();
    return block;
  };

  // Where all rows have the same probabilities, all blocks are multiples of one.
  const Matrix shared =
      uniform_ && outputs > 1 ? gram_under([&](Index i) { return labels_->weight(i); }) : Matrix();
  parallel_for(outputs * (outputs + 1) / 2, [&](Index pair) {
    Index k = 0, l = pair;
    while (l > k) l -= ++k;
    Matrix block = shared.size() ? shared * probability(0, k) *
                                       (k == l ? 1 - probability(0, k) : probability(0, l))
                                 : gram_under([&](Index i) { return coupling(i, k, l); });
    if (outputs == 1) return void(result = std::move(block));
    block *= k == l ? 1 : -1;
    for (const auto& [first, second] : {std::pair(k, l), std::pair(l, k)}) {
      copy(MatrixView(&result(first, second), 1 + features, 1 + features, size * outputs, outputs),
           block);
    }
  });
  if (!result.diagonal().allFinite()) {
    require_in_range(*x_, Array::Zero(features), Array::Constant(features, kInfinity), 1);
  }
  return result;
}

std::unique_ptr<Quadratic> LogLoss::quadratic() {
  if (!columns_) columns_ = std::make_shared<Columns>(x_, intercept_);
  const Index rows = errors_.rows(), outputs = errors_.cols();
  Matrix residuals(outputs, rows), weights(outputs, rows), shares(outputs > 1 ? outputs : 0, rows);
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0; i < rows; ++i) {
      const double weight = labels_->weight(i) / labels_->total;
      residuals(k, i) = weight * errors_(i, k);
      if (outputs > 1) shares(k, i) = probability(i, k);
      weights(k, i) = outputs > 1 ? weight * shares(k, i) : curvature(i, 0) / labels_->total;
    }
  }
  return std::make_unique<ColumnQuadratic>(*columns_, residuals, std::move(weights),
                                           std::move(shares));
}

LogLoss LogLoss::sampled(Index count) const {
  const Labels& all = *labels_;
  const Array favour = 1 / all.totals.max(1e-300).sqrt();
  const Sample sample =
      draw(x_->rows(), count, [&](Index i) { return all.weight(i) * favour[all.classes[i]]; });
  std::vector<std::int32_t> classes;
  Array weights(sample.rows.size());
  for (Index s = 0; s < weights.size(); ++s) {
    classes.push_back(all.classes[sample.rows[s]]);
    weights[s] = all.weight(sample.rows[s]) * sample.boosts[s];
  }
  const auto rows = std::make_shared<const Matrix>(copy_rows(*x_, sample.rows));
  LogLoss result(
      dense_design(ConstView(*rows)),
      std::make_shared<Labels>(std::move(classes), all.totals.size(), std::move(weights)),
      intercept_);
  result.own_rows_ = rows;
  return result;
}

}  // namespace thetahat
