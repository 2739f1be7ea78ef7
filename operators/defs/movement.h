// Primitives that rearrange elements without computing.
#pragma once

#include <span>

#include "framework/ir/builder.h"

namespace plc {

// Another name for its input, with a gradient of its own. With the flag "stop" no gradient passes.
extern const OpDef kIdentity;
extern const OpDef kCopy;
extern const OpDef kReshape;    // Sizes: the shape, one entry of which may be -1.
extern const OpDef kBroadcast;  // Sizes: the shape.
extern const OpDef kTranspose;  // Output axis i is input axis "order"[i].
extern const OpDef kConcat;     // Along "axis".
// Sizes: each piece's extent along "axis". One may be -1; with the flag "even" they are ignored.
extern const OpDef kSplit;
// Sizes: a start and an end for each axis, which count from the back if negative, and are clamped.
// On the axes in the list "indexed" they must select exactly one element.
extern const OpDef kSlice;
// The gradient of a slice: zeros around its input. Sizes: the slice's, then the whole shape.
extern const OpDef kUnslice;

// An Error if a size is negative.
Shape ShapeFromSizes(std::span<const int64_t> sizes);

struct Interval {
  int64_t start = 0;
  int64_t length = 0;
};
// What the bounds `start` and `end` of a slice select from `size` elements.
Interval ClampSlice(int64_t start, int64_t end, int64_t size);
inline constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

// These return `x` itself when they would change nothing.
Value* Reshape(Builder& b, Value* x, const Sizes& shape);
Value* BroadcastTo(Builder& b, Value* x, const Sizes& shape);
Value* Transpose(Builder& b, Value* x, const Ints& order);
// Moves one axis, and keeps the others in order.
Value* MoveAxis(Builder& b, Value* x, int from, int to);
// To two axes: those before `axis`, and the rest.
Value* Flatten2d(Builder& b, Value* x, int axis);
// Merges the axes [first, last) into one.
Value* MergeAxes(Builder& b, Value* x, int first, int last);
Value* Concat(Builder& b, const Values& parts, int axis);

Ints InverseOrder(const Ints& order);

}  // namespace plc
