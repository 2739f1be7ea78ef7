#include "operators/defs/map.h"
#include "operators/defs/movement.h"
#include "operators/defs/precision.h"
#include "operators/rewrites/retype.h"
#include "operators/rewrites/rewrites.h"

namespace plc {
namespace {

// What the node's inputs are widened from, if that is one dtype for all of them; else nothing.
Values NarrowInputsOf(const Node& node) {
  Values narrow;
  for (const Value* input : node.inputs) {
    narrow.push_back(WidenedFrom(input));
    if (narrow.back() == nullptr || narrow.back()->dtype() != narrow[0]->dtype()) return {};
  }
  return narrow;
}

// `x` in the 16-bit `dtype` by some better way than a cast at this place, or null. It looks back
// through at most `depth` reshapes and transposes.
Value* NarrowEarlier(Builder& b, const Users& users, Value* x, DType dtype, int depth = 8) {
  if (Value* narrow = WidenedFrom(x)) return narrow->dtype() == dtype ? narrow : nullptr;
  if (users.Of(x).size() != 1) return nullptr;
  if (const Node* add = FromMap(x, MapOp::kAdd)) {  // It may then become a product's epilogue.
    const Values terms = NarrowInputsOf(*add);
    return !terms.empty() && terms[0]->dtype() == dtype ? Retyped(b, *add, terms)[0] : nullptr;
  }
  if (depth == 0 || (x->From(kReshape) == nullptr && x->From(kTranspose) == nullptr))
    return nullptr;
  Value* source = x->producer->inputs[0];
  Value* narrow = NarrowEarlier(b, users, source, dtype, depth - 1);
  return Retyped(b, *x->producer, {narrow != nullptr ? narrow : Cast(b, source, dtype)})[0];
}

void Simplify(Graph& graph, const Users& users, Node& node) {
  // Reading its size must not keep a cast alive.
  for (Size& size : node.sizes) {
    Value* narrow = size.source != nullptr ? WidenedFrom(size.source) : nullptr;
    if (narrow != nullptr) size.source = narrow;
  }
  Builder b(graph, node);
  if (node.Is(kUnscale)) {
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      if (Value* narrow = WidenedFrom(node.inputs[i])) node.inputs[i] = narrow;
    }
  } else if (IsMap(node, MapOp::kCast) && IsHalf(node.output()->dtype())) {
    if (Value* narrow = NarrowEarlier(b, users, node.inputs[0], node.output()->dtype()))
      graph.Replace(node.output(), narrow);
  } else if (OnlyPicksElements(node)) {
    const Values narrow = NarrowInputsOf(node);
    if (narrow.empty()) return;
    for (Value* output : Retyped(b, node, narrow))
      graph.Replace(node.outputs[output->index], Widen(b, output));
  }
}

}  // namespace

void SimplifyCasts(Graph& graph) {
  const Users users(graph);
  graph.Rewrite([&](Node& node) { Simplify(graph, users, node); });
}

}  // namespace plc
