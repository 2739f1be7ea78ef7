// The functions that add gradients and update ops to a program.
#include "paddle_lite_core/training.h"

#include <string>
#include <utility>
#include <vector>

#include "python/bindings/bindings.h"

namespace plc::python {

void BindTraining(py::module_& module) {
  using Names = std::vector<std::string>;
  py::class_<GradientOptions>(module, "GradientOptions")
      .def(py::init<Names, Names, int, std::string>());
  py::class_<ParamGrad>(module, "ParamGrad")
      .def(py::init<std::string, std::string, float, float>())
      .def_readonly("parameter", &ParamGrad::parameter)
      .def_readonly("gradient", &ParamGrad::gradient);
  py::class_<Sgd>(module, "Sgd").def(py::init<>());
  py::class_<Momentum>(module, "Momentum").def(py::init<float, bool>());
  py::class_<Adagrad>(module, "Adagrad").def(py::init<float, float>());
  py::class_<Adam>(module, "Adam").def(py::init<float, float, float, bool>());

  module.def("append_gradients", &AppendGradients);
  module.def("append_backward", &AppendBackward);
  module.def("append_optimizer",
             [](Program& main, Program& startup, const std::vector<ParamGrad>& gradients,
                decltype(OptimizerOptions::rule) rule, double rate, std::string rate_variable,
                std::string source) {
               return AppendOptimizer(main, startup, gradients,
                                      {rule, rate, std::move(rate_variable), std::move(source)});
             });
}

}  // namespace plc::python
