#include "framework/ir/verify.h"

#include "framework/base/error.h"
#include "framework/ir/walk.h"

namespace plc {

void VerifyAlone(const Graph& graph, std::string_view pass) {
  std::vector<const Value*> defined(graph.value_count());
  const auto check = [&](const Value* value, std::string_view user) {
    if (value->id >= std::ssize(defined) || defined[value->id] != value) {
      Fail(ErrorCode::kInternal, "after the pass ", pass, ", ", user, " uses ", Label(*value),
           " before it is defined");
    }
  };
  for (const Value* input : graph.inputs()) defined[input->id] = input;
  for (const Node* node : Walk(graph)) {
    ForEachOperand(*node, [&](const Value* operand) { check(operand, node->op->name); });
    for (const Value* output : node->outputs) defined[output->id] = output;
  }
  for (const Value* output : graph.outputs()) check(output, "an output");
}

void Verify(Graph& graph, std::string_view pass) {
  ForEachGraph(graph, [&](const Graph& one) { VerifyAlone(one, pass); });
}

}  // namespace plc
