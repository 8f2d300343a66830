#include "linear/logistic/logistic.h"

#include <numeric>

#include "core/errors.h"
#include "data/column_summary.h"
#include "data/passes.h"
#include "linear/logistic/firth.h"
#include "linear/logistic/newton.h"
#include "linear/logistic/row_space.h"

namespace thetahat {
namespace {

// A start from a sample of 1 / kSampleRatio of the rows spares the first passes over them all.
constexpr Index kSampleRatio = 16;
constexpr Index kRowsPerVariable = 30;

// Moves `theta` to within the sample's own statistical error of the optimum.
void start_from_sample(const LogLoss& loss, const Penalty& penalty, double null_loss,
                       Vector& theta) {
  const Likelihood::Shape shape = loss.shape();
  const Index count = shape.rows / kSampleRatio;
  if (shape.sparse || count < kRowsPerVariable * shape.size() + 500) return;
  LogLoss sample = loss.sampled(count);
  try {
    Vector found = theta;
    start_from_sample(sample, penalty, null_loss, found);
    const double noise = null_loss * double(shape.size()) / double(count);
    const Report report =
        Newton(sample, null_loss, {.max_iterations = 15}).minimize(penalty, found, noise);
    if (report.converged) theta = found;
  } catch (const BadInput&) {
    // The first pass over all rows raises it again, with the row's true number.
  }
}

class LogisticLoss final : public PathLoss {
 public:
  LogisticLoss(std::shared_ptr<const Labels> labels, bool intercept, Limits limits)
      : labels_(std::move(labels)), intercept_(intercept), limits_(limits) {}

  void cover(DesignPtr x, bool firth) {
    in_memory_ = std::make_unique<LogLoss>(std::move(x), labels_, intercept_);
    if (firth) return cover(std::make_unique<FirthLoss>(*in_memory_));
    newton_.emplace(*in_memory_, labels_->null_loss(intercept_), limits_);
  }

  void cover(std::unique_ptr<Likelihood> likelihood) {
    other_ = std::move(likelihood);
    newton_.emplace(*other_, labels_->null_loss(intercept_), limits_);
  }

  Index outputs() const override { return labels_->outputs(); }
  Vector null_intercepts() const override { return labels_->null_intercepts(intercept_); }
  void restrict_to(const WorkingSet& working_set) override { cover(working_set.design(), false); }
  void widen_to(const Design& x) override { cover(x.shared_from_this(), false); }
  Vector slopes() override { return newton_->slopes(); }

  Report solve(const Penalty& penalty, Vector& theta) override {
    const Index count = outputs();
    if (!intercept_) theta.head(count).setZero();
    if (theta.size() == count) return {.loss = labels_->null_loss(intercept_)};
    if (!newton_->started() && !other_ && theta.tail(theta.size() - count).isZero(0)) {
      start_from_sample(*in_memory_, penalty, labels_->null_loss(intercept_), theta);
    }
    if (!newton_->started()) centre_classes(penalty, theta);
    const Report report = newton_->minimize(penalty, theta);
    centre_classes(penalty, theta);
    newton_->accept_equivalent(theta);
    return report;
  }

  double to_residuals(MatrixView predictions) const override {
    labels_->to_residuals({0, predictions.rows}, predictions);
    for (Index i = 0; i < predictions.rows; ++i) {
      for (Index k = 0; k < predictions.cols; ++k) predictions(i, k) /= labels_->total;
    }
    return 0;
  }

 private:
  // Adding the same to all classes changes nothing, so where no L1 term decides, the sum is zero.
  void centre_classes(const Penalty& penalty, Vector& theta) const {
    const Index count = outputs();
    for (Index j = 0; count > 1 && j < theta.size(); j += count) {
      if (penalty.l1[j] == 0) theta.segment(j, count).array() -= theta.segment(j, count).mean();
    }
  }

  std::shared_ptr<const Labels> labels_;
  bool intercept_;
  Limits limits_;
  std::unique_ptr<LogLoss> in_memory_;
  std::unique_ptr<Likelihood> other_;
  std::optional<Newton> newton_;
};

// A loss on the reduced design of a RowSpace, presented as one on all features.
class ReducedLoss final : public PathLoss {
 public:
  // `first_share` is the first feature's share of the penalty, which tells the penalty's strength.
  ReducedLoss(std::unique_ptr<LogisticLoss> reduced, std::shared_ptr<const RowSpace> space,
              double first_share)
      : reduced_(std::move(reduced)), space_(std::move(space)), first_share_(first_share) {
    reduced_->cover(space_->reduced(), false);
    theta_.setZero((1 + space_->reduced()->cols()) * outputs());
    theta_.head(outputs()) = null_intercepts();
  }

  Index outputs() const override { return reduced_->outputs(); }
  Vector null_intercepts() const override { return reduced_->null_intercepts(); }

  Report solve(const Penalty& penalty, Vector& theta) override {
    Penalty plain{Array::Zero(theta_.size()),
                  Array::Constant(theta_.size(), penalty.l2[outputs()] / first_share_), outputs()};
    plain.l2.head(outputs()).setZero();
    Report report = reduced_->solve(plain, theta_);
    theta = space_->expand(theta_, outputs());
    // Without a penalty, independent rows are separated along every feature.
    report.diverging.resize(report.diverging.empty() ? 0 : theta.size() / outputs() - 1);
    std::iota(report.diverging.begin(), report.diverging.end(), 1);
    return report;
  }

 private:
  std::unique_ptr<LogisticLoss> reduced_;
  std::shared_ptr<const RowSpace> space_;
  double first_share_;
  Vector theta_;
};

// The rows' products cost about as much as rows / 50 passes, and save some hundred.
bool worth_reducing(const Design& x, const PenaltyShape& shape) {
  const bool all_penalised =
      shape.factors.size() == 0 || (shape.factors.size() == x.cols() && (shape.factors > 0).all());
  return shape.l1_ratio == 0 && all_penalised && !x.sparse() && x.cols() >= 3 * x.rows() &&
         x.cols() > 200 && x.rows() <= 3000;
}

// Screening copies the working set's columns, which of tall data must stay a small part.
bool is_tall(const Design& x) { return !x.sparse() && x.rows() >= 50 * x.cols(); }

bool worth_screening(const Design& x, const std::vector<PenaltyShape>& shapes) {
  const auto sparse_model = [](const PenaltyShape& shape) { return shape.l1_ratio > 0; };
  if (x.cols() <= 150) return false;
  if (!is_tall(x)) return std::ranges::any_of(shapes, sparse_model);
  return std::ranges::all_of(shapes, [&](const PenaltyShape& shape) {
    return sparse_model(shape) && 20 * (shape.factors == 0).count() < x.cols();
  });
}

}  // namespace

PathDriver logistic_paths(std::vector<Dataset> sets, Index classes,
                          const std::vector<PenaltyShape>& shapes, bool firth, Limits limits) {
  const Design& x = sets[0].x();
  const bool screened = worth_screening(x, shapes);
  std::vector<Path> paths;
  std::vector<std::unique_ptr<PathLoss>> losses;
  std::vector<PenaltyShape> own_shapes;
  IndexList owners;
  std::shared_ptr<const RowSpace> space;
  for (Index set = 0; set < std::ssize(sets); ++set) {
    const auto labels = std::make_shared<const Labels>(sets[set], classes);
    const Array variance =
        shapes[0].standardize && !screened ? ColumnSummary(sets[set]).variance : Array();
    for (const PenaltyShape& shape : shapes) {
      auto loss = std::make_unique<LogisticLoss>(labels, sets[set].fit_intercept(), limits);
      if (screened) {
        losses.push_back(std::move(loss)), own_shapes.push_back(shape), owners.push_back(set);
        continue;
      }
      const bool reducing = !firth && worth_reducing(x, shape);
      const Array l2 = reducing ? shape.l2(x.cols(), variance) : Array();
      if (reducing && (set == 0 || shape.standardize))
        space = RowSpace::of(x.shared_from_this(), l2);
      if (reducing && space) {
        paths.emplace_back(std::make_unique<ReducedLoss>(std::move(loss), space, l2[0]), shape,
                           x.shift(), variance);
      } else {
        loss->cover(x.shared_from_this(), firth);
        paths.emplace_back(std::move(loss), shape, x.shift(), variance);
      }
    }
  }
  if (!screened) return PathDriver(std::move(paths));
  PathDriver driver(std::move(sets), std::move(losses), owners, own_shapes);
  for (Index k = 0; is_tall(x) && k < driver.size(); ++k)
    driver.path(k).limit_working_set(x.cols() / 5 / driver.size());
  return driver;
}

PathDriver logistic_path(std::unique_ptr<Likelihood> likelihood, const Array& class_totals,
                         Vector offsets, const Array& variance, const PenaltyShape& shape,
                         Limits limits) {
  // One row for each class, with its whole weight, gives the same null model.
  std::vector<std::int32_t> classes(class_totals.size());
  std::iota(classes.begin(), classes.end(), 0);
  auto loss = std::make_unique<LogisticLoss>(
      std::make_shared<Labels>(std::move(classes), class_totals.size(), class_totals),
      likelihood->shape().intercept, limits);
  loss->cover(std::move(likelihood));
  std::vector<Path> paths;
  paths.emplace_back(std::move(loss), shape, std::move(offsets), variance);
  return PathDriver(std::move(paths));
}

Vector log_losses(const Dataset& data, Index classes, Indices rows, const LinearFits& fits) {
  const Labels labels(data, classes);
  const Design& x = data.x();
  const Index outputs = labels.outputs(), models = fits.coef.rows() / outputs;
  const Array intercepts = fits.intercept + fits.coef * x.shift();
  Matrix sums = Matrix::Zero(scan_parts(x, rows.size(), intercepts.size()), models + 8);
  scan(x, rows, fits.coef.transpose(), [&](Index part, Indices block, MatrixView values) {
    for (Index i = 0; i < values.rows; ++i) values.row(i) += intercepts;
    for (Index m = 0; m < models; ++m) {
      sums(part, m) += labels.to_residuals(block, values.col_range(m * outputs, outputs));
    }
  });
  return sums.leftCols(models).colwise().sum();
}

}  // namespace thetahat
