#include "framework/ir/autodiff.h"

#include <algorithm>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "framework/ir/walk.h"

namespace plc {
namespace {

// Which values depend on a source along a path that can carry a gradient, by id.
std::vector<bool> ActiveValues(const Graph& graph, const GradientRequest& request) {
  std::vector<bool> active(graph.value_count());
  std::vector<bool> constant(graph.value_count());
  for (const Value* value : request.constants) constant[value->id] = true;
  const auto activate = [&](const Value* value) {
    active[value->id] = IsFloat(value->dtype()) && !constant[value->id];
  };
  for (const Value* source : request.sources) activate(source);
  for (const Node* node : Walk(graph)) {
    const auto is_active = [&](const Value* value) { return active[value->id]; };
    if (std::any_of(node->inputs.begin(), node->inputs.end(), is_active)) {
      for (const Value* output : node->outputs) activate(output);
    }
  }
  return active;
}

// The gradient of a variable, or a term of it, is named as Paddle would, unless it has a name.
Value* NamedFor(const Value& value, Value* gradient) {
  if (!value.name.empty() && gradient->name.empty()) gradient->name = value.name + "@GRAD";
  return gradient;
}

}  // namespace

Values Differentiate(Builder& builder, const GradientRequest& request) {
  const std::vector<Node*> nodes = builder.graph().nodes();
  const std::vector<bool> active = ActiveValues(builder.graph(), request);
  std::vector<Values> terms(active.size());
  const auto add = [&](const Value* value, Value* gradient) {
    if (gradient != nullptr && active[value->id])
      terms[value->id].push_back(NamedFor(*value, gradient));
  };
  const auto total = [&](const Value* value) -> Value* {
    Values& parts = terms[value->id];
    if (parts.size() > 1) parts = {NamedFor(*value, request.sum(builder, parts))};
    return parts.empty() ? nullptr : parts[0];
  };

  for (size_t i = 0; i < request.targets.size(); ++i) add(request.targets[i], request.seeds[i]);
  const Site site = builder.site();
  for (size_t position = nodes.size(); position-- > 0;) {
    Node& node = *nodes[position];
    builder.set_site(node.site);
    Values gradients;
    for (const Value* output : node.outputs) gradients.push_back(total(output));
    std::vector<bool> needed;
    for (const Value* input : node.inputs) needed.push_back(active[input->id]);
    if (std::count(gradients.begin(), gradients.end(), nullptr) == std::ssize(gradients) ||
        std::count(needed.begin(), needed.end(), true) == 0) {
      continue;
    }
    try {
      if (node.op->gradient == nullptr) {
        Fail(ErrorCode::kUnsupported, "a gradient is needed through '", node.op->name,
             "', which has none");
      }
      GradientContext context(builder, node, std::move(gradients), std::move(needed));
      node.op->gradient(context);
      for (size_t i = 0; i < node.inputs.size(); ++i) add(node.inputs[i], context.results()[i]);
    } catch (...) {
      RethrowAt(node.site);
    }
  }
  builder.set_site(site);

  Values results;
  for (const Value* source : request.sources) results.push_back(total(source));
  return results;
}

}  // namespace plc
