// Primitives that combine elements along axes.
#pragma once

#include "framework/ir/builder.h"

namespace plc {

enum class Reduction : uint8_t { kSum, kMax, kMin };

// Sizes: the output's shape, of the input's rank. Each is the input's size, or 1 to reduce.
extern const OpDef kReduce;
// The int64 index of the first largest element along the last axis, which it drops.
extern const OpDef kArgMax;

// The reduced axes stay, with size 1.
Value* Reduce(Builder& b, Value* x, Reduction kind, const Ints& axes);
Value* Mean(Builder& b, Value* x, const Ints& axes);
// Sums `x` down to the shape of `like`, which was broadcast to that of `x`.
Value* SumLike(Builder& b, Value* x, Value* like);

}  // namespace plc
