#include "framework/passes/fold.h"

#include <algorithm>

namespace plc {
namespace {

// Larger results are cheaper to compute again than to keep in every plan.
constexpr int64_t kMaxElements = 4096;

bool CanFold(const Node& node) {
  const auto is_constant = [](const Value* value) {
    return value->producer != nullptr && value->producer->op->kind == OpKind::kConstant;
  };
  const auto is_small = [](const Value* value) {
    return IsKnown(value->shape()) && ProductOf(value->shape()) <= kMaxElements;
  };
  const bool is_pure = node.op->kind == OpKind::kCompute || node.op->kind == OpKind::kView;
  return is_pure && !node.op->per_replica && std::ranges::all_of(node.Operands(), is_constant) &&
         std::ranges::all_of(node.outputs, is_small);
}

}  // namespace

void FoldConstants(Graph& graph, const std::function<std::vector<Tensor>(const Node&)>& evaluate,
                   Value* (*make_constant)(Builder&, const TensorView&)) {
  graph.Rewrite([&](Node& node) {
    if (!CanFold(node)) return;
    std::vector<Tensor> results;
    try {
      results = evaluate(node);
    } catch (const Error&) {
      return;
    }
    Builder builder(graph, node);
    for (Value* output : node.outputs) {
      graph.Replace(output, make_constant(builder, results[output->index].view()));
    }
  });
}

}  // namespace plc
