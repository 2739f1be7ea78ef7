#include "framework/passes/cse.h"

#include <string>

#include "framework/base/error.h"
#include "framework/base/name_map.h"

namespace plc {

void EliminateCommon(Graph& graph) {
  NameMap<const Node*> seen;
  graph.Rewrite([&](Node& node) {
    if (!node.regions.empty() || node.op->kind == OpKind::kUpdate) return;
    std::string key = StrCat(node.op->name, '(');
    for (const Value* input : node.inputs) key += StrCat(input->id, ',');
    for (const Size& size : node.sizes) {
      key += StrCat(size.source != nullptr ? size.source->id : -1, size.reads_data ? '@' : '.',
                    size.number, ',');
    }
    const Node*& first = seen[key + ')' + node.attrs.Key()];
    if (first == nullptr) first = &node;
    for (Value* output : node.outputs) graph.Replace(output, first->outputs[output->index]);
  });
}

}  // namespace plc
