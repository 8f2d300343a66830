#include "linear/logistic/newton_step.h"

#include <deque>
#include <numeric>

#include "core/cholesky.h"
#include "core/conjugate_gradient.h"
#include "core/product.h"
#include "data/passes.h"
#include "data/value_checks.h"
#include "linear/path/active_set.h"

namespace thetahat {
namespace {

// A float32 Hessian serves while every column keeps this share of its curvature from the others.
constexpr double kRoughPivot = 1e-5;
constexpr double kStandardPivot = 1e-13;
constexpr std::size_t kCorrections = 12;

// Rough nanoseconds.
double evaluation_time(const Likelihood::Shape& shape) {
  const double outputs = double(shape.outputs), per_entry = shape.sparse ? 1.5 : 0.5;
  return 500 + shape.entries * per_entry * (1 + (outputs - 1) / 8) +
         4 * double(shape.rows) * outputs;
}

double hessian_time_per_row(const Likelihood::Shape& shape) {
  const double length = shape.entries / double(shape.rows), width = double(shape.features);
  const double dense = 8 + 0.5 * width + square(width + 16) / 150;
  const double pairs = double(shape.outputs * (shape.outputs + 1)) / 2;
  return pairs * (shape.sparse ? std::min(10 + square(length + 1), dense) : dense);
}

// Enough rows for a good preconditioner, and more while they cost less than half an evaluation.
Index sample_size(const Likelihood::Shape& shape) {
  const double affordable = evaluation_time(shape) / 2 / hessian_time_per_row(shape);
  const Index rows = std::max(Index(affordable), 1000 + 10 * shape.size());
  return 2 * rows < shape.rows ? rows : shape.rows;
}

// Holds a Hessian that is as cheap as the problem has so far allowed.
class HessianStep : public NewtonStep {
 public:
  explicit HessianStep(Likelihood& likelihood)
      : likelihood_(likelihood),
        shape_(likelihood.shape()),
        request_{sample_size(shape_), Precision::rough} {
    // Small products gain less from float32 than the conversion costs.
    if (shape_.features < 24) request_.precision = Precision::standard;
  }

  void refresh(Effort effort) override {
    request_.rows = rows_for(effort);
    if (effort == Effort::thorough) request_.precision = Precision::standard;
    hessian_ = likelihood_.hessian(request_);
    curvature_ = hessian_.diagonal();
    // A sample that missed a rare feature would hold its coefficient still.
    if (request_.rows < shape_.rows &&
        (curvature_.tail(shape_.size() - shape_.outputs) == 0).any()) {
      request_.rows = shape_.rows;
      return refresh(Effort::same);
    }
    start_over();
  }
  double refresh_cost(Effort effort) const override {
    return hessian_cost(shape_, rows_for(effort));
  }
  bool trustworthy() const override {
    return request_.rows == shape_.rows && request_.precision == Precision::standard;
  }

 protected:
  virtual void start_over() = 0;

  Index rows_for(Effort effort) const {
    if (effort == Effort::same) return request_.rows;
    return effort == Effort::more && 8 * request_.rows < shape_.rows ? 4 * request_.rows
                                                                     : shape_.rows;
  }

  Likelihood& likelihood_;
  Likelihood::Shape shape_;
  HessianRequest request_;
  Matrix hessian_;
};

class FactoredStep final : public HessianStep {
 public:
  using HessianStep::HessianStep;

  Vector direction(const Penalty& penalty, const Vector& theta, const Vector& slopes,
                   double) override {
    if (l2_.size() == 0 || (l2_ != penalty.l2).any()) factor(penalty.l2);
    // The two-loop recursion of L-BFGS, around the factor.
    Vector result = slopes.array() - l2_ * theta.array();
    std::vector<Vector> images;
    std::vector<double> shares;
    for (const auto& [step, fall] : corrections_) {
      const Vector& image = images.emplace_back(fall.array() + l2_ * step.array());
      result -= shares.emplace_back(step.dot(result) / step.dot(image)) * image;
    }
    Vector solved = result(free_);
    factor_.solve(solved);
    result.setZero();
    result(free_) = solved;
    for (Index k = std::ssize(images) - 1; k >= 0; --k) {
      const Vector& step = corrections_[k].first;
      result += (shares[k] - images[k].dot(result) / step.dot(images[k])) * step;
    }
    return result;
  }

  void observe(const Vector& step, const Vector& fall) override {
    if (step.dot(fall) > 1e-22) corrections_.emplace_front(step, fall);
    if (corrections_.size() > kCorrections) corrections_.pop_back();
  }

 private:
  void start_over() override { l2_.resize(0), corrections_.clear(); }

  void factor(const Array& l2) {
    const Index size = shape_.size(), outputs = shape_.outputs;
    factor_.clear();
    const MatrixView matrix = factor_.extend(size);
    copy(matrix, hessian_);
    for (Index j = 0; j < size; ++j) matrix(j, j) += l2[j];
    // Adding the same to all of a feature's coefficients changes no probability. The slopes have no
    // part in that direction, so it can be given any curvature.
    for (Index j = 0; outputs > 1 && j < size; j += outputs) {
      const double lift = curvature_.segment(j, outputs).minCoeff();
      for (Index k = 0; k < outputs; ++k) matrix.block(j, j, outputs, outputs).row(k) += lift;
    }
    const bool rough = request_.precision == Precision::rough;
    const IndexList left_out = factor_.factor_extension(rough ? kRoughPivot : kStandardPivot);
    const auto has_curvature = [&](Index j) { return curvature_[j] > 0; };
    if (!trustworthy() && std::any_of(left_out.begin(), left_out.end(), has_curvature)) {
      refresh(Effort::thorough);
      return factor(l2);
    }
    free_.resize(size);
    std::iota(free_.begin(), free_.end(), 0);
    std::erase_if(free_,
                  [&](Index j) { return std::binary_search(left_out.begin(), left_out.end(), j); });
    l2_ = l2;
  }

  Cholesky factor_;
  IndexList free_;  // The rest depend on these, and stay as they are.
  Array l2_;
  std::deque<std::pair<Vector, Vector>> corrections_;  // Newest first.
};

// The minimum of the quadratic model plus the penalty, as a step from `theta`.
Vector penalised_direction(ActiveSetSolver& solver, Quadratic& model, const Penalty& penalty,
                           const Vector& theta, double accuracy) {
  Vector target = theta;
  // A variable that no row bears on any more answers to the penalty alone.
  for (Index j = 0; j < theta.size(); ++j) {
    if (model.curvature()[j] == 0 && penalty.l1[j] > 0) target[j] = 0;
  }
  double first = -1;
  solver.minimize(model, penalty, target, 1, 200, [&](const ActiveSetSolver::Status& status) {
    if (first < 0) first = status.violation;
    return status.exact || status.violation <= accuracy * first;
  });
  return target - theta;
}

class ProximalStep final : public HessianStep {
 public:
  explicit ProximalStep(Likelihood& likelihood) : HessianStep(likelihood) {
    // There are no corrections to make up for a sample here, and a softmax's Hessian is singular.
    request_.rows = std::max(request_.rows, 10000 + 100 * shape_.size());
    if (2 * request_.rows >= shape_.rows) request_.rows = shape_.rows;
    if (shape_.outputs > 1) request_.precision = Precision::standard;
  }

  Vector direction(const Penalty& penalty, const Vector& theta, const Vector& slopes,
                   double accuracy) override {
    GramQuadratic model(hessian_, slopes);
    return penalised_direction(solver_, model, penalty, theta, accuracy / 10);
  }

 private:
  void start_over() override {
    solver_.factor().clear();
    if (request_.precision == Precision::rough) hessian_.diagonal() *= 1 + kRoughPivot;
  }

  ActiveSetSolver solver_;
};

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
    const Array diagonal = 0.01 * curvature_.max(1e-9 * first_curvature_) + penalty.l2;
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

double hessian_cost(const Likelihood::Shape& shape, Index rows) {
  const double size = double(shape.size());
  const double forming = hessian_time_per_row(shape) * double(rows ? rows : sample_size(shape));
  const double per_block = 1500 * square(double(shape.outputs));
  return (forming + per_block + 4 * square(size) + size * square(size) / 100) /
         evaluation_time(shape);
}

std::unique_ptr<NewtonStep> factored_step(Likelihood& l) {
  return std::make_unique<FactoredStep>(l);
}
std::unique_ptr<NewtonStep> proximal_step(Likelihood& l) {
  return std::make_unique<ProximalStep>(l);
}
std::unique_ptr<NewtonStep> iterative_step(LogLoss& l) {
  return std::make_unique<IterativeStep>(l);
}
std::unique_ptr<NewtonStep> column_step(LogLoss& l) { return std::make_unique<ColumnStep>(l); }

}  // namespace thetahat
