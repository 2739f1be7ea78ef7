// What is known about a value before it is computed.
#pragma once

#include <cstdint>
#include <limits>

#include "paddle_lite_core/tensor.h"

namespace plc {

// While a graph is built, a size is a number or a symbol. Within one graph, equal symbols are
// equal at run time. A shape rule returns kUnknown for a size it cannot tell, and the graph gives
// that size a new symbol. At run time every size is a number.
inline constexpr int64_t kUnknown = std::numeric_limits<int64_t>::min();

inline bool IsKnown(int64_t size) { return size > kUnknown / 2; }
// Keeps a user's hugely negative integer from passing for a symbol.
inline int64_t AsNumber(int64_t size) { return IsKnown(size) ? size : kUnknown / 2 + 1; }
inline bool MayEqual(int64_t a, int64_t b) { return a == b || !IsKnown(a) || !IsKnown(b); }
// For sizes that have to be equal: the one that says more.
inline int64_t Unify(int64_t a, int64_t b) { return IsKnown(b) ? b : a; }

bool IsKnown(const Shape& shape);
bool MayEqual(const Shape& a, const Shape& b);
// The product of the sizes of axes [first, last): a number, a lone symbol, or kUnknown.
int64_t ProductOf(const Shape& shape, int first, int last);
inline int64_t ProductOf(const Shape& shape) { return ProductOf(shape, 0, shape.rank()); }
// With kUnknown in place of each symbol, for use in another graph.
Shape WithoutSymbols(Shape shape);

struct Type {
  DType dtype = DType::kFloat32;
  Shape shape = {};
  // A sparse table, whose shape is [0, width] and whose data is the table object.
  bool is_table = false;

  bool operator==(const Type&) const = default;
};

}  // namespace plc
