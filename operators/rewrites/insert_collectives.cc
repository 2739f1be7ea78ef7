#include <algorithm>
#include <set>

#include "framework/base/error.h"
#include "framework/base/name_map.h"
#include "framework/base/shape.h"
#include "framework/ir/walk.h"
#include "operators/defs/collective.h"
#include "operators/defs/lookup.h"
#include "operators/defs/map.h"
#include "operators/defs/push.h"
#include "operators/defs/source.h"
#include "operators/rewrites/rewrites.h"

namespace plc {
namespace {

SparseRows GatherRows(Builder& b, const SparseRows& own, bool weighted) {
  Values inputs = {own.ids, own.count};
  inputs.insert(inputs.end(), own.columns.begin(), own.columns.end());
  const Values all = b.AddNode(kAllGather, inputs, {{"weighted", weighted}})->outputs;
  return Merge(b, {{all[0], all[1], {all.begin() + 2, all.end()}}});
}

Value* Sum(Builder& b, Value* value, bool weighted) {
  if (const std::optional<SparseRows> rows = SparseRowsOf(value)) {
    return ScatterRows(b, GatherRows(b, *rows, weighted), value->producer->sizes);
  }
  return b.Add(kAllReduce, {value}, {{"weighted", weighted}});
}

// Which values may differ between replicas, by id.
std::vector<bool> Varying(const Module& module) {
  const Graph& graph = *module.graph;
  std::vector<bool> varies(graph.value_count());
  for (const Value* input : graph.inputs()) varies[input->id] = module.StateOf(*input) == nullptr;
  for (Node* node : Walk(graph)) {
    bool differs =
        std::ranges::any_of(node->Operands(), [&](const Value* v) { return varies[v->id]; });
    const auto draws = [&](const Node& n) {
      differs |= n.Is(kRandom) && n.attrs.Flag("per_replica");
    };
    draws(*node);
    for (const auto& region : node->regions) {
      ForEachGraph(*region, [&](const Graph& inner) {
        for (const Node* nested : inner.nodes()) draws(*nested);
      });
    }
    if (IsCollective(*node) || node->Is(kEndPush)) differs = false;
    for (const Value* output : node->outputs) varies[output->id] = differs;
  }
  return varies;
}

bool DependsOn(Value* value, const Value* other) {
  std::set<const Node*> seen;
  for (Values open = {value}; !open.empty();) {
    const Value* next = open.back();
    open.pop_back();
    if (next == other) return true;
    if (next->producer == nullptr || !seen.insert(next->producer).second) continue;
    open.insert(open.end(), next->producer->inputs.begin(), next->producer->inputs.end());
  }
  return false;
}

// One value for a state that each replica has moved from `start` (null if it was not read) to its
// own `end`. Integers and running totals add up their changes; the rest is averaged.
Value* Reconcile(Builder& b, Value* start, Value* end, const Users& users) {
  const bool has_start = start != nullptr && start->dtype() == end->dtype();
  if (end->type.is_table || (!IsFloat(end->dtype()) && !(has_start && IsIndex(end->dtype())))) {
    Fail(ErrorCode::kUnsupported, "each replica would store its own value in ", Label(*end),
         ", and those cannot be combined");
  }
  if (!IsFloat(end->dtype())) return Expr(b, start) + Sum(b, Expr(b, end) - start, false);
  if (const Node* add = has_start ? FromMap(end, MapOp::kAdd) : nullptr) {
    Value* change = add->inputs[add->inputs[0] == start ? 1 : 0];
    const bool is_total = std::ranges::count(add->inputs, start) == 1 &&
                          (users.Of(start).size() == 1 || !DependsOn(change, start));
    if (is_total) return Expr(b, start) + Sum(b, change, false);
  }
  return Sum(b, end, true);
}

void ReconcileStates(Module& module) {
  Graph& graph = *module.graph;
  const std::vector<bool> varies = Varying(module);
  const Users users(graph);
  NameMap<Value*> starts;  // Of the states that are written; null for one that is not read.
  for (const Port& port : module.outputs) {
    if (port.kind == Port::kState) starts[port.name] = nullptr;
  }
  for (Value* input : graph.inputs()) {
    const std::string* name = module.StateOf(*input);
    if (name != nullptr && starts.contains(*name)) starts[*name] = input;
  }
  for (size_t i = 0; i < module.outputs.size(); ++i) {
    Value*& end = graph.outputs()[i];
    if (!varies[end->id] || module.outputs[i].kind == Port::kOffsets) continue;
    // A fetch of the variable shows what is stored.
    Value* const* start = starts.Find(module.outputs[i].name);
    if (start == nullptr) continue;
    Builder b(graph, end->producer != nullptr ? end->producer->site : Site());
    try {
      end = Reconcile(b, *start, end, users);
    } catch (...) {
      RethrowAt(b.site());
    }
  }
  graph.Tidy();
}

}  // namespace

void InsertCollectives(Module& module, bool has_replicas, GradientScale scale) {
  ForEachGraph(*module.graph, [&](Graph& graph) {
    graph.Rewrite([&](Node& node) {
      Builder b(graph, node);
      if (node.Is(kExchange) && &graph != module.graph.get()) {
        FailAt(node.site, ErrorCode::kUnsupported,
               "ranks cannot communicate inside cond or while_loop");
      } else if (node.Is(kCombine) && !has_replicas) {
        graph.Replace(node.output(), node.inputs[0]);
      } else if (node.Is(kCombine) && &graph != module.graph.get()) {
        FailAt(node.site, ErrorCode::kUnsupported, "with several replicas, gradients and metrics ",
               "cannot be combined inside cond or while_loop");
      } else if (node.Is(kCombine)) {
        const bool weighted = node.attrs.Flag("weighted") && scale == GradientScale::kByRows;
        graph.Replace(node.output(), Sum(b, node.inputs[0], weighted));
      } else if (node.Is(kAdmit) && has_replicas) {
        const Values& own = node.inputs;
        const SparseRows all = GatherRows(b, {own[1], own[2], {own.begin() + 3, own.end()}}, false);
        node.inputs = {own[0], all.ids, all.count};
        node.inputs.insert(node.inputs.end(), all.columns.begin(), all.columns.end());
      }
    });
  });
  if (has_replicas) ReconcileStates(module);
}

}  // namespace plc
