// thetahat._cpu: safe to import on any CPU, and says which of the other modules is.
#include <Python.h>

#include "core/cpu.h"

PyMODINIT_FUNC PyInit__cpu() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_cpu"};
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddIntConstant(module, "level", thetahat::cpu_level()) < 0)
    Py_CLEAR(module);
  return module;
}
