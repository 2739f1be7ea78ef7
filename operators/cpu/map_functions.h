// The loop behind each instruction of a map.
#pragma once

#include <cstdint>

#include "operators/defs/map_op.h"
#include "paddle_lite_core/tensor.h"

namespace plc {

// `out` may be one of the operands, but may not overlap one otherwise.
using MapFunction = void (*)(void* out, const void* a, const void* b, const void* c, int64_t count);

// `operand` is the dtype of the first operand. It uses the standard library's maths.
MapFunction PlainMapFunction(MapOp op, DType operand, DType result);

// For float32 operands, with the widest vectors that this CPU has; null if there is none.
MapFunction VectorMapFunction(MapOp op);

}  // namespace plc
