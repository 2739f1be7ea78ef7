// Primitives that make a value out of constants, sizes or randomness.
#pragma once

#include <optional>

#include "framework/base/random.h"
#include "framework/ir/builder.h"

namespace plc {

extern const OpDef kConstant;
// Its sizes as an int64 vector, or with the flag "product" their product as a scalar.
extern const OpDef kSizes;
// 0, 1, ..., n - 1 as int64, for one size n. Empty if n is negative.
extern const OpDef kIota;
// Input: the random state. Sizes: the shape.
extern const OpDef kRandom;

Value* MakeConstant(Builder& b, const TensorView& value);
Value* Scalar(Builder& b, double number, DType dtype);
Value* IntScalar(Builder& b, int64_t number, DType dtype = DType::kInt64);
// The elements of `value` if it is a constant.
std::optional<TensorView> ConstantOf(const Value* value);

// `number` in the dtype and shape of `like`.
Value* FullLike(Builder& b, Value* like, double number);
// The product of `sizes` as a scalar of `dtype`.
Value* CountOf(Builder& b, const Sizes& sizes, DType dtype);
Sizes FixedSizes(std::span<const int64_t> numbers);
// Element `index` of an integer tensor as a size; a plain number if the tensor is a constant.
Size SizeFrom(Value* tensor, int index);

struct RandomSpec {
  Distribution distribution;
  DType dtype = DType::kFloat32;
  int64_t stream = 0;  // Tells the program's random ops apart.
  int64_t seed = 0;    // Unless 0, the result depends on this alone and is the same at every step.
  bool per_replica = true;

  static RandomSpec From(const Attrs& attrs);
};
Value* Random(Builder& b, Value* state, const RandomSpec& spec, const Sizes& shape);

}  // namespace plc
