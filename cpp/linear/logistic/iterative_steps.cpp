// The steps that never form the Hessian.
#include "core/cholesky.h"
#include "core/conjugate_gradient.h"
#include "core/product.h"
#include "data/passes.h"
#include "data/value_checks.h"
#include "linear/logistic/newton_step.h"

namespace thetahat {
namespace {

class ColumnStep final : public NewtonStep {
 public:
  explicit ColumnStep(LogLoss& loss) : loss_(loss) {}

  void refresh(Effort) override {
    model_ = loss_.quadratic();
    curvature_ = model_->curvature();
  }

  Vector direction(const Penalty& penalty, const Vector& theta, const Vector&,
                   double accuracy) override {
    solver_.factor().clear();
    return penalised_direction(solver_, *model_, penalty, theta, accuracy);
  }

 private:
  LogLoss& loss_;
  std::unique_ptr<Quadratic> model_;
  ActiveSetSolver solver_;
};

class IterativeStep final : public NewtonStep {
 public:
  explicit IterativeStep(LogLoss& loss) : loss_(loss), shape_(loss.shape()) {}

  void refresh(Effort) override {
    const Matrix weights = loss_.curvatures();
    Matrix squares(shape_.outputs, 0);
    const Matrix sums = combine_rows(loss_.x(), weights, &squares).transpose();
    squares.transposeInPlace();
    totals_ = weights.colwise().sum().array().max(1e-300);
    require_in_range(loss_.x(), Array::Zero(shape_.features),
                     squares.rowwise().sum().array().max(1e-250), 1);
    means_ = (sums.array().rowwise() / totals_.transpose()) * double(shape_.intercept);
    curvature_.resize(shape_.size());
    as_matrix(curvature_).row(0) = totals_ * double(shape_.intercept);
    as_matrix(curvature_).bottomRows(shape_.features) =
        (squares.array() - means_.array() * sums.array()).max(1e-13 * squares.array());

    // The classes of a softmax have much the same Hessian, so one Gram matrix preconditions them
    // all.
    Likelihood::Shape one_class = shape_;
    one_class.outputs = 1;
    if (shape_.outputs > 1 &&
        hessian_cost(one_class) * evaluation_time(one_class) < 5 * evaluation_time(shape_) &&
        shape_.features < shape_.rows) {
      const Vector mean_weights = weights.rowwise().mean();
      shared_gram_ =
          weighted_gram(loss_.x(), loss_.x().all_rows(), mean_weights.data(), Precision::standard);
    }
  }

  Vector direction(const Penalty& penalty, const Vector& theta, const Vector& slopes,
                   double accuracy) override {
    const Vector pulls = slopes.array() - penalty.l2 * theta.array();
    if (shared_gram_.size()) factor_shared(penalty.l2);
    // Most eigenvalues of a broad problem equal the penalty, a cluster that plain Jacobi would
    // smear.
    if (first_curvature_.size() == 0) first_curvature_ = curvature_;
    const Array diagonal = 0.04 * curvature_.max(1e-9 * first_curvature_) + penalty.l2;
    const Array inverse = (diagonal > 0).select(1 / diagonal, 0);
    double first = -1;
    const auto done = [&](const ConjugateGradientState& state, const Vector&) {
      if (first < 0) first = state.residual;
      return state.residual <= square(accuracy) * first;
    };
    Vector result = Vector::Zero(theta.size());
    work_ += double(conjugate_gradient(
                        result, pulls,
                        [&](const Vector& v) -> Vector {
                          return loss_.hessian_times(v).array() + penalty.l2 * v.array();
                        },
                        [&](const Vector& r) { return precondition(r, inverse); }, done, 500)
                        .iterations);
    return result;
  }

 private:
  template <class Flat>
  Eigen::Map<Matrix> as_matrix(Flat& flat) const {
    return {flat.data(), 1 + shape_.features, shape_.outputs};
  }

  void factor_shared(const Array& l2) {
    shared_.clear();
    const MatrixView matrix = shared_.extend(shared_gram_.rows());
    copy(matrix, shared_gram_);
    for (Index j = 0; j < matrix.rows; ++j) {
      matrix(j, j) = matrix(j, j) * (1 + 1e-9) + l2[j * shape_.outputs];
      if (matrix(j, j) == 0) matrix(j, j) = 1;
    }
    if (!shape_.intercept) matrix.row(0).tail(shape_.features).setZero();
    if (!shared_.factor_extension(0).empty()) shared_gram_ = Matrix();
  }

  Vector precondition(Vector residual, const Array& inverse) const {
    auto values = as_matrix(residual);
    auto features = values.bottomRows(shape_.features).array();
    const auto keep_sums_zero = [&] {
      if (shape_.outputs > 1) values.colwise() -= Vector(values.rowwise().mean());
    };
    keep_sums_zero();
    if (shared_gram_.size()) {
      shared_.solve(values);
    } else if (shape_.outputs == 1) {
      // The diagonal of the centred columns, so that their means don't couple them to the
      // intercept.
      const Eigen::Map<const Vector> means(means_.data(), shape_.features);
      residual.tail(shape_.features) -= residual[0] * means;
      residual.array() *= inverse;
      residual[0] -= residual.tail(shape_.features).dot(means);
    } else {
      features -= means_.array().rowwise() * values.row(0).array();
      residual.array() *= inverse;
      values.row(0).array() -= (features * means_.array()).colwise().sum();
    }
    keep_sums_zero();
    return residual;
  }

  LogLoss& loss_;
  Likelihood::Shape shape_;
  Array totals_, first_curvature_;
  Matrix means_, shared_gram_;
  Cholesky shared_;
};

}  // namespace

std::unique_ptr<NewtonStep> iterative_step(LogLoss& l) {
  return std::make_unique<IterativeStep>(l);
}
std::unique_ptr<NewtonStep> column_step(LogLoss& l) { return std::make_unique<ColumnStep>(l); }

}  // namespace thetahat
