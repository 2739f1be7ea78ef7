#include "framework/passes/inplace.h"

#include <algorithm>
#include <numeric>

namespace plc {

int PlaceInPlace(Graph& graph) {
  // Views and updates share the contents of the value that they start from, their root.
  std::vector<int> root(graph.value_count());
  std::iota(root.begin(), root.end(), 0);
  std::vector<int> last_read(root.size());
  std::vector<bool> writable(root.size());
  for (const Node* node : graph.nodes()) {
    for (const Value* read : node->Reads()) last_read[root[read->id]] = node->position;
    for (const Value* output : node->outputs) {
      if (const Value* shared = node->MemoryOf(output->index)) root[output->id] = root[shared->id];
      writable[output->id] = node->op->kind == OpKind::kCompute && node->phase == Phase::kCompute;
    }
  }
  for (const Value* output : graph.outputs()) writable[root[output->id]] = false;

  int count = 0;
  for (Node* node : graph.nodes()) {
    if (node->op->may_overwrite == nullptr || node->phase != Phase::kCompute) continue;
    const auto fits = [&](const Value* output, int index) {
      const Value* input = node->inputs[index];
      const int memory = root[input->id];
      const auto shares = [&](const Value* other) { return root[other->id] == memory; };
      return writable[memory] && last_read[memory] == node->position &&
             input->shape() == output->shape() && input->dtype() == output->dtype() &&
             node->op->may_overwrite(*node, output->index, index) &&
             std::ranges::count_if(node->inputs, shares) == 1;
    };
    node->overwrites.assign(node->outputs.size(), -1);
    for (const Value* output : node->outputs) {
      for (int input = 0; input < std::ssize(node->inputs); ++input) {
        if (!fits(output, input)) continue;
        node->overwrites[output->index] = input;
        writable[root[node->inputs[input]->id]] = false;
        break;
      }
    }
    count += std::ranges::any_of(node->overwrites, [](int input) { return input >= 0; }) ? 1 : 0;
  }
  return count;
}

}  // namespace plc
