#include <algorithm>

#include "framework/ir/walk.h"
#include "operators/defs/map.h"
#include "operators/defs/map_limit.h"
#include "operators/defs/movement.h"
#include "operators/rewrites/rewrites.h"

namespace plc {
namespace {

using Group = std::vector<Node*>;  // In running order. It will run in the place of its last node.

// A map broadcasts its operands anyway, so it need not read a stretched copy of one.
void SkipBroadcasts(Node& map) {
  for (Value*& input : map.inputs) {
    const Node* broadcast = input->From(kBroadcast);
    const auto gives_shape = [&](const Value* other) {
      return other != input && other->shape() == input->shape();
    };
    if (broadcast == nullptr || std::ranges::none_of(map.inputs, gives_shape)) continue;
    Shape shape;
    if (Broadcast(broadcast->inputs[0]->shape(), input->shape(), shape) &&
        shape == input->shape()) {
      input = broadcast->inputs[0];
    }
  }
}

bool Contains(const Group& group, const Node* node) { return std::ranges::count(group, node) > 0; }

// Whether `group` can wait for the last node of `into`: no one else needs its results before.
bool CanWait(const Group& group, const Group& into, const Users& users) {
  for (const Node* member : group) {
    for (const Node* user : users.Of(member->output())) {
      if (user == nullptr || user->position > into.back()->position) continue;
      if (!Contains(group, user) && !Contains(into, user)) return false;
    }
  }
  return true;
}

void Fuse(Graph& graph, const Group& group, const Users& users) {
  Node fused{&kMap};
  for (const Node* member : group) {
    for (Value* input : member->inputs) {
      if (!Contains(group, input->producer) && std::ranges::count(fused.inputs, input) == 0) {
        fused.inputs.push_back(input);
      }
    }
  }
  Values registers = fused.inputs;
  Values results;
  MapProgram program;
  for (const Node* member : group) {
    MapProgram::Instruction line = MapProgram::From(member->attrs).code[0];
    for (int& operand : line.operands) {
      operand = static_cast<int>(std::ranges::find(registers, member->inputs[operand]) -
                                 registers.begin());
    }
    program.code.push_back(line);
    fused.member_sites.push_back(member->site);
    const auto is_outside = [&](const Node* user) { return !Contains(group, user); };
    if (std::ranges::any_of(users.Of(member->output()), is_outside)) {
      program.results.push_back(std::ssize(registers));
      results.push_back(member->output());
    }
    registers.push_back(member->output());
  }
  fused.attrs = program.ToAttrs();
  for (Value* output : Builder(graph, *group.back()).Add(std::move(fused))->outputs) {
    graph.Replace(results[output->index], output);
  }
}

}  // namespace

int FuseMaps(Graph& graph) {
  graph.Rewrite([](Node& node) {
    if (node.Is(kMap)) SkipBroadcasts(node);
  });
  const Users users(graph);
  std::vector<Group> groups(graph.nodes().size());  // By the position of their last node.
  std::vector<int> group_of(groups.size());
  for (Node* node : Walk(graph)) {
    if (!node->Is(kMap)) continue;
    Group& group = groups[node->position] = {node};
    for (const Value* input : node->inputs) {
      if (input->From(kMap) == nullptr || input->shape() != node->output()->shape()) continue;
      Group& earlier = groups[group_of[input->producer->position]];
      if (earlier.size() + group.size() > kMaxMapInstructions || !CanWait(earlier, group, users))
        continue;
      group.insert(group.end(), earlier.begin(), earlier.end());
      std::ranges::sort(group, {}, &Node::position);
      earlier.clear();
    }
    for (const Node* member : group) group_of[member->position] = node->position;
  }
  int fused = 0;
  for (const Group& group : groups) {
    if (group.size() < 2) continue;
    Fuse(graph, group, users);
    fused += static_cast<int>(group.size()) - 1;
  }
  graph.Tidy();
  return fused;
}

}  // namespace plc
