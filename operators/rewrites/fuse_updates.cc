#include <algorithm>
#include <map>

#include "framework/ir/walk.h"
#include "operators/defs/update.h"
#include "operators/rewrites/rewrites.h"

namespace plc {

int FuseUpdates(Graph& graph) {
  const Users users(graph);
  const auto is_final = [&](const Value* value) {
    return std::ranges::count(users.Of(value), nullptr) == std::ssize(users.Of(value));
  };
  std::map<std::pair<DType, std::string>, std::vector<const Node*>> groups;
  for (const Node* node : Walk(graph)) {
    if (node->Is(kUpdate) && std::ranges::all_of(node->outputs, is_final)) {
      groups[{node->output()->dtype(), node->attrs.Key()}].push_back(node);
    }
  }
  int fused = 0;
  for (const auto& [key, members] : groups) {
    if (members.size() < 2) continue;
    Values state;
    Values rest;
    Values results;
    for (const Node* member : members) {
      const auto split = member->inputs.begin() + std::ssize(member->outputs);
      state.insert(state.end(), member->inputs.begin(), split);
      rest.insert(rest.end(), split, member->inputs.end());
      results.insert(results.end(), member->outputs.begin(), member->outputs.end());
    }
    state.insert(state.end(), rest.begin(), rest.end());
    Builder b(graph, *members.back());
    for (Value* output : b.AddNode(kUpdate, state, members[0]->attrs)->outputs) {
      graph.Replace(results[output->index], output);
    }
    fused += static_cast<int>(members.size()) - 1;
  }
  graph.Tidy();
  return fused;
}

}  // namespace plc
