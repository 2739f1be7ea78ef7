#include "framework/passes/inplace.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "framework/ir/walk.h"

namespace plc {

int PlaceInPlace(Graph& graph) {
  // Views and updates share the contents of the value that they start from, their root.
  std::vector<int> root(graph.value_count());
  std::iota(root.begin(), root.end(), 0);
  std::vector<int> last_read(root.size());
  std::vector<bool> writable(root.size());
  for (const Node* node : Walk(graph)) {
    for (const Value* read : node->Reads()) last_read[root[read->id]] = node->position;
    for (const Value* output : node->outputs) {
      if (const Value* shared = node->MemoryOf(output->index)) root[output->id] = root[shared->id];
      writable[output->id] = node->op->kind == OpKind::kCompute && node->phase == Phase::kCompute;
    }
  }
  for (const Value* output : graph.outputs()) writable[root[output->id]] = false;

  int count = 0;
  std::vector<int> reads(root.size());  // By the node at hand.
  for (Node* node : Walk(graph)) {
    if (node->op->may_overwrite == nullptr || node->phase != Phase::kCompute) continue;
    for (const Value* input : node->inputs) ++reads[root[input->id]];
    // The inputs whose memory is free, last first: a wide node's outputs take them in order.
    std::vector<int> spent;
    for (int index = static_cast<int>(node->inputs.size()); index-- > 0;) {
      const int memory = root[node->inputs[index]->id];
      const bool is_alone = std::exchange(reads[memory], 0) == 1;
      if (is_alone && writable[memory] && last_read[memory] == node->position)
        spent.push_back(index);
    }
    node->overwrites.assign(node->outputs.size(), -1);
    for (const Value* output : node->outputs) {
      const auto taken = std::find_if(spent.rbegin(), spent.rend(), [&](int index) {
        const Value* input = node->inputs[index];
        return input->shape() == output->shape() && input->dtype() == output->dtype() &&
               node->op->may_overwrite(*node, output->index, index);
      });
      if (taken == spent.rend()) continue;
      node->overwrites[output->index] = *taken;
      spent.erase(std::next(taken).base());
    }
    count += std::ranges::any_of(node->overwrites, [](int input) { return input >= 0; }) ? 1 : 0;
  }
  return count;
}

}  // namespace plc
