// What the binding files share: conversions between NumPy arrays and the kernels' views.
#pragma once

#include <pybind11/eigen/matrix.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "core/errors.h"
#include "data/design.h"

namespace thetahat {

namespace py = pybind11;
using namespace py::literals;

using WithoutGil = py::call_guard<py::gil_scoped_release>;

template <class T>
using Contiguous = py::array_t<T, py::array::c_style | py::array::forcecast>;

// A one-dimensional array is one column.
template <class T>
View<const T> view_of(const py::array& array) {
  require(array.ndim() == 1 || array.ndim() == 2, "Expected an array of 1 or 2 dimensions.");
  constexpr Index size = sizeof(T);
  const bool flat = array.ndim() == 1;
  return {static_cast<const T*>(array.data()), array.shape(0), flat ? 1 : array.shape(1),
          array.strides(0) / size, flat ? 1 : array.strides(1) / size};
}

// A Design as it is, or a design that borrows a float64, float32 or uint8 array.
std::shared_ptr<Design> design_of(py::handle source);

// Rows given as None (all of them), a range, or an array of row numbers.
class RowSelection {
 public:
  RowSelection(const py::object& rows, Index total);
  operator Indices() const { return indices_; }

 private:
  py::object owner_;
  Indices indices_;
};

// Borrows an array of one double for each row, or gives null for None.
const double* row_values(const py::object& values, Index rows);

// Letting go of the GIL can mean a long wait to get it back, so tiny jobs keep it.
class ReleaseGilIfLarge {
 public:
  explicit ReleaseGilIfLarge(double operations) {
    if (operations > 1e4) release_.emplace();
  }

 private:
  std::optional<py::gil_scoped_release> release_;
};

void bind_data(py::module_& module);
void bind_ridge(py::module_& module);
void bind_paths(py::module_& module);
void bind_nets(py::module_& module);

}  // namespace thetahat
