#include "linear/ridge/dual_equations.h"

#include <numeric>

#include "core/memory.h"
#include "core/parallel.h"
#include "data/column_summary.h"
#include "data/gram.h"
#include "data/passes.h"

namespace thetahat {

DualEquations::DualEquations(const Dataset& data, bool standardize, bool unpenalised,
                             double largest_alpha, Precision precision)
    : data_(data), precision_(precision) {
  for (Index i = 0; i < data.rows(); ++i) {
    if (data.weight(i) > 0) rows_.push_back(i);
  }
  const Index count = std::ssize(rows_);
  roots_ = data.weight_vector()(rows_).array().sqrt();
  shares_ = PreciseMatrix(1, count);
  Precise total;
  for (Index i = 0; i < count; ++i) {
    shares_.set(0, i, Precise::product(roots_[i], roots_[i]));
    total = total + shares_(0, i);
  }
  shares_.scale_row(0, data.fit_intercept() ? Precise(1) / total : 0.0);

  const ColumnSummary columns(data);
  column_weights_ = Array::Ones(data.features());
  if (standardize) column_weights_ /= standard_units(columns.variance);
  if (standardize || unpenalised) {
    column_weights_ *= (columns.spread(data.fit_intercept()) > 0).cast<double>();
  }
  limit_dominant_columns(columns.weight * columns.spread(data.fit_intercept()) * column_weights_,
                         largest_alpha);
  column_noise_ = columns.noise * (column_weights_ > 0).cast<double>();

  targets_ = PreciseMatrix(data.read_targets(precision)).select_rows(rows_);
  target_means_ = product(shares_, targets_);
  for (Index i = 0; i < count; ++i) {
    targets_.add_row(i, -1.0, target_means_, 0);
    targets_.scale_row(i, roots_[i]);
  }
  Products products = row_products(column_weights_);
  gram_ = std::move(products.gram);
  rounding_ = std::move(products.rounding);
  intercept_eigenvalue_ = products.intercept_eigenvalue;
}

// A column in huge units would drown the others in the rows' products, even in double-double. Its
// penalty is nothing beside theirs, and stays so when the column is scaled down to a safe lead.
void DualEquations::limit_dominant_columns(const Array& squares, double alpha) {
  constexpr double kSafeLead = 1e14, kUsableLead = 1e23;
  std::vector<double> sizes(squares.begin(), squares.end());
  std::erase(sizes, 0.0);
  if (sizes.empty()) return;
  // The largest columns, one for each row, are those that the fit rests on.
  const auto last_needed = sizes.begin() + std::min(sizes.size(), rows_.size()) - 1;
  std::nth_element(sizes.begin(), last_needed, sizes.end(), std::greater());
  const double ceiling = kSafeLead * std::max(*last_needed, alpha);
  column_weights_ *= (squares > ceiling).select(ceiling / squares, 1);
  const double drowned = std::min(squares.maxCoeff(), ceiling) / kUsableLead;
  smallest_alpha_ = *last_needed >= drowned ? 0 : std::min(drowned, alpha);
}

DualEquations::Products DualEquations::row_products(const Array& column_weights) const {
  const Design& x = data_.x(precision_);
  const double* weights = (column_weights == 1).all() ? nullptr : column_weights.data();
  Products result{gram(TransposedDesign(x), nullptr, x.all_cols(), weights, precision_), {}};
  PreciseMatrix& k = result.gram;
  const Index count = std::ssize(rows_);
  if (count < data_.rows()) k = k.select_upper(rows_);
  const Array lengths = k.hi.diagonal().head(count), shares = shares_.hi.row(0);
  result.rounding = gram_error(precision_) * roots_.square() * (lengths + (shares * lengths).sum());

  if (data_.fit_intercept()) {
    // Centring the rows takes m[i] + m[j] - mean(m) from each entry, where m = K shares.
    PreciseMatrix pulls(1, count), ones(Matrix::Ones(1, count));
    for (Index i = 0; i < count; ++i) {
      pulls.add_row(0, shares_(0, i), k, i, i, count);
      for (Index j = i + 1; j < count; ++j) pulls.add(0, i, k(i, j) * shares_(0, j));
    }
    const Precise middle = product(shares_, pulls.transposed())(0, 0);
    const double mean_length = (shares * lengths).sum() - middle.hi;
    const double lift = (mean_length > 0 ? mean_length : 1) / double(count);
    result.intercept_eigenvalue = lift * roots_.square().sum();
    for (Index i = 0; i < count; ++i) {
      k.add_row(i, -1.0, pulls, 0, i, count);
      k.add_row(i, middle + lift - pulls(0, i), ones, 0, i, count);
    }
  }
  for (Index i = 0; data_.weights() && i < count; ++i) {
    for (Index j = i; j < count; ++j) k.set(i, j, k(i, j) * Precise::product(roots_[i], roots_[j]));
  }
  return result;
}

GramSystem DualEquations::system() const {
  GramSystem result{&gram_,
                    IndexList(rows_.size()),
                    Array::Ones(roots_.size()),
                    rounding_,
                    roots_.square() * (column_noise_ * column_weights_).sum(),
                    precision_ == Precision::extended};
  std::iota(result.used.begin(), result.used.end(), 0);
  return result;
}

// Which rows depend on others must not hinge on the columns' units, so it is judged with each
// column in units of its own noise. The minimum norm is then taken in the user's units.
PreciseMatrix DualEquations::solve_unpenalised(PreciseMatrix targets, Index& rank) const {
  constexpr double kNoise = square(kEpsilon);  // A noise of 1 could make the products overflow.
  const Array in_noise_units = (column_noise_ > 0).select(kNoise / column_noise_, 0);
  Products judged = row_products(in_noise_units);
  const Array noise = roots_.square() * kNoise * double((column_noise_ > 0).count());
  const Index count = roots_.size();
  const PreciseCholesky dependence(judged.gram.block(0, 0, count, count), noise, judged.rounding);
  rank = dependence.rank();

  project_out(dependence.null_vectors(), targets);
  GramSystem independent = system();
  independent.used.assign(dependence.order().begin(), dependence.order().begin() + rank);
  std::sort(independent.used.begin(), independent.used.end());
  independent.rounding = rounding_(independent.used);
  independent.penalty = independent.noise = Array::Zero(rank);
  const PreciseMatrix solved =
      independent.precise_factor(0).solve(targets.select_rows(independent.used));
  PreciseMatrix result(count, targets_.cols());
  for (Index i = 0; i < rank; ++i) result.add_row(independent.used[i], 1.0, solved, i);
  return result;
}

// Turns solutions a into multipliers S a of the uncentred rows, which must sum to zero.
void DualEquations::centre_weighted(PreciseMatrix& values) const {
  PreciseMatrix sums(1, values.cols());
  for (Index i = 0; i < values.rows(); ++i) {
    values.scale_row(i, roots_[i]);
    sums.add_row(0, 1.0, values, i);
  }
  for (Index i = 0; i < values.rows(); ++i) values.add_row(i, -shares_(0, i), sums, 0);
}

// multipliersᵀ X. Columns in large units cancel here, so it keeps the precision of the solve.
PreciseMatrix DualEquations::coefficients(const PreciseMatrix& multipliers) const {
  const Design& x = data_.x(precision_);
  if (precision_ != Precision::extended) {
    Matrix all_rows = zeros(x.rows(), multipliers.cols());
    for (Index i = 0; i < multipliers.rows(); ++i) all_rows.row(rows_[i]) = multipliers.hi.row(i);
    return PreciseMatrix(combine_rows(x, all_rows));
  }
  PreciseMatrix result(multipliers.cols(), x.cols());
  parallel_slices(x.cols(), 4 * x.entries(), [&](Indices cols) {
    PreciseMatrix row(1, x.cols());
    for (Index i = 0; i < multipliers.rows(); ++i) {
      check_interrupt();
      x.read({rows_[i], 1}, cols, row.hi.middleCols(cols[0], cols.size()));
      for (Index m = 0; m < result.rows(); ++m) {
        result.add_row(m, multipliers(i, m), row, 0, cols[0], cols[0] + cols.size());
      }
    }
  });
  return result;
}

std::optional<NormalEquations::Solution> DualEquations::solve(const Vector& alphas) const {
  const GramSystem equations = system();
  const Index count = equations.size(), targets = targets_.cols(), models = alphas.size() * targets;
  NormalEquations::Solution solution{{models, data_.features()}};
  PreciseMatrix multipliers(count, models + 1);  // The last column gives the features' means.
  // The multipliers have the units of y / X², which would leave the range of doubles first.
  const double unit = std::exp2(
      std::round(std::log2(gram_.hi(0, 0) + 1e-280) / 2 - std::log2(targets_.hi.norm() + 1e-140)));
  PreciseMatrix right = targets_;
  right.hi *= unit, right.lo *= unit;
  for (Index k = 0; k < alphas.size(); ++k) {
    check_interrupt();
    PreciseMatrix solved = right;
    solution.rank = count;
    if (const auto factor = equations.fast_factor(alphas[k])) {
      factor->solve(solved.hi);
      solved.lo.setZero();
    } else if (!equations.extended) {
      return std::nullopt;
    } else {
      // A penalty that is lost in the rounding of dependent rows acts as none.
      const auto precise =
          alphas[k] > 0 ? std::optional(equations.precise_factor(alphas[k])) : std::nullopt;
      solved = precise && precise->rank() == count ? precise->solve(right)
                                                   : solve_unpenalised(right, solution.rank);
    }
    centre_weighted(solved);
    multipliers.hi.middleCols(k * targets, targets) = solved.hi;
    multipliers.lo.middleCols(k * targets, targets) = solved.lo;
  }
  solution.rank -= data_.fit_intercept();
  for (Index i = 0; i < count; ++i) multipliers.set(i, models, shares_(0, i));

  const PreciseMatrix combined = coefficients(multipliers);
  const Vector means = combined.hi.row(models).transpose() + data_.x(precision_).shift();
  const Vector target_means = target_means_.hi.row(0).transpose() + data_.y(precision_).shift();
  solution.coef = combined.hi.topRows(models) / unit * column_weights_.matrix().asDiagonal();
  for (Index m = 0; m < models; ++m) {
    solution.intercept[m] = target_means[m % targets] - solution.coef.row(m).dot(means);
  }
  return solution;
}

}  // namespace thetahat
