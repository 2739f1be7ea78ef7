// Adds nodes to a graph on behalf of one Paddle op, or in place of an existing node.
#pragma once

#include <utility>

#include "framework/ir/graph.h"

namespace plc {

class Builder {
 public:
  // New nodes go at the end.
  Builder(Graph& graph, Site site)
      : graph_(graph), site_(std::move(site)), position_(static_cast<int>(graph.nodes().size())) {}
  // New nodes take the place and the site of `node`.
  Builder(Graph& graph, const Node& node)
      : graph_(graph), site_(node.site), position_(node.position) {}

  Graph& graph() const { return graph_; }
  const Site& site() const { return site_; }
  void set_site(const Site& site) { site_ = site; }

  Node* Add(Node node) {
    node.site = site_;
    node.position = position_;
    return graph_.Add(std::move(node));
  }
  Node* AddNode(const OpDef& op, Values inputs, Attrs attrs = {}, Sizes sizes = {}) {
    return Add({&op, std::move(inputs), std::move(sizes), std::move(attrs)});
  }
  // The same, returning the first output.
  Value* Add(const OpDef& op, Values inputs, Attrs attrs = {}, Sizes sizes = {}) {
    return AddNode(op, std::move(inputs), std::move(attrs), std::move(sizes))->output();
  }

  Size SizeOf(Value* value, int axis) const { return graph_.SizeOf(value, axis); }
  Sizes ShapeOf(Value* value) const { return graph_.ShapeOf(value); }

 private:
  Graph& graph_;
  Site site_;
  int position_;
};

}  // namespace plc
