// `matmul`: batched matrix products, with the elementwise work that can ride along.
#pragma once

#include "framework/ir/builder.h"

namespace plc {

// Inputs: a and b, of two or more axes, whose leading axes broadcast; then the epilogue's operands.
extern const OpDef kMatmul;

// The epilogue applies in this order, and each of its operands is present if its flag is set.
struct MatmulSpec {
  bool transpose_a = false;
  bool transpose_b = false;
  bool bias = false;    // Adds one row to every row.
  bool addend = false;  // Adds a tensor of the result's shape.
  bool relu = false;
  bool gate = false;  // Zeroes the result where a tensor of its shape is not positive.

  static MatmulSpec From(const Attrs& attrs);
  Attrs ToAttrs() const;
};

Value* Matmul(Builder& b, Value* x, Value* y, bool transpose_x = false, bool transpose_y = false);

}  // namespace plc
