// The SSA graph that programs are lowered to.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

#include "framework/ir/attrs.h"
#include "framework/ir/op_def.h"
#include "framework/ir/site.h"
#include "framework/ir/type.h"

namespace plc {

class Graph;

struct Value {
  int id = 0;                // Dense within its graph.
  int index = 0;             // Among the producer's outputs, or the graph's inputs.
  Node* producer = nullptr;  // Null for an input of the graph.
  Value* replacement = nullptr;
  Type type;
  std::string name;  // The program's variable, if it is one.

  const Shape& shape() const { return type.shape; }
  DType dtype() const { return type.dtype; }
  int rank() const { return type.shape.rank(); }
  // The producer if it is an `op`, else null.
  Node* From(const OpDef& op) const;
};
using Values = std::pmr::vector<Value*>;

// The value's name in quotes, or that of the value it is made from, for messages.
std::string Label(const Value& value);

// An integer that a shape rule is given: a number, the size of an axis of another value, or an
// element of one. Reading only a size does not keep that value's memory alive.
struct Size {
  int64_t number = 0;  // The number, the axis or the element's index.
  Value* source = nullptr;
  bool reads_data = false;

  bool operator==(const Size&) const = default;
};
using Sizes = std::pmr::vector<Size>;

// When in a step a node runs.
enum class Phase : uint8_t {
  kCompute,
  kShapes,  // It computes a size from other sizes, so it runs while shapes are inferred.
  kCommit,  // It may write state, so it runs once nothing can fail any more.
};

struct Node {
  const OpDef* op = nullptr;
  Values inputs;
  Sizes sizes;
  Attrs attrs;
  // Nested graphs. They see nothing of the outer graph but what arrives through their inputs.
  std::vector<std::unique_ptr<Graph>> regions;
  Values outputs;

  Site site;
  std::vector<Site> member_sites;  // For a fused node, those of its members.
  int position = 0;                // In the running order; below 0 once the node is dropped.
  Phase phase = Phase::kCompute;
  std::vector<int> overwrites;  // For each output, the input that it is stored over, or -1.

  bool Is(const OpDef& def) const { return op == &def; }
  Value* output() const { return outputs[0]; }
  const Site& SiteOf(size_t member) const {
    return member < member_sites.size() ? member_sites[member] : site;
  }
  // The inputs, then the sources of the sizes.
  Values Operands() const;
  // The operands whose elements it reads.
  Values Reads() const;
  // The input whose memory an output is in, or null if it has its own.
  Value* MemoryOf(int output) const;
};

inline Node* Value::From(const OpDef& op) const {
  return producer != nullptr && producer->Is(op) ? producer : nullptr;
}

// A pass edits a graph by adding nodes and replacing values, and then calls Tidy.
class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // Symbols in `type` are taken to be another graph's, and become new ones.
  Value* AddInput(const Type& type, std::string name = {});
  // Runs the shape rule to make the outputs. Errors carry the node's site.
  Node* Add(Node node);

  // Every use of `from` becomes a use of `to`, which must not depend on it.
  void Replace(Value* from, Value* to);
  static Value* Resolve(Value* value);
  // Applies the replacements, drops the nodes that are not needed, and sorts the rest by position
  // as far as their dependencies allow.
  void Tidy();
  // Calls `visit` on each present node, in order and with replacements applied, and then tidies.
  void Rewrite(const std::function<void(Node&)>& visit);

  // The size of an axis, read from the earliest value that has it.
  Size SizeOf(Value* value, int axis) const;
  Sizes ShapeOf(Value* value) const;

  std::unique_ptr<Graph> Clone() const;

  const Values& inputs() const { return inputs_; }
  const std::vector<Node*>& nodes() const { return order_; }
  // False only if no node has a region.
  bool may_nest() const { return may_nest_; }
  Values& outputs() { return outputs_; }
  const Values& outputs() const { return outputs_; }
  int value_count() const { return static_cast<int>(values_.size()); }

 private:
  Value* NewValue(const Type& type, Node* producer, int index);

  // Passes go over the nodes in much the order that they were made. With the nodes, their lists and
  // the values each laid end to end, the processor fetches them ahead, however large the graph is.
  std::pmr::monotonic_buffer_resource value_memory_{std::pmr::new_delete_resource()};
  std::pmr::monotonic_buffer_resource node_memory_{std::pmr::new_delete_resource()};
  std::pmr::monotonic_buffer_resource list_memory_{std::pmr::new_delete_resource()};
  std::pmr::deque<Value> values_{&value_memory_};
  std::pmr::deque<Node> nodes_{&node_memory_};
  std::vector<Node*> order_;
  Sizes symbols_;  // Where each symbol first appeared.
  Values inputs_;
  Values outputs_;
  bool may_nest_ = false;
};

// Calls `visit` on every region under `graph`, innermost first, and then on the graph itself.
void ForEachGraph(Graph& graph, const std::function<void(Graph&)>& visit);

// The nodes that use each value as an operand, once for each use. A graph output counts as a use by
// null. It does not follow later changes of the graph.
class Users {
 public:
  explicit Users(const Graph& graph);

  // Nothing for a value that has been added since.
  std::span<Node* const> Of(const Value* value) const;

 private:
  std::vector<size_t> starts_;  // Of each value's users, and then their end.
  std::vector<Node*> users_;
};

// For each node of a tidy graph, by position: how many nodes that `counts` lie on the longest path
// to it. Counted nodes of equal depth are independent, so merging them cannot make a cycle.
std::vector<int> DepthsOf(const Graph& graph, const std::function<bool(const Node&)>& counts);

}  // namespace plc
