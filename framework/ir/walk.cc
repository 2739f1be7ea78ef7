#include "framework/ir/walk.h"

namespace plc {

std::vector<int> UseCounts(const Graph& graph) {
  std::vector<int> counts(graph.value_count());
  for (const Node* node : Walk(graph)) {
    ForEachOperand(*node, [&](const Value* operand) { ++counts[operand->id]; });
  }
  for (const Value* output : graph.outputs()) ++counts[output->id];
  return counts;
}

bool AnyNode(const Graph& graph, const std::function<bool(const Node&)>& test) {
  for (const Node* node : Walk(graph)) {
    if (test(*node)) return true;
    for (const auto& region : node->regions) {
      if (AnyNode(*region, test)) return true;
    }
  }
  return false;
}

}  // namespace plc
