// Penalised paths, logistic regression and stochastic gradient descent.
#include "bindings/common.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "linear/elastic_net.h"
#include "linear/logistic/log_loss.h"
#include "linear/logistic/logistic.h"
#include "linear/sgd.h"

namespace thetahat {
namespace {

template <class T>
py::array_t<T> to_array(const std::vector<T>& values) {
  return py::array_t<T>(py::ssize_t(values.size()), values.data());
}

template <class T>
auto report_column(T Report::* field) {
  return [field](const PathPoints& points) {
    py::array_t<T> column(std::ssize(points.reports));
    for (Index k = 0; k < column.size(); ++k) column.mutable_data()[k] = points.reports[k].*field;
    return column;
  };
}

// Models `first` .. `first + count - 1` with all their zeros.
LinearFits densify(const PathPoints& points, Index features, Index first,
                   std::optional<Index> wanted) {
  const Index count = wanted.value_or(std::ssize(points.intercepts) - first);
  require(first >= 0 && count >= 0 && first + count <= std::ssize(points.intercepts),
          "No such models.");
  LinearFits fits(count, features);
  for (Index m = 0; m < count; ++m) {
    fits.intercept[m] = points.intercepts[first + m];
    for (Index k = points.starts[first + m]; k < points.starts[first + m + 1]; ++k) {
      require(points.features[k] < features, "The path has more features.");
      fits.coef(m, points.features[k]) = points.values[k];
    }
  }
  return fits;
}

void bind_driver(py::module_& module) {
  py::class_<PenaltyShape>(module, "PenaltyShape", py::module_local())
      .def(py::init(
          [](double l1_ratio, std::optional<Array> factors, bool standardize, bool positive) {
            return PenaltyShape{l1_ratio, factors.value_or(Array()), standardize, positive};
          }));
  py::class_<Limits>(module, "Limits", py::module_local())
      .def(py::init<double, Index>())
      .def_readonly("tolerance", &Limits::tolerance)
      .def_readonly("max_iterations", &Limits::max_iterations);

  py::class_<PathPoints>(module, "PathPoints", py::module_local())
      .def("dense", densify, "features"_a, "first"_a = 0, "count"_a = py::none())
      .def_property_readonly("starts", [](const PathPoints& p) { return to_array(p.starts); })
      .def_property_readonly("features", [](const PathPoints& p) { return to_array(p.features); })
      .def_property_readonly("values", [](const PathPoints& p) { return to_array(p.values); })
      .def_property_readonly("intercepts",
                             [](const PathPoints& p) { return to_array(p.intercepts); })
      .def_property_readonly("validation",
                             [](const PathPoints& p) { return to_array(p.validation); })
      .def_property_readonly("loss", report_column(&Report::loss))
      .def_property_readonly("gap", report_column(&Report::gap))
      .def_property_readonly("iterations", report_column(&Report::iterations))
      .def_property_readonly("shortfall",
                             [](const PathPoints& p) {
                               std::optional<double> worst;
                               for (const Report& report : p.reports) {
                                 if (!report.converged)
                                   worst = std::max(worst.value_or(0), report.gap);
                               }
                               return worst;
                             })
      .def_property_readonly("diverging",
                             [](const PathPoints& p) { return p.reports.back().diverging; });

  py::class_<PathDriver>(module, "PathDriver", py::module_local())
      .def("__len__", &PathDriver::size)
      .def("largest_alphas", &PathDriver::largest_alphas, WithoutGil())
      .def("advance", &PathDriver::advance, WithoutGil())
      .def(
          "warm_start",
          [](PathDriver& driver, Index path, const Matrix& coef, const Vector& intercept) {
            driver.path(path).warm_start(coef, intercept);
          },
          WithoutGil());
}

// Passes that Python supplies, as from a cluster.
class RemoteLikelihood final : public Likelihood {
 public:
  RemoteLikelihood(py::handle passes, Shape shape) : passes_(passes), shape_(shape) {}

  Shape shape() const override { return shape_; }

  Evaluation evaluate(const Vector& theta) override {
    const py::gil_scoped_acquire gil;
    auto [loss, slopes] =
        passes_.attr("evaluate")(theta_ = theta).cast<std::pair<double, Vector>>();
    require(slopes.size() == shape_.size(), "The slopes have the wrong size.");
    return {loss, std::move(slopes)};
  }

  Matrix hessian(HessianRequest request) override {
    const py::gil_scoped_acquire gil;
    const double share = std::min(1.0, double(request.rows) / double(shape_.rows));
    auto result = passes_.attr("hessian")(theta_, share, request.precision == Precision::rough)
                      .cast<Matrix>();
    require(result.rows() == shape_.size() && result.cols() == shape_.size(),
            "The Hessian has the wrong size.");
    return result;
  }

 private:
  py::handle passes_;
  Shape shape_;
  Vector theta_;
};

void bind_logistic(py::module_& module) {
  module.def("logistic_paths", logistic_paths, py::keep_alive<0, 1>(), WithoutGil());
  module.def(
      "remote_logistic_path",
      [](py::handle passes, Index rows, bool fit_intercept, const Array& class_totals,
         const Vector& offsets, const Array& variance, const PenaltyShape& shape, Limits limits) {
        require(variance.size() == offsets.size(),
                "Each feature needs its offset and its variance.");
        const Index features = offsets.size(),
                    outputs = class_totals.size() == 2 ? 1 : class_totals.size();
        const Likelihood::Shape sizes{
            rows, features, outputs, fit_intercept, double(rows) * double(features), false};
        return logistic_path(std::make_unique<RemoteLikelihood>(passes, sizes), class_totals,
                             offsets, variance, shape, limits);
      },
      py::keep_alive<0, 1>());

  py::class_<LogLoss>(module, "LogLoss", py::module_local())
      .def(py::init([](const Dataset& data, Index classes) {
             return LogLoss(data.x().shared_from_this(), std::make_shared<Labels>(data, classes),
                            data.fit_intercept());
           }),
           py::keep_alive<1, 2>(), WithoutGil())
      .def_property_readonly("offsets", [](const LogLoss& loss) { return loss.x().shift(); })
      .def(
          "evaluate",
          [](LogLoss& loss, const Vector& theta) {
            require(theta.size() == loss.shape().size(), "theta has the wrong size.");
            Evaluation result = loss.evaluate(theta);
            return std::pair(result.loss, std::move(result.slopes));
          },
          WithoutGil())
      .def(
          "hessian",
          [](LogLoss& loss, double share, bool rough, bool exact) {
            const Index rows = Index(std::ceil(share * double(loss.shape().rows)));
            return loss.hessian({rows, rough ? Precision::rough : Precision::standard, exact});
          },
          "share"_a = 1.0, "rough"_a = false, "exact"_a = true, WithoutGil());

  module.def("log_losses", [](const Dataset& data, Index classes, const py::object& rows,
                              const LinearFits& fits) {
    require(fits.coef.cols() == data.features(),
            "The data and the model differ in their features.");
    const RowSelection selection(rows, data.rows());
    const py::gil_scoped_release release;
    return log_losses(data, classes, selection, fits);
  });
  module.def("class_probabilities", [](const Contiguous<double>& predictions, bool logarithms) {
    const ConstView values = view_of<double>(predictions);
    py::array_t<double> result({values.rows, std::max<Index>(values.cols, 2)});
    const MatrixView out(result.mutable_data(), values.rows, result.shape(1));
    {
      const ReleaseGilIfLarge release(double(out.rows * out.cols));
      class_probabilities(values, out, logarithms);
    }
    return result;
  });
}

// `state` is outputs x 3 x (features + 1): coefficients, their sum, and shrinkage.
// `counts` is outputs x 2: steps taken, and steps summed. Both are updated in place.
Vector sgd_epochs(const std::vector<Dataset>& outputs, const py::object& rows, const Vector& labels,
                  const SgdOptions& options, py::array_t<double, py::array::c_style> state,
                  py::array_t<double, py::array::c_style> counts) {
  const Index count = std::ssize(outputs), width = outputs.at(0).features() + 1;
  require(labels.size() == count && state.size() == count * 3 * width &&
              counts.size() == count * 2 && options.gains.size() == width - 1 &&
              (options.centres.size() == 0 || options.centres.size() == width - 1),
          "The state of the descent does not fit the data.");
  const RowSelection selection(rows, outputs[0].rows());
  double *values = state.mutable_data(), *steps = counts.mutable_data();
  const py::gil_scoped_release release;
  Vector losses(count);
  parallel_for(count, [&](Index k) {
    const auto part = [&](Index which) {
      return Eigen::Map<Array>(values + (3 * k + which) * width, width);
    };
    SgdState own{part(0), part(1), part(2), steps[2 * k], steps[2 * k + 1]};
    losses[k] = sgd_epoch(outputs[k], selection, labels[k], options, own);
    steps[2 * k] = own.steps, steps[2 * k + 1] = own.summed;
  });
  return losses;
}

void bind_sgd(py::module_& module) {
  py::class_<SgdOptions>(module, "SgdOptions", py::module_local())
      .def(py::init())
      .def_readwrite("logistic", &SgdOptions::logistic)
      .def_readwrite("l1", &SgdOptions::l1)
      .def_readwrite("l2", &SgdOptions::l2)
      .def_readwrite("rate", &SgdOptions::rate)
      .def_readwrite("horizon", &SgdOptions::horizon)
      .def_readwrite("power", &SgdOptions::power)
      .def_readwrite("weight_scale", &SgdOptions::weight_scale)
      .def_readwrite("gains", &SgdOptions::gains)
      .def_readwrite("intercept_gain", &SgdOptions::intercept_gain)
      .def_readwrite("centres", &SgdOptions::centres)
      .def_readwrite("guarded", &SgdOptions::guarded)
      .def_readwrite("shuffle", &SgdOptions::shuffle)
      .def_readwrite("seed", &SgdOptions::seed)
      .def_readwrite("average_from", &SgdOptions::average_from)
      .def_readwrite("average_every", &SgdOptions::average_every);
  module.def("sgd_epochs", sgd_epochs, "outputs"_a, "rows"_a, "labels"_a, "options"_a,
             "state"_a.noconvert(), "counts"_a.noconvert());
}

}  // namespace

void bind_paths(py::module_& module) {
  bind_driver(module);
  module.def(
      "elastic_net_from_moments",
      [](const std::vector<std::shared_ptr<Moments>>& sets, bool fit_intercept,
         const std::vector<PenaltyShape>& shapes,
         Limits limits) { return elastic_net_paths(sets, fit_intercept, shapes, limits); },
      WithoutGil());
  module.def(
      "elastic_net_from_rows",
      [](std::vector<Dataset> sets, const std::vector<py::object>& validation,
         const std::vector<PenaltyShape>& shapes, Limits limits) {
        std::vector<const double*> weights;
        for (std::size_t k = 0; k < sets.size(); ++k)
          weights.push_back(row_values(validation.at(k), sets[k].rows()));
        const py::gil_scoped_release release;
        return elastic_net_paths(std::move(sets), weights, shapes, limits);
      },
      py::keep_alive<0, 1>());
  bind_logistic(module);
  bind_sgd(module);
}

}  // namespace thetahat
