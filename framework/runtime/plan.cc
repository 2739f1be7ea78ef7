#include "framework/runtime/plan.h"

#include <algorithm>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/name_map.h"
#include "framework/ir/walk.h"

namespace plc {
namespace {

Storage::Kind KindFor(const Node& node) {
  if (node.op->kind == OpKind::kConstant) return Storage::kBorrowed;
  return node.op->kind == OpKind::kLate || node.phase == Phase::kShapes ? Storage::kOwn
                                                                        : Storage::kArena;
}

bool HasSizeFromData(const Node& node) {
  return std::ranges::any_of(node.sizes, [](const Size& size) {
    const Node* producer = size.reads_data ? size.source->producer : nullptr;
    return size.reads_data && (producer == nullptr || producer->phase != Phase::kShapes);
  });
}

// The final values of the states that the module writes without reading them, as startup does.
Values NewStates(const Module& module) {
  NameMap<bool> read;
  for (const Port& port : module.inputs) read[port.name] = true;
  Values values;
  for (size_t i = 0; i < module.outputs.size(); ++i) {
    const Port& port = module.outputs[i];
    if (port.kind == Port::kState && !read.contains(port.name))
      values.push_back(module.graph->outputs()[i]);
  }
  return values;
}

}  // namespace

GraphPlan::GraphPlan(const Graph& graph, bool reuse_memory, const Values& movable)
    : graph(graph), reuse_memory(reuse_memory), storage_of(graph.value_count(), -1) {
  const int end = static_cast<int>(graph.nodes().size());
  const auto add = [&](const Value* value, Storage::Kind kind, int position) {
    storage_of[value->id] = static_cast<int>(storages.size());
    storages.push_back({kind, {value}, position, position});
  };
  for (const Value* input : graph.inputs()) add(input, Storage::kBorrowed, 0);
  for (const Node* node : Walk(graph)) {
    for (const Value* read : node->Reads()) storages[storage_of[read->id]].last = node->position;
    for (const Value* output : node->outputs) {
      if (const Value* shared = node->MemoryOf(output->index)) {
        storage_of[output->id] = storage_of[shared->id];
        storages[storage_of[output->id]].values.push_back(output);
      } else {
        add(output, KindFor(*node), node->position);
      }
    }
    if (HasSizeFromData(*node)) {
      stage_ends.push_back(node->position);
      has_sizes_from_data = true;
    }
    if (node->op->kind == OpKind::kLate) stage_ends.push_back(node->position + 1);
    if (node->phase != Phase::kCommit) commit_begin = node->position + 1;
    std::vector<GraphPlan>& nested = regions.emplace_back();
    for (const auto& region : node->regions) nested.emplace_back(*region, reuse_memory);
  }
  stage_ends.push_back(end);
  for (const Value* output : graph.outputs()) storages[storage_of[output->id]].last = end;
  for (const Value* output : movable) {
    Storage& storage = storages[storage_of[output->id]];
    if (storage.kind == Storage::kArena) storage.kind = Storage::kOwn;
  }
}

Plan::Plan(Module scheduled, bool reuse_memory, PlanReport passes)
    : module(std::move(scheduled)),
      top(*module.graph, reuse_memory, NewStates(module)),
      writes_state(!module.new_tables.empty() ||
                   std::ranges::count(module.outputs, Port::kState, &Port::kind) > 0),
      report(std::move(passes)) {
  const std::vector<int> uses = UseCounts(*module.graph);
  for (const Value* input : module.graph->inputs()) {
    uses_input.push_back(uses[input->id] > 0);
    if (!uses_input.back() || module.inputs[input->index].kind != Port::kNothing) continue;
    const Port& port = module.inputs[input->index];
    FailAt(port.site, ErrorCode::kNotFound, "'", port.name,
           "' is needed, but it is not fed and no earlier op computes it");
  }
}

}  // namespace plc
