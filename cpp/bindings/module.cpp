// The module for one instruction set. python/thetahat/_native.pyi describes what it holds.
#include "bindings/common.h"
#include "core/memory.h"
#include "core/parallel.h"

namespace thetahat {
namespace {

void raise_pending_signal() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace
}  // namespace thetahat

PYBIND11_MODULE(THETAHAT_MODULE, module) {
  using namespace thetahat;
  set_interrupt_hook(raise_pending_signal);
  py::register_local_exception<TooLarge>(
      module, "TooLargeError",
      py::make_tuple(py::handle(PyExc_MemoryError), py::handle(PyExc_ValueError)));

  module.attr("instruction_set") = THETAHAT_LEVEL;
#if defined(EIGEN_VERSION_STRING)
  module.attr("eigen_version") = EIGEN_VERSION_STRING;
#else
  module.attr("eigen_version") =
      concat(EIGEN_WORLD_VERSION, ".", EIGEN_MAJOR_VERSION, ".", EIGEN_MINOR_VERSION);
#endif
  module.def("thread_count", thread_count);
  module.def("set_thread_count", set_thread_count, "count"_a);
  module.def("require_memory", require_memory, "size"_a, "purpose"_a);

  bind_data(module);
  bind_ridge(module);
  bind_paths(module);
  bind_nets(module);
}
