#include "framework/ir/type.h"

#include <algorithm>

#include "framework/base/error.h"

namespace plc {

bool IsKnown(const Shape& shape) {
  return std::all_of(shape.begin(), shape.end(), [](int64_t size) { return IsKnown(size); });
}

bool MayEqual(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](int64_t x, int64_t y) { return MayEqual(x, y); });
}

int64_t ProductOf(const Shape& shape, int first, int last) {
  int64_t product = 1;
  int64_t symbol = 0;
  for (int axis = first; axis < last; ++axis) {
    if (!IsKnown(shape[axis])) {
      symbol = symbol == 0 ? shape[axis] : kUnknown;
    } else if (__builtin_mul_overflow(product, shape[axis], &product)) {
      Fail(ErrorCode::kOutOfMemory, "the shape ", shape, " is too large");
    }
  }
  if (symbol == 0 || product == 0) return product;
  return product == 1 ? symbol : kUnknown;
}

Shape WithoutSymbols(Shape shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!IsKnown(shape[axis])) shape[axis] = kUnknown;
  }
  return shape;
}

}  // namespace plc
