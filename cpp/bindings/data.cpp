// Designs, data sets and moments.
#include "bindings/common.h"
#include "core/memory.h"
#include "core/product.h"
#include "data/column_summary.h"
#include "data/dense_design.h"
#include "data/moments.h"
#include "data/polynomial_design.h"
#include "data/scores.h"
#include "data/selected_columns.h"
#include "data/sparse_design.h"
#include "data/value_checks.h"

namespace thetahat {
namespace {

template <class T>
bool holds(const py::array& array) {
  return py::isinstance<py::array_t<T>>(array);
}

// A contiguous array of either type, as a variant of spans.
template <class First, class Second>
std::variant<std::span<const First>, std::span<const Second>> span_of(const py::array& array) {
  require(array.ndim() == 1 && (array.flags() & py::array::c_style) &&
              (holds<First>(array) || holds<Second>(array)),
          "The sparse matrix is damaged: one of its arrays has the wrong shape or type.");
  const std::size_t size = array.size();
  if (holds<First>(array)) return std::span(static_cast<const First*>(array.data()), size);
  return std::span(static_cast<const Second*>(array.data()), size);
}

std::shared_ptr<Design> from_sparse(Index rows, Index cols, bool by_rows, const py::array& starts,
                                    const py::array& positions, const py::array& values) {
  const SparseArrays arrays{rows,
                            cols,
                            by_rows,
                            span_of<std::int32_t, std::int64_t>(starts),
                            span_of<std::int32_t, std::int64_t>(positions),
                            span_of<double, float>(values)};
  const ReleaseGilIfLarge release(double(values.size()));
  return sparse_design(arrays);
}

std::shared_ptr<Design> from_columns(const std::vector<std::pair<py::array, int>>& given) {
  require(!given.empty(), "A frame needs at least one column.");
  const Index rows = given[0].first.size();
  std::vector<FrameColumn> columns;
  for (const auto& [array, level] : given) {
    require(array.ndim() == 1 && array.size() == rows, "The frame's columns differ in length.");
    FrameColumn column{{}, array.strides(0) / array.itemsize(), level};
    if (holds<double>(array)) {
      column.values = static_cast<const double*>(array.data());
    } else if (holds<float>(array)) {
      column.values = static_cast<const float*>(array.data());
    } else {
      require(holds<std::int32_t>(array),
              "A frame's column must be float64, float32 or int32 codes.");
      column.values = static_cast<const std::int32_t*>(array.data());
    }
    columns.push_back(column);
  }
  return frame_design(rows, std::move(columns));
}

Matrix read_rows(const Design& x, const py::object& rows) {
  const RowSelection selection(rows, x.rows());
  const py::gil_scoped_release release;
  Matrix values = allocate(Indices(selection).size(), x.cols());
  if (values.size() > 0) x.read(selection, x.all_cols(), values);
  return values;
}

void bind_design(py::module_& module) {
  py::class_<Design, std::shared_ptr<Design>>(module, "Design", py::module_local())
      .def_property_readonly("shape", [](const Design& x) { return std::pair(x.rows(), x.cols()); })
      .def_property_readonly("sparse", &Design::sparse)
      .def_readwrite("label", &Design::label)
      .def("read", read_rows, "rows"_a = py::none())
      .def("require_finite", require_finite, WithoutGil())
      .def("set_names", [](Design& x, std::vector<std::string> names) {
        require(std::ssize(names) == x.cols(), "There must be one name for each column.");
        x.names = std::make_shared<std::vector<std::string>>(std::move(names));
      });
  module.def("dense_design", design_of, py::keep_alive<0, 1>());
  module.def("sparse_design", from_sparse, py::keep_alive<0, 5>(), py::keep_alive<0, 6>());
  module.def("frame_design", from_columns, py::keep_alive<0, 1>());
  module.def(
      "selected_columns",
      [](py::handle base, IndexList columns) {
        return selected_columns(design_of(base), std::move(columns));
      },
      py::keep_alive<0, 1>());
  module.def(
      "polynomial_design",
      [](py::handle inputs, Vector centre, Vector scale, Index degree) {
        return polynomial_design(design_of(inputs), centre, scale, degree);
      },
      py::keep_alive<0, 1>());
}

Dataset make_dataset(py::handle features, const py::array& targets, const py::object& weights,
                     bool fit_intercept) {
  const std::shared_ptr<Design> x = design_of(features), y = design_of(targets);
  y->label = "y";
  return {x, y, row_values(weights, x->rows()), fit_intercept};
}

void bind_dataset(py::module_& module) {
  py::class_<Dataset>(module, "Dataset", py::module_local())
      .def(py::init(&make_dataset), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>())
      .def_property_readonly("rows", &Dataset::rows)
      .def_property_readonly("features", &Dataset::features)
      .def_property_readonly("targets", &Dataset::targets)
      .def_property_readonly("fit_intercept", &Dataset::fit_intercept)
      .def_property_readonly("sparse", [](const Dataset& data) { return data.given_x().sparse(); })
      .def_property_readonly("offsets", [](const Dataset& data) { return data.x().shift(); })
      .def(
          "reweighted",
          [](const Dataset& data, const py::object& weights) {
            return data.reweighted(row_values(weights, data.rows()));
          },
          py::keep_alive<0, 1>(), py::keep_alive<0, 2>())
      .def(
          "mean_and_variance",
          [](const Dataset& data) {
            const Dataset centred = data.with_intercept();
            const ColumnSummary columns(centred);
            return std::pair<Array, Array>(columns.mean + centred.x().shift().array(),
                                           columns.variance);
          },
          WithoutGil())
      .def(
          "moments",
          [](const Dataset& data, const py::object& rows, bool extended) {
            const RowSelection selection(rows, data.rows());
            const py::gil_scoped_release release;
            return std::make_shared<Moments>(data, selection,
                                             extended ? Precision::extended : Precision::standard);
          },
          "rows"_a, "extended"_a)
      .def_property_readonly("small", [](const Dataset& data) {
        return starting_precision(data, data.rows()) == Precision::extended;
      });
}

Index stored_products(Index features, Index targets) {
  return features * (features + 1) / 2 + features * targets + targets;
}

// Calls visit(matrix, i, j, k) for the k-th stored product: each feature's row from the diagonal
// on, and then the targets' squares.
template <class M, class Visit>
void for_each_product(M& m, Visit visit) {
  Index k = 0;
  for (Index i = 0; i < m.features; ++i) {
    for (Index j = i; j < m.size(); ++j) visit(m.cross, i, j, k++);
  }
  for (Index t = 0; t < m.targets; ++t) visit(m.target_squares, 0, t, k++);
}

// Plain numbers and arrays. `mean` and `cross` have a row of high parts and one of low parts.
py::dict moments_state(const Moments& m) {
  Matrix mean(2, m.size()), cross(2, stored_products(m.features, m.targets));
  mean << m.mean.hi, m.mean.lo;
  for_each_product(m, [&](const PreciseMatrix& from, Index i, Index j, Index k) {
    cross(0, k) = from.hi(i, j), cross(1, k) = from.lo(i, j);
  });
  return py::dict("targets"_a = m.targets, "count"_a = m.count, "weight_high"_a = m.weight.hi,
                  "weight_low"_a = m.weight.lo, "mean"_a = std::move(mean),
                  "cross"_a = std::move(cross), "rounding"_a = m.rounding,
                  "resolution"_a = m.resolution);
}

std::shared_ptr<Moments> moments_from_state(const py::dict& state) {
  const auto mean = state["mean"].cast<Matrix>(), cross = state["cross"].cast<Matrix>();
  const Index size = mean.cols();
  auto m = std::make_shared<Moments>();
  m->targets = state["targets"].cast<Index>();
  m->count = state["count"].cast<Index>();
  m->weight = {state["weight_high"].cast<double>(), state["weight_low"].cast<double>()};
  m->rounding = state["rounding"].cast<Array>();
  m->resolution = state["resolution"].cast<Array>();
  require(m->targets > 0 && m->targets <= size && m->count >= 0 && mean.rows() == 2 &&
              cross.rows() == 2 && cross.cols() == stored_products(size - m->targets, m->targets) &&
              m->rounding.size() == size && m->resolution.size() == size,
          "The stored moments are damaged: their sizes disagree.");
  m->features = size - m->targets;
  m->mean.hi = mean.row(0), m->mean.lo = mean.row(1);
  m->cross = PreciseMatrix(m->features, size), m->target_squares = PreciseMatrix(1, m->targets);
  for_each_product(*m, [&](PreciseMatrix& to, Index i, Index j, Index k) {
    to.set(i, j, {cross(0, k), cross(1, k)});
  });
  return m;
}

void bind_moments(py::module_& module) {
  py::class_<Moments, std::shared_ptr<Moments>> moments(module, "Moments", py::module_local());
  moments.attr("__module__") = "thetahat._native";  // So that pickles load on any CPU.
  moments.def(py::init(&moments_from_state))
      .def("state", moments_state)
      .def("__reduce__",
           [](const py::object& self) {
             return py::make_tuple(py::type::of(self), py::make_tuple(self.attr("state")()));
           })
      .def_readonly("features", &Moments::features)
      .def_readonly("targets", &Moments::targets)
      .def_readonly("count", &Moments::count)
      .def_readonly("resolution", &Moments::resolution)
      .def_property_readonly("squares", &Moments::squares)
      .def_property_readonly("weight", [](const Moments& m) { return m.weight.hi; })
      .def_property_readonly("mean", [](const Moments& m) -> Vector { return m.mean.hi.row(0); })
      .def_property_readonly("variance", &Moments::variance)
      .def("cross",
           [](const Moments& m) {
             Matrix cross = m.cross.hi.topLeftCorner(m.features, m.size());
             symmetrize(cross.leftCols(m.features));
             return cross;
           })
      .def(
          "merged",
          [](const Moments& m, const Moments& other) {
            auto result = std::make_shared<Moments>(m);
            result->merge(other);
            return result;
          },
          WithoutGil())
      .def("leading_features", &Moments::leading_features, WithoutGil());
}

}  // namespace

std::shared_ptr<Design> design_of(py::handle source) {
  if (!py::isinstance<py::array>(source)) return source.cast<std::shared_ptr<Design>>();
  const auto array = py::reinterpret_borrow<py::array>(source);
  if (holds<double>(array)) return dense_design(view_of<double>(array));
  if (holds<float>(array)) return dense_design(view_of<float>(array));
  require(holds<std::uint8_t>(array), "A dense design must be float64, float32 or uint8.");
  return dense_design(view_of<std::uint8_t>(array));
}

RowSelection::RowSelection(const py::object& rows, Index total) : indices_(0, total) {
  if (rows.is_none()) return;
  Index lowest = 0, highest = -1;
  if (PyRange_Check(rows.ptr()) && rows.attr("step").cast<Index>() == 1) {
    indices_ = {rows.attr("start").cast<Index>(), Index(py::len(rows))};
    lowest = indices_[0], highest = lowest + indices_.size() - 1;
  } else {
    const auto list = rows.cast<Contiguous<Index>>();
    owner_ = list;
    indices_ = std::span(list.data(), list.size());
    for (Index k = 0; k < indices_.size(); ++k) {
      lowest = std::min(lowest, indices_[k]), highest = std::max(highest, indices_[k]);
    }
  }
  require(lowest >= 0 && highest < total, "Row ", lowest < 0 ? lowest : highest,
          " was asked for, but there are only rows 0 to ", total - 1, ".");
}

const double* row_values(const py::object& values, Index rows) {
  if (values.is_none()) return nullptr;
  require(py::isinstance<py::array_t<double, py::array::c_style>>(values) &&
              values.cast<py::array>().size() == rows,
          "Expected a contiguous float64 array with one value for each of the ", rows, " rows.");
  return static_cast<const double*>(values.cast<py::array>().data());
}

void bind_data(py::module_& module) {
  bind_design(module);
  bind_moments(module);
  bind_dataset(module);
  module.def(
      "unexplained_and_total", [](const py::array& observed, const Contiguous<double>& predicted,
                                  const py::object& weights) {
        const std::shared_ptr<Design> y = design_of(observed);
        y->label = "y";
        require(predicted.size() == observed.size(), "y and the predictions differ in size.");
        const double* row_weights = row_values(weights, y->rows());
        const ReleaseGilIfLarge release(y->entries());
        return unexplained_and_total(*y, {predicted.data(), y->rows(), y->cols()}, row_weights);
      });
}

}  // namespace thetahat
