#include "paddle_lite_core/tensor.h"

#include "framework/base/error.h"
#include "framework/base/shape.h"

namespace plc {

Tensor::Tensor(DType dtype, const Shape& shape) { Resize(dtype, shape); }

Tensor::Tensor(const TensorView& view)
    : dtype_(view.dtype), shape_(view.shape), offsets_(view.offsets.begin(), view.offsets.end()) {
  const size_t size = BytesOf(dtype_, shape_);
  Require(view.data != nullptr || size == 0, "a tensor of shape ", shape_, " has no data");
  const auto* first = static_cast<const std::byte*>(view.data);
  bytes_.assign(first, first + size);
}

void Tensor::Resize(DType dtype, const Shape& shape) {
  bytes_.resize(BytesOf(dtype, shape));
  dtype_ = dtype;
  shape_ = shape;
}

void Tensor::RequireType(DType dtype) const {
  Require(dtype == dtype_, "the tensor holds ", dtype_, ", not ", dtype);
}

}  // namespace plc
