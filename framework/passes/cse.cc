#include "framework/passes/cse.h"

#include <string>
#include <unordered_map>

#include "framework/base/error.h"

namespace plc {

void EliminateCommon(Graph& graph) {
  std::unordered_map<std::string, Node*> seen;
  graph.Rewrite([&](Node& node) {
    if (!node.regions.empty() || node.op->kind == OpKind::kUpdate) return;
    std::string key = StrCat(node.op->name, '(');
    for (const Value* input : node.inputs) key += StrCat(input->id, ',');
    for (const Size& size : node.sizes) {
      key += StrCat(size.source != nullptr ? size.source->id : -1, size.reads_data ? '@' : '.',
                    size.number, ',');
    }
    const Node* first = seen.try_emplace(key + ')' + node.attrs.Key(), &node).first->second;
    for (Value* output : node.outputs) graph.Replace(output, first->outputs[output->index]);
  });
}

}  // namespace plc
