#include "operators/defs/map.h"
#include "operators/defs/softmax.h"
#include "operators/rewrites/rewrites.h"

namespace plc {

void FuseSoftmaxLoss(Graph& graph) {
  const Users users(graph);
  // The producer of a node's first input, if it is an `op` that only this node uses.
  const auto feeding = [&](const Node* node, const OpDef& op) -> const Node* {
    if (node == nullptr) return nullptr;
    return users.Of(node->inputs[0]).size() == 1 ? node->inputs[0]->From(op) : nullptr;
  };
  graph.Rewrite([&](Node& node) {
    if (!node.Is(kMap)) return;
    const Node* pick = feeding(FromMap(node.output(), MapOp::kNeg), kPick);
    const Node* softmax = feeding(pick, kSoftmax);
    if (softmax == nullptr || !softmax->attrs.Flag("log")) return;
    const Values inputs = {softmax->inputs[0], pick->inputs[1]};
    graph.Replace(node.output(), Builder(graph, node).Add(kSoftmaxLoss, inputs, pick->attrs));
  });
}

}  // namespace plc
