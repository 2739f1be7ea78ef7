#include "framework/ir/verify.h"

#include "framework/base/error.h"

namespace plc {

void Verify(Graph& graph, std::string_view pass) {
  ForEachGraph(graph, [&](const Graph& region) {
    std::vector<const Value*> defined(region.value_count());
    const auto check = [&](const Value* value, std::string_view user) {
      if (value->id >= region.value_count() || defined[value->id] != value) {
        Fail(ErrorCode::kInternal, "after the pass ", pass, ", ", user, " uses ", Label(*value),
             " before it is defined");
      }
    };
    for (const Value* input : region.inputs()) defined[input->id] = input;
    for (const Node* node : region.nodes()) {
      for (const Value* operand : node->Operands()) check(operand, node->op->name);
      for (const Value* output : node->outputs) defined[output->id] = output;
    }
    for (const Value* output : region.outputs()) check(output, "an output");
  });
}

}  // namespace plc
