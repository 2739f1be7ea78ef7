// Reverse-mode differentiation of a graph, by the gradient rules of its primitives.
#pragma once

#include <vector>

#include "framework/ir/builder.h"
#include "framework/ir/graph.h"

namespace plc {

// What a gradient rule sees. It runs only if some output has a gradient and some input needs one.
class GradientContext {
 public:
  GradientContext(Builder& builder, Node& node, Values gradients, std::vector<bool> needed)
      : b(builder),
        node(node),
        gradients_(std::move(gradients)),
        needed_(std::move(needed)),
        results_(node.inputs.size()) {}

  Builder& b;
  Node& node;

  Value* input(int index) const { return node.inputs[index]; }
  // The gradient of an output; null if it has none.
  Value* gradient(int output = 0) const { return gradients_[output]; }
  bool Needs(int input) const { return needed_[input]; }
  // The gradient of an input, in that input's shape. Ignored if it is not needed.
  void Set(int input, Value* gradient) { results_[input] = gradient; }
  const Values& results() const { return results_; }

 private:
  Values gradients_;
  std::vector<bool> needed_;
  Values results_;
};

struct GradientRequest {
  Values targets;
  Values seeds;  // The gradient of each target.
  Values sources;
  Values constants = {};  // No gradient flows through these.
  // Adds up two or more gradients of one value.
  Value* (*sum)(Builder&, const Values&) = nullptr;
};

// Returns a gradient for each source, or null where none reaches it. The nodes that the targets
// depend on must be in a running order. New nodes keep the site of the node that they
// differentiate.
Values Differentiate(Builder& builder, const GradientRequest& request);

}  // namespace plc
