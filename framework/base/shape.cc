#include "framework/base/shape.h"

#include <algorithm>
#include <array>

#include "framework/base/error.h"

namespace plc {
namespace {

struct DTypeFacts {
  std::string_view name;
  size_t size;
  int paddle_code;
};

// In the order of DType.
constexpr std::array<DTypeFacts, 10> kDTypes = {{
    {"bool", 1, 0},
    {"uint8", 1, 20},
    {"int8", 1, 21},
    {"int16", 2, 1},
    {"int32", 4, 2},
    {"int64", 8, 3},
    {"float16", 2, 4},
    {"bfloat16", 2, 22},
    {"float32", 4, 5},
    {"float64", 8, 6},
}};

}  // namespace

size_t SizeOf(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].size; }
std::string_view NameOf(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].name; }
int PaddleCodeOf(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].paddle_code; }

DType DTypeFromPaddleCode(int64_t code) {
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    if (kDTypes[i].paddle_code == code) return static_cast<DType>(i);
  }
  Fail(ErrorCode::kUnsupported, "the element type numbered ", code, " is not supported");
}

Shape::Shape(std::span<const int64_t> dims) {
  for (int64_t dim : dims) push_back(dim);
}

void Shape::push_back(int64_t dim) {
  Require(rank_ < kMaxRank, "a tensor can have at most ", kMaxRank, " axes");
  dims_[rank_++] = dim;
}

size_t BytesOf(DType dtype, const Shape& shape) {
  // Zeros are left out of the product, so that no partial product of a checked shape overflows.
  auto bytes = static_cast<int64_t>(SizeOf(dtype));
  bool empty = false;
  for (int64_t dim : shape) {
    Require(dim >= 0, "a size of ", dim, " is not valid; sizes must not be negative");
    empty |= dim == 0;
    const bool overflow = __builtin_mul_overflow(bytes, std::max<int64_t>(dim, 1), &bytes);
    if (overflow || bytes > kMaxTensorBytes) {
      Fail(ErrorCode::kOutOfMemory, "a ", dtype, " tensor of shape ", shape,
           " is over the limit of 1 TiB");
    }
  }
  return empty ? 0 : bytes;
}

int NormalizeAxis(int64_t axis, int rank) {
  Require(axis >= -rank && axis < rank, "axis ", axis, " is out of range for ", rank, " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

void CheckOffsets(std::string_view name, std::span<const int64_t> offsets, const Shape& shape) {
  Require(shape.rank() > 0, "'", name, "' is a scalar, so it cannot have a LoD");
  Require(
      !offsets.empty() && offsets.front() == 0 && std::is_sorted(offsets.begin(), offsets.end()),
      "the LoD offsets of '", name, "' must start at 0 and never decrease");
  Require(offsets.back() == shape[0], "the LoD of '", name, "' covers ", offsets.back(),
          " rows, but it has ", shape[0]);
}

}  // namespace plc
