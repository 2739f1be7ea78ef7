#include <algorithm>

#include "operators/defs/map.h"
#include "operators/defs/movement.h"
#include "operators/defs/reduce.h"
#include "operators/rewrites/rewrites.h"

namespace plc {
namespace {

const Ints& ChannelsFirst() {
  static const Ints kOrder = {0, 3, 1, 2};
  return kOrder;
}

// The channels-last value that `value` is the transpose of, or null.
Value* ChannelsLastOf(const Value* value) {
  const Node* transpose = value->From(kTranspose);
  return transpose != nullptr && transpose->attrs.List("order") == ChannelsFirst()
             ? transpose->inputs[0]
             : nullptr;
}

// An operand that broadcasts against a channels-first image, for the image with channels last.
Value* ToChannelsLast(Builder& b, Value* value) {
  if (Value* last = ChannelsLastOf(value)) return last;
  if (ProductOf(value->shape()) == 1) return value;
  Sizes shape = b.ShapeOf(value);
  shape.insert(shape.begin(), 4 - shape.size(), Size{1});
  if (shape[2] == Size{1} && shape[3] == Size{1})
    return Reshape(b, value, {shape[0], {1}, {1}, shape[1]});
  return Transpose(b, Reshape(b, value, shape), InverseOrder(ChannelsFirst()));
}

void Sink(Graph& graph, const Node& node) {
  Builder b(graph, node);
  Values inputs;
  for (Value* input : node.inputs) inputs.push_back(ToChannelsLast(b, input));
  Sizes sizes = node.sizes;
  if (!sizes.empty()) std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
  graph.Replace(node.output(),
                Transpose(b, b.Add(*node.op, inputs, node.attrs, sizes), ChannelsFirst()));
}

}  // namespace

void SinkTransposes(Graph& graph) {
  graph.Rewrite([&](Node& node) {
    if (node.Is(kTranspose)) {
      const Node* before = node.inputs[0]->From(kTranspose);
      if (before != nullptr &&
          before->attrs.List("order") == InverseOrder(node.attrs.List("order"))) {
        graph.Replace(node.output(), before->inputs[0]);
      }
    } else if ((node.Is(kMap) || node.Is(kReduce)) && node.output()->rank() == 4) {
      if (std::ranges::any_of(node.inputs, ChannelsLastOf)) Sink(graph, node);
    }
  });
}

}  // namespace plc
