#include "paddle_lite_core/src/graph_json.h"

#include <array>
#include <cmath>

#include "framework/base/error.h"
#include "framework/base/json_text.h"

namespace plc {
namespace {

std::string Number(int64_t number) { return StrCat(number); }

// Python's reader takes these words.
std::string Real(double number) {
  if (std::isnan(number)) return "NaN";
  return std::isinf(number) ? (number < 0 ? "-Infinity" : "Infinity") : StrCat(number);
}

std::string Id(const Value* value) { return value != nullptr ? StrCat(value->id) : "null"; }

std::string Definition(const Value* value) {
  const auto size = [](int64_t extent) { return Number(IsKnown(extent) ? extent : -1); };
  return StrCat(R"({"id":)", value->id, R"(,"name":)", JsonString(value->name), R"(,"dtype":")",
                value->dtype(), R"(","shape":)", JsonList(value->shape(), size), R"(,"is_table":)",
                value->type.is_table, '}');
}

std::string Settings(const Node& node) {
  if (node.op->kind == OpKind::kConstant) {
    const auto byte = [](char c) { return Number(static_cast<unsigned char>(c)); };
    return StrCat(R"({"data":)", JsonList(node.attrs.Text("data"), byte), '}');
  }
  std::vector<std::string> entries;
  for (const auto& [name, value] : node.attrs.entries()) {
    std::string& entry = entries.emplace_back(JsonString(name) + ':');
    if (const auto* whole = std::get_if<int64_t>(&value)) entry += Number(*whole);
    if (const auto* real = std::get_if<double>(&value)) entry += Real(*real);
    if (const auto* text = std::get_if<std::string>(&value)) entry += JsonString(*text);
    if (const auto* list = std::get_if<Ints>(&value)) entry += JsonList(*list, Number);
  }
  return StrCat('{', StrJoin(entries, ","), '}');
}

std::string GraphJson(const Graph& graph);

std::string NodeJson(const Node* node) {
  const auto size = [](const Size& given) {
    return StrCat('[', given.number, ',', Id(given.source), ',', given.reads_data, ']');
  };
  const auto site = [](const ErrorSite& at) {
    return JsonList(std::array{at.op, at.variable, at.source}, JsonString);
  };
  const auto region = [](const std::unique_ptr<Graph>& graph) { return GraphJson(*graph); };
  const std::span sites =
      node->member_sites.empty() ? std::span(&node->site, 1) : std::span(node->member_sites);
  const bool is_kernel = node->op->kind != OpKind::kConstant && node->op->kind != OpKind::kView &&
                         node->phase != Phase::kShapes;
  return StrCat(R"({"type":)", JsonString(node->op->name), R"(,"is_kernel":)", is_kernel,
                R"(,"inputs":)", JsonList(node->inputs, Id), R"(,"outputs":)",
                JsonList(node->outputs, Definition), R"(,"sizes":)", JsonList(node->sizes, size),
                R"(,"settings":)", Settings(*node), R"(,"sites":)", JsonList(sites, site),
                R"(,"overwrites":)", JsonList(node->overwrites, Number), R"(,"regions":)",
                JsonList(node->regions, region), '}');
}

std::string GraphJson(const Graph& graph) {
  return StrCat(R"({"inputs":)", JsonList(graph.inputs(), Definition), R"(,"nodes":)",
                JsonList(graph.nodes(), NodeJson), R"(,"outputs":)", JsonList(graph.outputs(), Id),
                '}');
}

std::string PortJson(const Port& port) {
  constexpr std::array<std::string_view, 4> kKinds = {"data", "offsets", "state", "nothing"};
  return JsonList(std::array<std::string_view, 2>{kKinds[port.kind], port.name}, JsonString);
}

}  // namespace

std::string ToJson(const Module& module) {
  return StrCat(R"({"graph":)", GraphJson(*module.graph), R"(,"inputs":)",
                JsonList(module.inputs, PortJson), R"(,"outputs":)",
                JsonList(module.outputs, PortJson), '}');
}

}  // namespace plc
