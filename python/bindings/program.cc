// Program, and the descriptions of its variables and ops.
#include "paddle_lite_core/program.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "paddle_lite_core/error.h"
#include "python/bindings/bindings.h"

namespace plc::python {
namespace {

template <typename T>
bool AllAre(const py::sequence& items) {
  return std::all_of(items.begin(), items.end(),
                     [](const py::object& item) { return py::isinstance<T>(item); });
}

Attribute IntegerList(std::vector<int64_t> values) {
  if (!std::ranges::all_of(values, [](int64_t v) { return std::in_range<int32_t>(v); })) {
    return values;
  }
  return std::vector<int32_t>(values.begin(), values.end());
}

Attribute ListAttribute(const py::sequence& items) {
  if (items.empty()) return std::vector<int32_t>{};
  if (AllAre<py::bool_>(items)) return items.cast<std::vector<bool>>();
  if (AllAre<py::int_>(items)) return IntegerList(items.cast<std::vector<int64_t>>());
  if (AllAre<py::str>(items)) return items.cast<std::vector<std::string>>();
  if (AllAre<BlockRef>(items)) return items.cast<std::vector<BlockRef>>();
  return items.cast<std::vector<float>>();
}

template <typename T>
Attribute WideAttribute(const py::array& array) {
  if (array.ndim() == 0) return array.attr("item")().cast<T>();
  return array.attr("tolist")().cast<std::vector<T>>();
}

// Python numbers take Paddle's usual 32 bits; int64 and float64 arrays, 0-d too, ask for 64.
Attribute ToAttribute(py::handle value) {
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (py::isinstance<py::int_>(value)) {
    const auto number = value.cast<int64_t>();
    return std::in_range<int32_t>(number) ? Attribute(static_cast<int32_t>(number)) : number;
  }
  if (py::isinstance<py::float_>(value)) return value.cast<float>();
  if (py::isinstance<py::str>(value)) return value.cast<std::string>();
  if (py::isinstance<BlockRef>(value)) return value.cast<BlockRef>();
  if (py::isinstance<VarRefs>(value)) return value.cast<VarRefs>();
  if (py::isinstance<py::array_t<int64_t>>(value)) {
    return WideAttribute<int64_t>(value.cast<py::array>());
  }
  if (py::isinstance<py::array_t<double>>(value)) {
    return WideAttribute<double>(value.cast<py::array>());
  }
  if (py::hasattr(value, "tolist")) return ToAttribute(value.attr("tolist")());
  return ListAttribute(value.cast<py::sequence>());
}

OpSpec MakeOp(std::string type, Slots inputs, Slots outputs, const py::dict& attrs,
              std::string source) {
  OpSpec op = {std::move(type), std::move(inputs), std::move(outputs), {}, std::move(source)};
  for (const auto& [name, value] : attrs) {
    try {
      op.attrs[name.cast<std::string>()] = ToAttribute(value);
    } catch (const std::runtime_error&) {  // pybind11's cast_error or type_error.
      throw Error(ErrorCode::kInvalidArgument,
                  op.type + " (" + op.source + "): the attribute '" + name.cast<std::string>() +
                      "' cannot be " + py::repr(value).cast<std::string>(),
                  {.op = op.type, .source = op.source});
    }
  }
  return op;
}

// `op` with other slots, and with `attrs` over its own.
OpSpec EditedOp(const OpSpec& op, Slots inputs, Slots outputs, const py::dict& attrs) {
  OpSpec edited = MakeOp(op.type, std::move(inputs), std::move(outputs), attrs, op.source);
  edited.attrs.insert(op.attrs.begin(), op.attrs.end());
  return edited;
}

void BindVarSpec(py::module_& module) {
  py::enum_<VarKind>(module, "VarKind")
      .value("LOD_TENSOR", VarKind::kTensor)
      .value("SELECTED_ROWS", VarKind::kSparseRows)
      .value("READER", VarKind::kReader)
      .value("FEED_MINIBATCH", VarKind::kFeedList)
      .value("FETCH_LIST", VarKind::kFetchList)
      .value("STEP_SCOPES", VarKind::kStepScopes)
      .value("LOD_TENSOR_ARRAY", VarKind::kTensorArray)
      .value("RAW", VarKind::kRaw);
  py::class_<VarSpec>(module, "VarSpec")
      .def(py::init<>())
      .def_readwrite("name", &VarSpec::name)
      .def_readwrite("kind", &VarSpec::kind)
      .def_property(
          "dtype", [](const VarSpec& var) { return NameOf(var.dtype); },
          [](VarSpec& var, std::string_view name) { var.dtype = ParseDType(name); })
      .def_property(
          "shape",
          [](const VarSpec& var) { return std::vector(var.shape.begin(), var.shape.end()); },
          [](VarSpec& var, const std::vector<int64_t>& dims) { var.shape = Shape(dims); })
      .def_readwrite("lod_level", &VarSpec::lod_level)
      .def_readwrite("persistable", &VarSpec::persistable)
      .def_readwrite("is_parameter", &VarSpec::is_parameter)
      .def_readwrite("stop_gradient", &VarSpec::stop_gradient)
      .def_readwrite("check_feed", &VarSpec::check_feed);
}

void BindOpSpec(py::module_& module) {
  py::class_<BlockRef>(module, "BlockRef")
      .def(py::init<int>())
      .def_readonly("id", &BlockRef::index);
  py::class_<VarRefs>(module, "VarRefs")
      .def(py::init<std::vector<std::string>, bool>())
      .def_readonly("names", &VarRefs::names);
  py::class_<OpSpec>(module, "OpSpec")
      .def(py::init(&MakeOp))
      .def("edited", &EditedOp)
      .def_readonly("type", &OpSpec::type)
      .def_readonly("inputs", &OpSpec::inputs)
      .def_readonly("outputs", &OpSpec::outputs)
      .def_readonly("attrs", &OpSpec::attrs)
      .def_readonly("source", &OpSpec::source);
}

}  // namespace

void BindProgram(py::module_& module) {
  BindVarSpec(module);
  BindOpSpec(module);
  py::class_<Program>(module, "Program")
      .def(py::init<>())
      .def_static("parse", &Program::Parse)
      .def("serialize_to_string", [](const Program& self) { return py::bytes(self.Serialize()); })
      .def("clone", &Program::Clone)
      .def("clone_for_test", &Program::CloneForTest)
      .def("block_count", &Program::block_count)
      .def("parent_of", &Program::parent_of)
      .def("add_block", &Program::AddBlock)
      .def("set_var", &Program::SetVar)
      .def("remove_var", &Program::RemoveVar)
      .def("find_var", &Program::FindVar)
      .def("owner_of", &Program::OwnerOf)
      .def("vars", &Program::vars)
      .def("append_op", &Program::AppendOp)
      .def("insert_op", &Program::InsertOp)
      .def("replace_op", &Program::ReplaceOp)
      .def("remove_op", &Program::RemoveOp)
      .def("op_count", &Program::op_count)
      .def("op", &Program::op)
      .def("check_supported", &Program::CheckSupported);
}

}  // namespace plc::python
