// The steps that form the Hessian.
#include <deque>
#include <numeric>

#include "core/cholesky.h"
#include "core/product.h"
#include "linear/logistic/newton_step.h"

namespace thetahat {
namespace {

// A float32 Hessian serves while every column keeps this share of its curvature from the others.
constexpr double kRoughPivot = 1e-5;
constexpr double kStandardPivot = 1e-13;
constexpr std::size_t kCorrections = 12;

// Rough nanoseconds.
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
    // Dividing the slopes instead of multiplying the Hessian keeps its factor.
    Penalty scaled = penalty;
    scaled.l1 /= stiffness_;
    const Array l2_pull = (l2_ = penalty.l2) * theta.array();
    GramQuadratic model(hessian_, (slopes.array() - l2_pull) / stiffness_ + l2_pull);
    return penalised_direction(solver_, model, scaled, theta, accuracy / 10);
  }

  // An old Hessian is mostly too large by one factor, as all rows get surer along a path.
  void observe(const Vector& step, const Vector& fall) override {
    const double penalised = (l2_ * step.array().square()).sum();
    const double ratio =
        (step.dot(fall) + penalised) / (step.dot(product(hessian_, step).col(0)) + penalised);
    if (ratio > 0) stiffness_ = std::clamp(ratio, 0.6, 1.4);
  }

 private:
  void start_over() override {
    solver_.factor().clear();
    stiffness_ = 1;
    if (request_.precision == Precision::rough) hessian_.diagonal() *= 1 + kRoughPivot;
  }

  ActiveSetSolver solver_;
  Array l2_;
  double stiffness_ = 1;  // The curvature along the last step, over the Hessian's.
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
}  // namespace thetahat
