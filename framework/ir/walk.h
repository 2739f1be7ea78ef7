// For the loops that go over a whole graph after every pass.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <ranges>
#include <vector>

#include "framework/ir/graph.h"

namespace plc {

// Node::Operands, without making the list.
template <typename Visit>
void ForEachOperand(const Node& node, const Visit& visit) {
  for (Value* input : node.inputs) visit(input);
  for (const Size& size : node.sizes) {
    if (size.source != nullptr) visit(size.source);
  }
}

// Starts to fetch the nodes after the one at `index`, their lists, and their inputs, each once the
// one before has had time to arrive. Otherwise a graph that outgrows the caches costs several times
// as much for each node.
inline void PrefetchAfter(const std::vector<Node*>& nodes, size_t index) {
  constexpr size_t kLead = 16;  // So many nodes in the cache take as long as one miss.
  // The first call also covers the nodes within the lead, which in a small region are all of them.
  const auto ahead = [&](size_t lead, const auto& fetch) {
    const size_t end = std::min(index + lead + 1, nodes.size());
    for (size_t at = index == 0 ? 0 : index + lead; at < end; ++at) fetch(*nodes[at]);
  };
  ahead(3 * kLead, [](const Node& node) {
    __builtin_prefetch(&node);
    __builtin_prefetch(&node.attrs);
    __builtin_prefetch(&node.outputs);
    __builtin_prefetch(&node.position);
  });
  ahead(2 * kLead, [](const Node& node) {
    __builtin_prefetch(node.inputs.data());
    __builtin_prefetch(node.sizes.data());
    __builtin_prefetch(node.outputs.data());
  });
  ahead(kLead, [](const Node& node) {
    ForEachOperand(node, [](const Value* operand) { __builtin_prefetch(operand); });
    if (!node.outputs.empty()) __builtin_prefetch(node.outputs[0]);
  });
}

// The nodes that are present now, in order, each with PrefetchAfter.
inline auto Walk(const Graph& graph) {
  return std::views::iota(size_t{0}, graph.nodes().size()) |
         std::views::transform([&nodes = graph.nodes()](size_t index) {
           PrefetchAfter(nodes, index);
           return nodes[index];
         });
}

// How many Users each value has, by id.
std::vector<int> UseCounts(const Graph& graph);

// Whether any node of the graph, or of a region under it, passes the test.
bool AnyNode(const Graph& graph, const std::function<bool(const Node&)>& test);

}  // namespace plc
