#include "operators/rewrites/push_tables.h"

#include <algorithm>
#include <utility>

#include "operators/defs/collective.h"
#include "operators/defs/host_call.h"
#include "operators/defs/lookup.h"
#include "operators/defs/map.h"
#include "operators/defs/movement.h"
#include "operators/defs/push.h"
#include "operators/defs/update.h"

namespace plc {
namespace {

void AddAttrs(Attrs& to, const Attrs& more) {
  for (const auto& [name, value] : more.entries()) to.Set(name, value);
}

// Adam's powers of its betas stay with the worker, and move on as in a local update.
void AdvancePowers(Graph& graph, const Node& update) {
  const UpdateRule rule = UpdateRule::From(update.attrs);
  Builder b(graph, update);
  for (int i = 1; i <= rule.scalars(); ++i) {
    Value* next = Expr(b, update.inputs[i]) * (i == 1 ? rule.beta1 : rule.beta2);
    if (rule.gated)
      next = Expr(b, Reshape(b, update.inputs.back(), {})).Select(update.inputs[i], next);
    graph.Replace(update.outputs[i], next);
  }
}

void AddGradient(Node& push, const Node& update, bool has_other_users, GradientScale scale) {
  const auto operands = update.inputs.begin() + std::ssize(update.outputs);
  Value* gradient = *operands;
  AddAttrs(push.attrs, update.attrs);
  push.attrs.Set("gradient", std::ssize(push.inputs));
  if (const Node* combine = gradient->From(kCombine); combine != nullptr && !has_other_users) {
    gradient = combine->inputs[0];
    push.attrs.Set("own_gradient", true);
    push.attrs.Set("weighted", combine->attrs.Flag("weighted") && scale == GradientScale::kByRows);
  }
  push.inputs.push_back(gradient);
  push.inputs.insert(push.inputs.end(), operands + 1, update.inputs.end());
  push.inputs.insert(push.inputs.end(), update.inputs.begin() + 1, operands);
}

// Marks `root` and the nodes that it needs, by position.
void MarkNeeded(const Node& root, const Graph& graph, std::vector<bool>& needed) {
  needed[root.position] = true;
  for (int position = root.position; position >= 0; --position) {
    if (!needed[position]) continue;
    for (const Value* operand : graph.nodes()[position]->Operands()) {
      if (operand->producer != nullptr) needed[operand->producer->position] = true;
    }
  }
}

// Which values follow from the feeds alone, and can be computed twice, by id.
std::vector<bool> FromFeeds(const Module& module) {
  const Graph& graph = *module.graph;
  std::vector<bool> from_feeds(graph.value_count());
  for (const Value* input : graph.inputs()) {
    const Port::Kind kind = module.inputs[input->index].kind;
    from_feeds[input->id] = kind == Port::kData || kind == Port::kOffsets;
  }
  for (const Node* node : graph.nodes()) {
    const bool is_pure = node->regions.empty() && !node->op->per_replica && !node->Is(kPrint) &&
                         !node->Is(kHostCall);
    const bool follows = is_pure && std::ranges::all_of(node->Operands(), [&](const Value* value) {
                           return from_feeds[value->id];
                         });
    for (const Value* output : node->outputs) from_feeds[output->id] = follows;
  }
  return from_feeds;
}

}  // namespace

void PushTables(Module& module, bool own_parts, GradientScale scale) {
  Graph& graph = *module.graph;
  const Users users(graph);
  for (Value* end : graph.outputs()) {
    if (!end->type.is_table || end->producer == nullptr) continue;
    const Node* update = end->From(kUpdate);
    Value* table = update != nullptr ? update->inputs[0] : end;
    const Node* admit = table->From(kAdmit);
    Node push{&kPush, {table}};
    if (admit != nullptr) {
      table = admit->inputs[0];
      push.inputs = admit->inputs;
      push.attrs = admit->attrs;
      push.attrs.Set("sees", true);
    }
    push.attrs.Set("own_part", own_parts);
    if (update != nullptr) {
      const Value* gradient = update->inputs[update->outputs.size()];
      AddGradient(push, *update, users.Of(gradient).size() > 1, scale);
      AdvancePowers(graph, *update);
    }
    Builder b(graph, *end->producer);
    graph.Replace(end, b.Add(kEndPush, {table, b.Add(std::move(push))->output()}));
  }
  graph.Tidy();
}

void HoistPushes(Module& module) {
  Graph& graph = *module.graph;
  std::vector<bool> early(graph.nodes().size());
  // An asynchronous push cannot be taken back, so whatever checks the batch comes first. So do the
  // pulls, which must not see it.
  for (size_t i = 0; i < module.outputs.size(); ++i) {
    const Node* producer = graph.outputs()[i]->producer;
    if (module.outputs[i].kind == Port::kNothing && producer != nullptr && !producer->Is(kPrint) &&
        !producer->Is(kHostCall)) {
      MarkNeeded(*producer, graph, early);
    }
  }
  bool pushes = false;
  for (const Node* node : graph.nodes()) {
    pushes |= node->Is(kPush);
    if (node->Is(kPush) || node->Is(kPull)) MarkNeeded(*node, graph, early);
  }
  if (!pushes) return;
  for (Node* node : graph.nodes()) {
    const int rank = !early[node->position] ? 2 : node->Is(kPush) ? 1 : 0;
    node->position += rank * static_cast<int>(early.size());
  }
  graph.Tidy();
}

std::optional<Module> IdsOfPulls(const Module& module) {
  const std::vector<bool> from_feeds = FromFeeds(module);
  std::vector<const Node*> pulls;
  for (const Node* node : module.graph->nodes()) {
    if (node->Is(kPull) && node->attrs.Flag("training") && from_feeds[node->inputs[1]->id])
      pulls.push_back(node);
  }
  if (pulls.empty()) return std::nullopt;
  Module ids{module.graph->Clone(), module.inputs};
  ids.graph->outputs().clear();
  for (const Node* pull : pulls) {
    const Values& inputs = ids.graph->nodes()[pull->position]->inputs;
    for (Value* value : {inputs[1], inputs[2]})
      ids.AddOutput({Port::kNothing, *module.StateOf(*pull->inputs[0])}, value);
  }
  ids.graph->Tidy();
  return ids;
}

}  // namespace plc
