#include "framework/ir/print.h"

#include "framework/base/error.h"

namespace plc {
namespace {

std::string Uses(const Values& values) {
  std::vector<std::string> texts;
  for (const Value* value : values) texts.push_back(StrCat('%', value->id));
  return StrJoin(texts);
}

std::string Definitions(const Values& values) {
  std::vector<std::string> texts;
  for (const Value* value : values) {
    texts.push_back(StrCat('%', value->id, value->name.empty() ? "" : " ", value->name, ": ",
                           value->dtype(), ' ', value->shape()));
  }
  return StrJoin(texts);
}

std::string Settings(const Node& node) {
  std::string text;
  for (const Size& size : node.sizes) {
    text += text.empty() ? " sizes=" : ",";
    if (size.source != nullptr) text += StrCat('%', size.source->id, size.reads_data ? '@' : '.');
    text += StrCat(size.number);
  }
  if (node.op->kind == OpKind::kConstant) return text;
  for (const auto& [name, value] : node.attrs.entries()) {
    text += StrCat(' ', name, '=');
    std::visit(
        [&]<typename T>(const T& setting) {
          if constexpr (std::is_same_v<T, Ints>) {
            text += StrJoin(setting, ",");
          } else {
            text += StrCat(setting);
          }
        },
        value);
  }
  return text;
}

void Print(const Graph& graph, const std::string& indent, std::string& text) {
  for (Value* input : graph.inputs()) text += StrCat(indent, "input ", Definitions({input}), '\n');
  for (const Node* node : graph.nodes()) {
    text += StrCat(indent, Definitions(node->outputs), " = ", node->op->name, '(',
                   Uses(node->inputs), ')', Settings(*node), '\n');
    for (const auto& region : node->regions) Print(*region, indent + "    ", text);
  }
  text += StrCat(indent, "return ", Uses(graph.outputs()), '\n');
}

}  // namespace

std::string Print(const Graph& graph) {
  std::string text;
  Print(graph, "", text);
  return text;
}

}  // namespace plc
