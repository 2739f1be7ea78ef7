#include <algorithm>

#include "framework/ir/autodiff.h"
#include "operators/defs/collective.h"
#include "operators/defs/control.h"
#include "operators/defs/lookup.h"
#include "operators/defs/movement.h"
#include "operators/defs/source.h"
#include "operators/rewrites/rewrites.h"

namespace plc {
namespace {

// A sparse table can only have a sparse gradient, here one with no rows.
Value* ZeroGradient(Builder& b, Value* source) {
  if (!source->type.is_table) return FullLike(b, source, 0);
  Value* zero = IntScalar(b, 0);
  Value* rows = BroadcastTo(b, Scalar(b, 0, source->dtype()), {{0}, b.SizeOf(source, 1)});
  return ScatterRows(b, {BroadcastTo(b, zero, {{0}}), zero, {rows}}, b.ShapeOf(source));
}

// Returns the targets.
Values Expand(Graph& graph, const Node& marker) {
  const Ints& shared = marker.attrs.List("shared");
  const auto seeds = marker.inputs.begin() + marker.attrs.Int("targets");
  const auto sources = seeds + marker.attrs.Int("targets");
  const auto constants = sources + std::ssize(shared);
  const GradientRequest request{{marker.inputs.begin(), seeds},
                                {seeds, sources},
                                {sources, constants},
                                {constants, marker.inputs.end()},
                                SumGradients};
  Builder b(graph, marker);
  const Values gradients = Differentiate(b, request);
  for (Value* output : marker.outputs) {
    Value* gradient = gradients[output->index];
    if (gradient == nullptr) gradient = ZeroGradient(b, request.sources[output->index]);
    if (shared[output->index] != 0) gradient = b.Add(kCombine, {gradient}, {{"weighted", true}});
    graph.Replace(output, gradient);
  }
  return request.targets;
}

}  // namespace

void ExpandGradients(Module& module) {
  ForEachGraph(*module.graph, [&](Graph& graph) {
    for (;;) {
      const auto marker = std::ranges::find(graph.nodes(), &kGradients, &Node::op);
      if (marker == graph.nodes().end()) break;
      // The targets are computed even if nothing needs them, so that bad input is always reported.
      for (Value* target : Expand(graph, **marker)) {
        if (&graph == module.graph.get()) module.AddOutput({Port::kNothing}, target);
      }
      graph.Tidy();
    }
  });
  ForEachGraph(*module.graph, [](Graph& graph) {
    graph.Rewrite([&](Node& node) {
      if (node.Is(kIdentity)) graph.Replace(node.output(), node.inputs[0]);
    });
  });
}

}  // namespace plc
