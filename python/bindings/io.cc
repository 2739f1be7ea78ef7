// Saving and loading.
#include "paddle_lite_core/io.h"

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "python/bindings/bindings.h"

namespace plc::python {

void BindIo(py::module_& module) {
  using Names = std::vector<std::string>;
  module.def("save", &Save, ReleaseGil());
  module.def("load", &Load, ReleaseGil());
  module.def(
      "save_inference_model",
      [](const Program& program, Names feeds, Names fetches, const Scope& scope,
         const std::string& prefix) {
        SaveInferenceModel({program, std::move(feeds), std::move(fetches)}, scope, prefix);
      },
      ReleaseGil());
  module.def(
      "load_inference_model",
      [](Scope& scope, const std::string& prefix) {
        const InferenceModel model = LoadInferenceModel(scope, prefix);
        return std::tuple(model.program, model.feeds, model.fetches);
      },
      ReleaseGil());
}

}  // namespace plc::python
