#include "python/bindings/bindings.h"

// Declared here, so that adding one rebuilds no other file.
namespace plc::python {
void BindErrors(py::module_& module);
void BindTensor(py::module_& module);
void BindProgram(py::module_& module);
void BindScope(py::module_& module);
void BindDevices(py::module_& module);
void BindProcessGroup(py::module_& module);
void BindServer(py::module_& module);
void BindProfiler(py::module_& module);
void BindExecutor(py::module_& module);
void BindTraining(py::module_& module);
void BindReader(py::module_& module);
void BindIo(py::module_& module);
void BindWorker(py::module_& module);
}  // namespace plc::python

PYBIND11_MODULE(_core, module) {
  module.doc() = "The C++ core of paddle_lite_core. Private: use the package instead.";
  module.attr("__version__") = PLC_VERSION;
  plc::python::BindErrors(module);
  plc::python::BindTensor(module);
  plc::python::BindProgram(module);
  plc::python::BindScope(module);
  plc::python::BindDevices(module);
  plc::python::BindProcessGroup(module);
  plc::python::BindServer(module);
  plc::python::BindProfiler(module);
  plc::python::BindExecutor(module);
  plc::python::BindTraining(module);
  plc::python::BindReader(module);
  plc::python::BindIo(module);
  plc::python::BindWorker(module);
}
