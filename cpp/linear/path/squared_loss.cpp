#include "linear/path/squared_loss.h"

#include <numeric>

#include "core/memory.h"
#include "core/product.h"
#include "linear/path/active_set.h"

namespace thetahat {
namespace {

// A squared norm of θ, in units of the null loss, that only nearly dependent columns lead to.
constexpr double kLargeSolution = 1e7;

// The dual point is the residual, scaled down until no pure L1 term is exceeded.
double duality_gap(const Penalty& penalty, const Vector& theta, const Vector& slopes,
                   const Array& curvature, double loss) {
  double scale = 1;
  for (Index j = 0; j < theta.size(); ++j) {
    if (penalty.l1[j] > 0 && penalty.l2[j] == 0) {
      scale =
          std::min(scale, penalty.l1[j] / (penalty.l1[j] + std::abs(penalty.shrink(j, slopes[j]))));
    }
  }
  double gap = square(1 - scale) * loss;
  for (Index j = 0; j < theta.size(); ++j) {
    const double l1 = penalty.l1[j], l2 = penalty.l2[j], dual = scale * slopes[j];
    if (l1 == 0 && l2 == 0) {
      // An unpenalised variable has no finite conjugate. Its Newton decrement stands in.
      if (curvature[j] > 0)
        gap += square_over(penalty.violation(j, theta[j], slopes[j]), 2 * curvature[j]);
      continue;
    }
    gap += l1 * std::abs(theta[j]) + l2 * theta[j] * theta[j] / 2 - dual * theta[j];
    if (l2 > 0) gap += square_over(penalty.shrink(j, dual), 2 * l2);
  }
  return std::max(gap, 0.0);
}

class SquaredLoss : public PathLoss {
 public:
  explicit SquaredLoss(Limits limits) : limits_(limits) {}

  Index outputs() const override { return 1; }
  Vector null_intercepts() const override { return Vector::Zero(1); }
  double target_offset() const override { return offset_; }
  Vector slopes() override { return quadratic_->slopes(); }

  Report solve(const Penalty& penalty, Vector& theta) override {
    // The slopes would keep the rounding of a start that is far larger than any solution.
    if (theta != at_ &&
        (quadratic_->curvature() * theta.array().square()).sum() > kLargeSolution * null_loss_)
      theta.setZero();
    IndexList moved;
    for (Index j = 0; j < theta.size(); ++j) {
      if (quadratic_->curvature()[j] == 0) theta[j] = 0;
      if (theta[j] != at_[j]) moved.push_back(j);
    }
    quadratic_->move_all(moved, theta(moved) - at_(moved));

    Report report;
    const auto done = [&](const ActiveSetSolver::Status& status) {
      report.loss = std::max(null_loss_ - theta.dot(null_slopes_ + status.slopes) / 2, 0.0);
      report.gap = duality_gap(penalty, theta, status.slopes, quadratic_->curvature(), report.loss);
      // Large coefficients that cancel leave the objective itself uncertain.
      if (square(status.size) > kLargeSolution * null_loss_)
        report.gap += kEpsilon * square(status.size);
      // Half of the allowance is left for the features outside the working set.
      report.converged =
          2 * report.gap <= limits_.allowed_gap(report.loss + penalty.value(theta), null_loss_);
      // A small gap alone can hide wrong coefficients of correlated columns.
      const double slack = status.exact ? 1e-3 : 1e-2;
      return report.converged && status.violation <= slack * limits_.tolerance * status.size;
    };
    report.iterations = solver_.minimize(*quadratic_, penalty, theta, std::sqrt(2 * null_loss_),
                                         limits_.max_iterations, done);
    at_ = theta;
    return report;
  }

 protected:
  // `quadratic` is at θ = 0.
  void start(std::unique_ptr<Quadratic> quadratic) {
    quadratic_ = std::move(quadratic);
    null_slopes_ = quadratic_->slopes();
    at_.setZero(quadratic_->size());
  }

  ActiveSetSolver solver_;
  double null_loss_ = 0, offset_ = 0;

 private:
  Limits limits_;
  std::unique_ptr<Quadratic> quadratic_;
  Vector at_, null_slopes_;
};

class MomentsLoss final : public SquaredLoss {
 public:
  MomentsLoss(const Moments& moments, std::shared_ptr<const Matrix> gram, Index target,
              Limits limits)
      : SquaredLoss(limits), gram_(std::move(gram)) {
    const Index features = moments.features, y = features + target;
    Vector slopes = Vector::Zero(1 + features);
    slopes.tail(features) = moments.cross.hi.col(y).head(features) / moments.weight.hi;
    null_loss_ = std::max(moments.target_squares.hi(0, target), 0.0) / moments.weight.hi / 2;
    offset_ = moments.mean.hi(0, y);
    start(std::make_unique<GramQuadratic>(*gram_, std::move(slopes)));
  }

 private:
  std::shared_ptr<const Matrix> gram_;
};

class RowsLoss final : public SquaredLoss {
 public:
  RowsLoss(const Dataset& data, Vector targets, double target_shift, const double* validation,
           Limits limits)
      : SquaredLoss(limits),
        weights_(data.weight_vector() / data.total_weight()),
        targets_(std::move(targets)),
        intercept_(data.fit_intercept()) {
    const double mean = intercept_ ? (weights_ * targets_).sum() : 0;
    targets_ -= mean;
    offset_ = mean + target_shift;
    null_loss_ = (weights_ * targets_.square()).sum() / 2;
    if (validation) validation_ = Eigen::Map<const Array>(validation, data.rows());
    validation_ /= validation_.sum();
  }

  void restrict_to(const WorkingSet& working_set) override {
    IndexList changed = working_set.changed();
    for (Index& slot : changed) ++slot;
    solver_.factor().forget(changed);
    // A move costs the Hessian's width in one form, and twice the rows in the other.
    if (!working_set.design()->sparse() && working_set.size() <= 4 * targets_.size() + 1000) {
      update_gram(working_set, changed);
      const Index size = 1 + working_set.size();
      start(std::make_unique<GramQuadratic>(gram_.topLeftCorner(size, size), gram_slopes_));
    } else {
      gram_ = Matrix();
      columns_ = std::make_unique<Columns>(working_set.design(),
                                           intercept_ && working_set.design()->sparse());
      start(std::make_unique<ColumnQuadratic>(*columns_, (weights_ * targets_).matrix().transpose(),
                                              weights_.matrix().transpose()));
    }
  }

  double to_residuals(MatrixView predictions) const override {
    double validation = 0;
    for (Index i = 0; i < predictions.rows; ++i) {
      const double residual = targets_[i] - predictions(i, 0);
      if (validation_.size()) validation += validation_[i] * square(residual) / 2;
      predictions(i, 0) = weights_[i] * residual;
    }
    return validation;
  }

 private:
  // The columns are centred, so the intercept's row and column stay zero.
  void update_gram(const WorkingSet& working_set, const IndexList& changed) {
    const Index size = 1 + working_set.size(), old = std::max<Index>(gram_slopes_.size(), 1);
    if (size > gram_.rows()) {
      const Index capacity = round_up(size + size / 2, 16) + 8;
      Matrix grown = allocate(capacity, capacity);
      if (gram_.size()) grown.topLeftCorner(old, old) = gram_.topLeftCorner(old, old);
      grown.row(0).setZero();
      gram_ = std::move(grown);
    }
    const Matrix weighted = weights_.matrix().asDiagonal() * working_set.changed_columns();
    const ConstView left = weighted.transpose(), columns = working_set.columns();
    gram_slopes_.conservativeResizeLike(Vector::Zero(size));
    gram_slopes_(changed) = product(left, targets_).col(0);

    // The changed slots are some old ones, and then those that were added.
    const Index added = size - old, reused = left.rows - added;
    const MatrixView all = gram_, corner = all.block(old, old, added, added);
    const Matrix rows = product(left, columns.col_range(0, old - 1));
    for (Index k = 0; k < rows.rows(); ++k) {
      gram_(changed[k], 0) = 0;
      gram_.row(changed[k]).segment(1, old - 1) = rows.row(k);
    }
    for (Index first = 0; first < rows.rows(); first += 16) {
      const Index last = std::min(first + 16, rows.rows());
      for (Index j = 1; j < old; ++j) {
        for (Index k = first; k < last; ++k) gram_(j, changed[k]) = rows(k, j - 1);
      }
    }
    parallel_multiply(corner, left.row_range(reused, added), columns.col_range(old - 1, added),
                      Update::assign, Triangle::upper);
    symmetrize(corner);
  }

  Array weights_, targets_, validation_;
  bool intercept_;
  Matrix gram_;
  Vector gram_slopes_;
  std::unique_ptr<Columns> columns_;
};

}  // namespace

std::shared_ptr<const Matrix> scaled_gram(const Moments& moments) {
  const Index features = moments.features;
  auto gram = std::make_shared<Matrix>(zeros(1 + features, 1 + features));
  // A constant column loses its curvature, and so takes no part.
  const Array varying = (moments.variance().head(features) > 0).cast<double>();
  for (Index j = 0; j < features; ++j) {
    const Index count = features - j;
    gram->row(1 + j).tail(count) = moments.cross.hi.row(j).segment(j, count).array() *
                                   varying.tail(count).transpose() *
                                   (varying[j] / moments.weight.hi);
  }
  symmetrize(*gram);
  return gram;
}

std::unique_ptr<PathLoss> squared_loss(const Moments& moments, std::shared_ptr<const Matrix> gram,
                                       Index target, Limits limits) {
  return std::make_unique<MomentsLoss>(moments, std::move(gram), target, limits);
}

std::unique_ptr<PathLoss> squared_loss(const Dataset& data, Vector targets, double target_shift,
                                       const double* validation, Limits limits) {
  return std::make_unique<RowsLoss>(data, std::move(targets), target_shift, validation, limits);
}

}  // namespace thetahat
