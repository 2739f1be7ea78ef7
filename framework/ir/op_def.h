// What the framework knows about a primitive.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "framework/ir/attrs.h"
#include "framework/ir/type.h"

namespace plc {

struct Node;
class GradientContext;

// What a shape rule sees. The same rule runs on symbols when a node is made, and on numbers when
// its inputs change size. It must reject whatever would let its kernel read out of bounds.
struct ShapeContext {
  const Node& node;
  const Attrs& attrs;
  std::span<const Type* const> inputs;
  std::span<const int64_t> sizes;  // The values of node.sizes.
  std::vector<Type>& outputs;      // Empty at first.

  const Shape& shape(int input) const { return inputs[input]->shape; }
  DType dtype(int input) const { return inputs[input]->dtype; }
  void Add(DType dtype, const Shape& shape) { outputs.push_back({dtype, shape}); }

  // "'x' is float32 [32, 64]".
  std::string Describe(int input) const;
  // Throws "<a> but <b>; <rule>" unless `holds`.
  void Expect(bool holds, int a, int b, std::string_view rule) const;
  void Expect(bool holds, int input, std::string_view rule) const;
  // Inputs [first, last) must all be float32 or all float64.
  void ExpectFloats(int first, int last) const;
};

enum class OpKind : uint8_t {
  kCompute,
  kConstant,  // The value is the bytes of the attribute "data".
  kView,      // The output is input 0's memory under another shape, and no kernel runs.
  // The kernel decides the outputs' sizes, so the shape rule runs only when the node is made.
  kLate,
  // Output i is input i's memory, updated. The kernel cannot fail once it has reserved.
  kUpdate,
};

struct OpDef {
  std::string_view name;
  void (*shape)(ShapeContext&);
  // Null: differentiating through the op is an error.
  void (*gradient)(GradientContext&) = nullptr;
  // Whether the kernel is still right if this output is stored over this input of the same shape.
  bool (*may_overwrite)(const Node&, int output, int input) = nullptr;
  OpKind kind = OpKind::kCompute;
  // The result depends on which replica runs it, or on the others. Never folded.
  bool per_replica = false;
};

}  // namespace plc
