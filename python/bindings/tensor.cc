// NumPy arrays to and from tensors, and plc::Tensor as Paddle's LoDTensor.
#include "paddle_lite_core/tensor.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "paddle_lite_core/error.h"
#include "python/bindings/bindings.h"

namespace plc::python {
namespace {

using Levels = std::vector<std::vector<int64_t>>;

// Below this size a copy is cheaper than handing the memory over.
constexpr size_t kCopyBytes = 4096;
constexpr int kViewable = int{py::array::c_style} | py::detail::npy_api::NPY_ARRAY_ALIGNED_;

[[noreturn]] void Refuse(std::string_view name, const std::string& problem) {
  throw Error(ErrorCode::kInvalidArgument, "'" + std::string(name) + "' " + problem,
              {.variable = std::string(name)});
}

std::optional<DType> FromNumpy(const py::dtype& dtype) {
  const py::ssize_t size = dtype.itemsize();
  switch (dtype.kind()) {
    case 'f':
      if (size == 4) return DType::kFloat32;
      if (size == 8) return DType::kFloat64;
      if (size == 2) return DType::kFloat16;
      break;
    case 'i':
      if (size == 8) return DType::kInt64;
      if (size == 4) return DType::kInt32;
      return size == 2 ? DType::kInt16 : DType::kInt8;
    case 'u':
      if (size == 8) return DType::kInt64;
      if (size == 2) return DType::kBFloat16;  // As in Paddle: NumPy has no bfloat16.
      if (size == 1) return DType::kUInt8;
      break;
    case 'b':
      return DType::kBool;
    default:
      break;
  }
  return std::nullopt;
}

py::dtype NumpyType(DType dtype) {
  if (dtype == DType::kFloat32) return py::dtype::of<float>();
  if (dtype == DType::kBFloat16) return py::dtype::of<uint16_t>();
  return py::dtype(std::string(NameOf(dtype)));
}

py::array Convert(py::handle value, std::string_view name, std::optional<DType> wanted) {
  const py::object convert = py::module_::import("paddle_lite_core.framework.arrays").attr("dense");
  return convert(value, name, wanted ? py::object(NumpyType(*wanted)) : py::none());
}

Levels LodOf(const Tensor& tensor) {
  return tensor.offsets().empty() ? Levels{} : Levels{tensor.offsets()};
}

void SetLod(Tensor& tensor, const Levels& lod) {
  if (lod.size() > 1) {
    throw Error(ErrorCode::kUnsupported,
                "a LoD of " + std::to_string(lod.size()) + " levels is not supported, only of one");
  }
  if (!lod.empty() && (lod[0].empty() || lod[0][0] != 0 || !std::ranges::is_sorted(lod[0]))) {
    throw Error(ErrorCode::kInvalidArgument,
                "a LoD's offsets must start at 0 and never decrease: no length is negative");
  }
  tensor.offsets() = lod.empty() ? std::vector<int64_t>{} : lod[0];
}

Levels LengthsOf(const Tensor& tensor) {
  Levels lod = LodOf(tensor);
  for (auto& level : lod) {
    std::adjacent_difference(level.begin(), level.end(), level.begin());
    level.erase(level.begin());
  }
  return lod;
}

void SetLengths(Tensor& tensor, Levels lengths) {
  for (auto& level : lengths) {
    level.insert(level.begin(), 0);
    std::partial_sum(level.begin(), level.end(), level.begin());
  }
  SetLod(tensor, lengths);
}

bool CoversItsRows(const Tensor& tensor) {
  return tensor.offsets().empty() ||
         (tensor.shape().rank() > 0 && tensor.offsets().back() == tensor.shape()[0]);
}

void SetValues(Tensor& tensor, const py::object& value, const py::object& /*place*/) {
  Tensor copy(Borrow(value, "array").view);
  if (copy.offsets().empty()) copy.offsets() = std::move(tensor.offsets());
  tensor = std::move(copy);
}

}  // namespace

DType ParseDType(std::string_view name) {
  for (int i = 0; i <= static_cast<int>(DType::kFloat64); ++i) {
    if (NameOf(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  Refuse(name, "is not an element type");
}

bool IsTyped(py::handle value) {
  return py::isinstance<py::array>(value) || py::isinstance<Tensor>(value);
}

Borrowed Borrow(py::handle value, std::string_view name, std::optional<DType> wanted) {
  const bool is_array = py::isinstance<py::array>(value);
  if (!is_array && py::isinstance<Tensor>(value)) {
    return {py::reinterpret_borrow<py::object>(value), value.cast<const Tensor&>().view()};
  }
  py::array array =
      is_array ? py::reinterpret_borrow<py::array>(value) : Convert(value, name, wanted);
  const py::dtype type = array.dtype();
  const std::optional<DType> dtype = FromNumpy(type);
  if (!dtype) {
    Refuse(name, "holds " + py::str(type).cast<std::string>() + ", which is not an element type");
  }
  if ((array.flags() & kViewable) != kViewable || type.byteorder() == '>') {
    array = Convert(array, name, std::nullopt);
  }
  const TensorView view = {*dtype, Shape(std::span(array.shape(), array.ndim())), array.data()};
  return {std::move(array), view};
}

py::array ToNumpy(Tensor tensor) {
  const py::dtype dtype = NumpyType(tensor.dtype());
  const py::array::ShapeContainer shape(tensor.shape().begin(), tensor.shape().end());
  if (tensor.bytes().size() < kCopyBytes) {
    py::array array(dtype, shape);
    std::ranges::copy(tensor.bytes(), static_cast<std::byte*>(array.mutable_data()));
    return array;
  }
  auto owned = std::make_unique<Tensor>(std::move(tensor));
  const py::capsule base(owned.get(), [](void* kept) { delete static_cast<Tensor*>(kept); });
  return {dtype, shape, owned.release()->bytes().data(), base};
}

void BindTensor(py::module_& module) {
  py::class_<Tensor>(module, "LoDTensor", "An array whose rows may be grouped into sequences.")
      .def(py::init<>())
      .def("set", &SetValues, py::arg("array"), py::arg("place") = py::none())
      .def("lod", &LodOf)
      .def("set_lod", &SetLod, py::arg("lod"))
      .def("recursive_sequence_lengths", &LengthsOf)
      .def("set_recursive_sequence_lengths", &SetLengths, py::arg("recursive_sequence_lengths"))
      .def("has_valid_recursive_sequence_lengths", &CoversItsRows)
      .def("shape",
           [](const Tensor& self) { return std::vector(self.shape().begin(), self.shape().end()); })
      .def(
          "__array__",
          [](const Tensor& self, const py::object& dtype, const py::object& /*copy*/) {
            const py::object array = ToNumpy(self);
            return dtype.is_none() ? array : array.attr("astype")(dtype);
          },
          py::arg("dtype") = py::none(), py::arg("copy") = py::none());
}

}  // namespace plc::python
