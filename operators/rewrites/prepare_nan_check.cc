#include "operators/rewrites/prepare_nan_check.h"

#include <algorithm>
#include <vector>

#include "framework/base/shape.h"
#include "operators/defs/movement.h"
#include "operators/defs/precision.h"
#include "operators/defs/push.h"

namespace plc {
namespace {

void DropNames(Graph& region) {
  for (const Node* node : region.nodes()) {
    for (Value* output : node->outputs) output->name.clear();
  }
}

// A loss scale is the scale of an unscale whose verdict is used. All that follows from it is
// exempt, up to the updates.
void ExemptScaledGradients(Graph& graph) {
  const Users users(graph);
  std::vector<bool> scaled(graph.value_count());
  for (const Node* node : graph.nodes()) {
    if (node->Is(kUnscale) && !users.Of(node->outputs.back()).empty())
      scaled[node->inputs[0]->id] = true;
  }
  const auto is_scaled = [&](const Value* value) { return scaled[value->id]; };
  for (const Node* node : graph.nodes()) {
    if (node->op->kind == OpKind::kUpdate || std::ranges::none_of(node->inputs, is_scaled))
      continue;
    for (Value* output : node->outputs) {
      scaled[output->id] = true;
      output->name.clear();
    }
    for (const auto& region : node->regions) ForEachGraph(*region, DropNames);
  }
}

// Later ops may read a variable's 16-bit value, and then its float32 one is never computed.
void NameNarrowValues(Graph& graph) {
  for (const Node* node : graph.nodes()) {
    for (const Value* output : node->outputs) {
      Value* narrow = WidenedFrom(output);
      if (narrow != nullptr && narrow->name.empty()) narrow->name = output->name;
    }
  }
}

// An update whose result is read works on a copy. A table cannot be copied, so the rate and the
// other dense state that its update reads are checked instead; its gradient has been.
void ExposeUpdates(Module& module) {
  for (const Node* node : std::vector(module.graph->nodes())) {
    if (node->op->kind != OpKind::kUpdate && !node->Is(kPush)) continue;
    const auto view = [&](Value* value) {
      Value* added = Builder(*module.graph, *node).Add(kIdentity, {value});
      module.AddOutput({Port::kNothing}, added);
      return added;
    };
    if (!node->inputs[0]->type.is_table) {
      view(node->output());
      continue;
    }
    for (Value* input : node->inputs) {
      if (input->producer == nullptr && IsFloat(input->dtype()) && !input->type.is_table)
        view(input)->name = input->name;
    }
  }
  module.graph->Tidy();
}

}  // namespace

void PrepareNanCheck(Module& module) {
  ExemptScaledGradients(*module.graph);
  ForEachGraph(*module.graph, NameNarrowValues);
  ExposeUpdates(module);
}

}  // namespace plc
