#include <algorithm>
#include <map>
#include <tuple>

#include "operators/defs/lookup.h"
#include "operators/defs/movement.h"
#include "operators/rewrites/rewrites.h"

namespace plc {
namespace {

// Lookups that fill one output of the fused lookup.
struct Run {
  std::vector<Node*> members;
  Node* concat = nullptr;  // If they are joined: its inputs from `first` on are theirs.
  int first = 0;
};

// The lookup whose rows `value` is, as [first axis of the ids, the rest], if nothing else sees
// them.
Node* FlattenedLookup(const Users& users, const Value* value) {
  const Value* rows = value;
  while (users.Of(rows).size() == 1 && rows->From(kReshape) != nullptr)
    rows = rows->producer->inputs[0];
  Node* lookup = rows->From(kLookup);
  if (lookup == nullptr || users.Of(rows).size() != 1 || rows->rank() < 2) return nullptr;
  const int64_t columns = ProductOf(rows->shape(), 1, rows->rank());
  return IsKnown(columns) && value->shape() == Shape{rows->shape()[0], columns} ? lookup : nullptr;
}

// Finds the stretches of a concat's inputs that are lookups of one group.
void FindJoinedRuns(Node& concat, const Users& users, const std::vector<int>& group_of,
                    std::vector<std::vector<Run>>& runs, std::vector<bool>& joined) {
  if (concat.output()->rank() != 2 || concat.attrs.Int("axis") != 1) return;
  for (size_t first = 0; first < concat.inputs.size();) {
    Run run{{}, &concat, static_cast<int>(first)};
    for (size_t i = first; i < concat.inputs.size(); ++i) {
      Node* lookup = FlattenedLookup(users, concat.inputs[i]);
      if (lookup == nullptr) break;
      if (i > first && group_of[lookup->position] != group_of[run.members[0]->position]) break;
      run.members.push_back(lookup);
    }
    first += std::max<size_t>(run.members.size(), 1);
    if (run.members.empty()) continue;
    for (const Node* member : run.members) joined[member->position] = true;
    runs[group_of[run.members[0]->position]].push_back(std::move(run));
  }
}

// The inputs that a concat no longer needs are set to null.
void Fuse(Graph& graph, std::vector<Run>& runs) {
  std::ranges::sort(runs, {}, [](const Run& run) { return run.members[0]->position; });
  const Node& first = *runs[0].members[0];
  Node fused{&kLookup, {first.inputs[0]}};
  LookupLayout layout;
  for (const Run& run : runs) {
    layout.joined.push_back(run.concat != nullptr ? std::ssize(run.members) : 0);
    for (const Node* member : run.members) {
      fused.inputs.push_back(member->inputs[1]);
      fused.member_sites.push_back(member->site);
      layout.paddings.push_back(LookupLayout::From(member->attrs).paddings[0]);
    }
  }
  fused.attrs = layout.ToAttrs(first.attrs);
  for (Value* output : Builder(graph, first).Add(std::move(fused))->outputs) {
    const Run& run = runs[output->index];
    if (run.concat == nullptr) {
      graph.Replace(run.members[0]->output(), output);
    } else {
      std::fill_n(run.concat->inputs.begin() + run.first, run.members.size(), nullptr);
      run.concat->inputs[run.first] = output;
    }
  }
}

}  // namespace

void FuseLookups(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  const Users users(graph);
  const std::vector<int> depths =
      DepthsOf(graph, [](const Node& node) { return node.Is(kLookup); });

  std::map<std::tuple<int, int, bool>, int> groups;
  std::vector<int> group_of(nodes.size(), -1);
  for (const Node* node : nodes) {
    if (!node->Is(kLookup)) continue;
    const std::tuple key(node->inputs[0]->id, depths[node->position], node->attrs.Flag("training"));
    group_of[node->position] = groups.try_emplace(key, groups.size()).first->second;
  }
  std::vector<std::vector<Run>> runs(groups.size());
  std::vector<bool> joined(nodes.size());
  for (Node* node : nodes) {
    if (node->Is(kConcat)) FindJoinedRuns(*node, users, group_of, runs, joined);
  }
  for (Node* node : nodes) {
    if (node->Is(kLookup) && !joined[node->position])
      runs[group_of[node->position]].push_back({{node}});
  }
  for (std::vector<Run>& group : runs) {
    if (group.size() > 1 || group[0].concat != nullptr) Fuse(graph, group);
  }
  for (Node* node : nodes) {
    if (std::erase(node->inputs, nullptr) > 0 && node->inputs.size() == 1) {
      graph.Replace(node->output(), node->inputs[0]);
    }
  }
  graph.Tidy();
}

}  // namespace plc
