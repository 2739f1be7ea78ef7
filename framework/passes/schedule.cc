#include "framework/passes/schedule.h"

#include <algorithm>
#include <set>

#include "framework/base/error.h"
#include "framework/base/name_map.h"
#include "framework/ir/builder.h"
#include "framework/ir/walk.h"

namespace plc {
namespace {

bool IsUpdate(const Node* node) { return node != nullptr && node->op->kind == OpKind::kUpdate; }

Value* Viewed(Value* value) {
  while (value->producer != nullptr && value->producer->op->kind == OpKind::kView) {
    value = value->producer->inputs[0];
  }
  return value;
}

// The result of the update that is the only user of `value` and takes it as state, or null.
Value* NextUpdate(const Users& users, const Value* value) {
  const std::span<Node* const> uses = users.Of(value);
  if (uses.size() != 1 || !IsUpdate(uses[0])) return nullptr;
  const size_t at = std::ranges::find(uses[0]->inputs, value) - uses[0]->inputs.begin();
  return at < uses[0]->outputs.size() ? uses[0]->outputs[at] : nullptr;
}

Value* CopyOf(Graph& graph, const OpDef& copy, Value* value, const Node* user) {
  if (value->type.is_table) {
    Fail(ErrorCode::kUnsupported, "the sparse table ", Label(*value),
         " can only be updated in place, by the last ops that use it");
  }
  return (user != nullptr ? Builder(graph, *user) : Builder(graph, ErrorSite{})).Add(copy, {value});
}

// `on_state(output)` says whether an update's result may be written over its input, a state.
void GiveUpdatesMemory(Graph& graph, const OpDef& copy, const Users& users,
                       const std::function<bool(const Value*)>& on_state) {
  for (Node* node : std::vector(graph.nodes())) {
    if (!IsUpdate(node)) continue;
    for (const Value* output : node->outputs) {
      Value*& input = node->inputs[output->index];
      const bool continues = IsUpdate(input->producer) && NextUpdate(users, input) != nullptr;
      if (!continues && !on_state(output)) input = CopyOf(graph, copy, input, node);
    }
  }
}

void MarkCommit(const Graph& graph, const Users& users) {
  for (size_t position = graph.nodes().size(); position-- > 0;) {
    Node* node = graph.nodes()[position];
    const auto is_final = [&](const Value* output) {
      if (const Value* next = NextUpdate(users, output))
        return next->producer->phase == Phase::kCommit;
      return std::ranges::count(users.Of(output), nullptr) == std::ssize(users.Of(output));
    };
    if (IsUpdate(node) && std::ranges::all_of(node->outputs, is_final))
      node->phase = Phase::kCommit;
  }
}

void ScheduleCommit(Module& module, const OpDef& copy) {
  Graph& graph = *module.graph;
  const Users users(graph);
  MarkCommit(graph, users);

  NameMap<const Value*> finals;
  for (size_t i = 0; i < module.outputs.size(); ++i) {
    if (module.outputs[i].kind == Port::kState) finals[module.outputs[i].name] = graph.outputs()[i];
  }
  const auto final_of = [&](const Value* start) -> const Value* {
    const std::string* name = module.StateOf(*start);
    const Value* const* found = name != nullptr ? finals.Find(*name) : nullptr;
    return found != nullptr ? *found : nullptr;
  };
  GiveUpdatesMemory(graph, copy, users, [&](const Value* output) {
    const Value* end = output;
    while (const Value* next = NextUpdate(users, end)) end = next;
    const Node& update = *output->producer;
    return update.phase == Phase::kCommit && final_of(update.inputs[output->index]) == end;
  });

  const auto protect = [&](Value*& value, const Node* user) {
    if (final_of(Viewed(value)) != nullptr) value = CopyOf(graph, copy, value, user);
  };
  for (Node* node : std::vector(graph.nodes())) {
    if (node->phase != Phase::kCommit) continue;
    for (size_t i = node->outputs.size(); i < node->inputs.size(); ++i)
      protect(node->inputs[i], node);
  }
  std::set<const Value*> stored;
  for (size_t i = 0; i < module.outputs.size(); ++i) {
    Value*& output = graph.outputs()[i];
    if (module.outputs[i].kind == Port::kNothing) continue;
    protect(output, nullptr);
    // Each state gets a value of its own, whose memory it can then take over.
    const bool is_state = module.outputs[i].kind == Port::kState && !IsUpdate(output->producer);
    if (is_state && !stored.insert(Viewed(output)).second)
      output = CopyOf(graph, copy, output, nullptr);
  }

  const int end = static_cast<int>(graph.nodes().size());
  for (Node* node : Walk(graph)) node->position += node->phase == Phase::kCommit ? end + 1 : 0;
  graph.Tidy();
}

// Marks the nodes that compute sizes out of nothing but constants and other sizes.
void MarkShapePhase(const Graph& graph) {
  std::vector<bool> possible(graph.nodes().size());
  const auto from_sizes = [&](const Value* value) {
    return value->producer != nullptr && possible[value->producer->position];
  };
  for (const Node* node : Walk(graph)) {
    possible[node->position] = node->op->kind != OpKind::kLate && !IsUpdate(node) &&
                               !node->op->per_replica &&
                               std::ranges::all_of(node->Reads(), from_sizes);
  }
  for (size_t position = graph.nodes().size(); position-- > 0;) {
    const Node& node = *graph.nodes()[position];
    const Values reads = node.Reads();
    for (size_t i = node.phase == Phase::kShapes ? 0 : node.inputs.size(); i < reads.size(); ++i) {
      if (from_sizes(reads[i])) reads[i]->producer->phase = Phase::kShapes;
    }
  }
}

}  // namespace

void Schedule(Module& module, const OpDef& copy) {
  ForEachGraph(*module.graph, [&](Graph& graph) {
    if (&graph == module.graph.get()) {
      ScheduleCommit(module, copy);
    } else {
      GiveUpdatesMemory(graph, copy, Users(graph), [](const Value*) { return false; });
      graph.Tidy();
    }
    MarkShapePhase(graph);
  });
}

}  // namespace plc
