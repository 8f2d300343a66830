// Linear predictions, least squares and ridge.
#include "linear/ridge/ridge.h"

#include "bindings/common.h"
#include "core/memory.h"
#include "linear/ridge/leave_one_out.h"
#include "linear/uncertainty.h"

namespace thetahat {
namespace {

// `coef` has one or two dimensions, and so has the result.
py::array predict_rows(py::handle source, const Contiguous<double>& coef, py::handle intercept) {
  const DesignPtr x = design_of(source);
  const bool flat = coef.ndim() == 1;
  const ConstView weights = flat ? view_of<double>(coef).transposed() : view_of<double>(coef);
  require(weights.cols == x->cols(), "X has ", x->cols(), " features, but the model has ",
          weights.cols, " coefficients.");
  Vector offsets(weights.rows);
  if (PyFloat_Check(intercept.ptr())) {
    offsets.setConstant(PyFloat_AS_DOUBLE(intercept.ptr()));
  } else {
    const auto given = intercept.cast<Contiguous<double>>();
    require(given.size() == weights.rows, "intercept_ does not match coef_.");
    std::copy_n(given.data(), weights.rows, offsets.data());
  }
  require_memory(8 * double(x->rows()) * double(weights.rows), "The predictions");
  auto result =
      flat ? py::array_t<double>(x->rows()) : py::array_t<double>({x->rows(), weights.rows});
  const MatrixView out(result.mutable_data(), x->rows(), weights.rows);
  {
    const ReleaseGilIfLarge release(x->entries() * double(weights.rows));
    predict(*x, weights, offsets.data(), out);
  }
  return result;
}

void bind_fits(py::module_& module) {
  py::class_<LinearFits>(module, "LinearFits", py::module_local())
      .def(py::init([](Matrix coef, Vector intercept) {
        require(coef.rows() == intercept.size(), "There must be one intercept for each model.");
        LinearFits fits;
        fits.coef = std::move(coef), fits.intercept = std::move(intercept);
        return fits;
      }))
      .def_readwrite("coef", &LinearFits::coef)
      .def_readwrite("intercept", &LinearFits::intercept)
      .def(
          "residual_squares",
          [](const LinearFits& fits, const Dataset& data, const py::object& rows) {
            require(fits.coef.cols() == data.features(),
                    "The data and the model differ in their features.");
            const RowSelection selection(rows, data.rows());
            const py::gil_scoped_release release;
            return residual_squares(data, selection, fits);
          },
          "data"_a, "rows"_a = py::none())
      .def(
          "residual_squares_from",
          [](const LinearFits& fits, const Moments& moments, bool final) {
            return residual_squares(moments, fits, final);
          },
          "moments"_a, "final"_a, WithoutGil());
  module.def("predict", predict_rows);
}

std::optional<RidgeFits> solve_ridge(const Moments& moments, const Vector& alphas,
                                     bool fit_intercept, bool standardize, bool final) {
  auto solution = NormalEquations(moments, {fit_intercept, standardize, final}).solve(alphas);
  if (!solution) return std::nullopt;
  return RidgeFits{std::move(*solution), solution->rank};
}

void bind_uncertainty(py::module_& module) {
  py::class_<CovarianceRoot>(module, "CovarianceRoot", py::module_local())
      .def_readonly("root", &CovarianceRoot::root)
      .def_readonly("null_vectors", &CovarianceRoot::null_vectors)
      .def_readonly("log_determinant", &CovarianceRoot::log_determinant);
  module.def(
      "covariance_root",
      [](const Moments& moments, double alpha, bool fit_intercept, bool final) {
        return covariance_root(moments, alpha, {fit_intercept, false, final});
      },
      WithoutGil());
  module.def("whitened_norms", [](py::handle source, const Vector& centre, const Matrix& root) {
    const DesignPtr x = design_of(source);
    const ReleaseGilIfLarge release(x->entries() * double(root.cols()));
    return whitened_norms(*x, centre, root);
  });
  module.def("robust_meat", [](const Dataset& data, const Vector& centre, const Matrix& root,
                               double constant, const Contiguous<double>& residuals, double power) {
    const double* values = row_values(residuals, data.rows());
    const py::gil_scoped_release release;
    return robust_meat(data, centre, root, constant, values, power);
  });
}

}  // namespace

void bind_ridge(py::module_& module) {
  bind_fits(module);
  bind_uncertainty(module);
  py::class_<RidgeFits, LinearFits>(module, "RidgeFits", py::module_local())
      .def_readonly("rank", &RidgeFits::rank)
      .def_readonly("iterations", &RidgeFits::iterations)
      .def_readonly("error", &RidgeFits::error)
      .def_readonly("moments", &RidgeFits::moments);
  py::class_<LeaveOneOut>(module, "LeaveOneOut", py::module_local())
      .def_readonly("squared_error", &LeaveOneOut::squared_error)
      .def_readonly("training_error", &LeaveOneOut::training_error)
      .def_readonly("spread", &LeaveOneOut::spread)
      .def_readonly("residuals", &LeaveOneOut::residuals)
      .def(
          "refit",
          [](const LeaveOneOut& result, const Vector& alphas) -> std::optional<LinearFits> {
            if (!result.dual || !result.dual->covers(alphas.minCoeff())) return std::nullopt;
            return result.dual->solve(alphas);
          },
          WithoutGil());

  module.def("suits_moments", suits_moments, WithoutGil());
  module.def(
      "fit_ridge",
      [](const Dataset& data, const Vector& alphas, bool standardize, double tolerance,
         Index max_iterations) {
        return fit_ridge(data, alphas, {standardize, tolerance, max_iterations});
      },
      WithoutGil());
  module.def("solve_ridge", solve_ridge, WithoutGil());
  module.def("leave_one_out", leave_one_out, py::keep_alive<0, 1>(), WithoutGil());
  module.def("batch_moments", [](const Dataset& data, const py::object& rows) {
    const RowSelection selection(rows, data.rows());
    const py::gil_scoped_release release;
    return std::make_shared<Moments>(batch_moments(data, selection));
  });
}

}  // namespace thetahat
