#include "framework/ir/graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "framework/ir/walk.h"

namespace plc {
namespace {

void ResolveOperands(Node& node) {
  for (Value*& input : node.inputs) input = Graph::Resolve(input);
  for (Size& size : node.sizes) {
    if (size.source != nullptr) size.source = Graph::Resolve(size.source);
  }
}

// Which nodes each node needs, by position. A large graph is far beyond the caches, so it is read
// once into these small arrays, and searched there.
class Dependencies {
 public:
  explicit Dependencies(const std::vector<Node*>& nodes) : ends_(nodes.size() + 1) {
    producers_.reserve(2 * nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      PrefetchAfter(nodes, i);
      ResolveOperands(*nodes[i]);
      ForEachOperand(*nodes[i], [&](const Value* operand) {
        const Node* producer = operand->producer;
        if (producer != nullptr && producer->position >= 0)
          producers_.push_back(producer->position);
      });
      ends_[i + 1] = producers_.size();
    }
  }

  // Appends `root` to `order`, after those of its ancestors that are not `placed` yet. It keeps its
  // own stack, as a chain of nodes can be longer than the thread's stack allows.
  void Place(int root, std::vector<bool>& placed, std::vector<int>& order) {
    stack_.emplace_back(root, false);
    while (!stack_.empty()) {
      const auto [node, ready] = stack_.back();
      stack_.pop_back();
      if (ready) order.push_back(node);
      if (placed[node]) continue;
      placed[node] = true;
      stack_.emplace_back(node, true);
      for (size_t i = ends_[node + 1]; i-- > ends_[node];)
        stack_.emplace_back(producers_[i], false);
    }
  }

 private:
  std::vector<int> producers_;
  std::vector<size_t> ends_;  // Of each node's producers, after a first 0.
  std::vector<std::pair<int, bool>> stack_;
};

// Sorts by position, keeping the order of equals, and numbers the nodes from 0.
void Renumber(std::vector<Node*>& nodes) {
  std::vector<std::pair<int, Node*>> keyed;
  keyed.reserve(nodes.size());
  for (Node* node : nodes) keyed.emplace_back(node->position, node);
  const auto is_before = [](const auto& a, const auto& b) { return a.first < b.first; };
  const auto added = std::is_sorted_until(keyed.begin(), keyed.end(), is_before);
  std::stable_sort(added, keyed.end(), is_before);
  std::inplace_merge(keyed.begin(), added, keyed.end(), is_before);
  for (int i = 0; i < std::ssize(nodes); ++i) {
    nodes[i] = keyed[i].second;
    if (keyed[i].first != i) nodes[i]->position = i;
  }
}

// No tensor could have a longer axis, and below it rules can add sizes without overflow.
void CheckAxes(const Type& type) {
  for (const int64_t size : type.shape) {
    if (size <= kMaxTensorBytes) continue;
    Fail(ErrorCode::kOutOfMemory, "a tensor of shape ", type.shape, " is over the limit of 1 TiB");
  }
}

}  // namespace

std::string Label(const Value& value) {
  const Value* named = &value;
  while (named->name.empty() && named->producer != nullptr && !named->producer->inputs.empty()) {
    named = named->producer->inputs[0];
  }
  if (named->name.empty()) return "an operand";
  return StrCat(named == &value ? "'" : "a value made from '", named->name, "'");
}

Values Node::Operands() const {
  Values operands = inputs;
  for (const Size& size : sizes) {
    if (size.source != nullptr) operands.push_back(size.source);
  }
  return operands;
}

Values Node::Reads() const {
  Values reads = inputs;
  for (const Size& size : sizes) {
    if (size.reads_data) reads.push_back(size.source);
  }
  return reads;
}

Value* Node::MemoryOf(int output) const {
  if (op->kind == OpKind::kView || op->kind == OpKind::kUpdate) return inputs[output];
  return overwrites.empty() || overwrites[output] < 0 ? nullptr : inputs[overwrites[output]];
}

Value* Graph::NewValue(const Type& type, Node* producer, int index) {
  Value& value = values_.emplace_back(Value{value_count(), index, producer, nullptr, type});
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.shape()[axis] != kUnknown) continue;
    symbols_.push_back({axis, &value});
    value.type.shape[axis] = kUnknown + static_cast<int64_t>(symbols_.size());
  }
  return &value;
}

Value* Graph::AddInput(const Type& type, std::string name) {
  CheckAxes(type);
  const Type fresh{type.dtype, WithoutSymbols(type.shape), type.is_table};
  inputs_.push_back(NewValue(fresh, nullptr, static_cast<int>(inputs_.size())));
  inputs_.back()->name = std::move(name);
  return inputs_.back();
}

Node* Graph::Add(Node node) {
  ResolveOperands(node);
  std::vector<const Type*> inputs;
  inputs.reserve(node.inputs.size());
  for (const Value* input : node.inputs) inputs.push_back(&input->type);
  Ints sizes;
  for (const Size& size : node.sizes) {
    if (size.source == nullptr) {
      sizes.push_back(AsNumber(size.number));
    } else {
      sizes.push_back(size.reads_data ? kUnknown : size.source->shape()[size.number]);
    }
  }
  std::vector<Type> outputs;
  try {
    ShapeContext context{node, node.attrs, inputs, sizes, outputs};
    node.op->shape(context);
    std::ranges::for_each(outputs, CheckAxes);
  } catch (...) {
    RethrowAt(node.site);
  }
  Node* added = &nodes_.emplace_back(Node{.inputs = Values(&list_memory_),
                                          .sizes = Sizes(&list_memory_),
                                          .outputs = Values(&list_memory_)});
  *added = std::move(node);  // The lists keep their allocators.
  added->outputs.reserve(outputs.size());
  for (const Type& type : outputs) {
    added->outputs.push_back(NewValue(type, added, static_cast<int>(added->outputs.size())));
  }
  order_.push_back(added);
  may_nest_ |= !added->regions.empty();
  return added;
}

void Graph::Replace(Value* from, Value* to) {
  to = Resolve(to);
  if (from == to) return;
  if (to->name.empty()) to->name = from->name;
  from->replacement = to;
}

Value* Graph::Resolve(Value* value) {
  while (value->replacement != nullptr) value = value->replacement;
  return value;
}

void Graph::Tidy() {
  Renumber(order_);
  Dependencies dependencies(order_);
  std::vector<bool> needed(order_.size());
  std::vector<int> sorted;
  for (Value*& output : outputs_) {
    output = Resolve(output);
    if (output->producer != nullptr) dependencies.Place(output->producer->position, needed, sorted);
  }

  std::vector<bool> placed(order_.size());
  sorted.clear();
  for (int node = 0; node < std::ssize(order_); ++node) {
    if (needed[node]) {
      dependencies.Place(node, placed, sorted);
    } else {
      order_[node]->position = -1;
    }
  }
  std::vector<Node*> kept(sorted.size());
  for (int i = 0; i < std::ssize(sorted); ++i) {
    kept[i] = order_[sorted[i]];
    if (sorted[i] != i) kept[i]->position = i;
  }
  order_ = std::move(kept);
}

void Graph::Rewrite(const std::function<void(Node&)>& visit) {
  for (Node* node : Walk(*this)) {
    ResolveOperands(*node);
    visit(*node);
  }
  Tidy();
}

Size Graph::SizeOf(Value* value, int axis) const {
  const int64_t size = value->shape()[axis];
  if (IsKnown(size)) return {size};
  Size first = symbols_[size - kUnknown - 1];
  first.source = Resolve(first.source);
  // A replaced value has another symbol, which the shape rules would not match with this one.
  const bool dropped = first.source->producer != nullptr && first.source->producer->position < 0;
  return dropped || first.source->shape()[first.number] != size ? Size{axis, value} : first;
}

Sizes Graph::ShapeOf(Value* value) const {
  Sizes sizes;
  for (int axis = 0; axis < value->rank(); ++axis) sizes.push_back(SizeOf(value, axis));
  return sizes;
}

std::unique_ptr<Graph> Graph::Clone() const {
  auto copy = std::make_unique<Graph>();
  Values copies(values_.size());
  const auto copy_of = [&](Value* value) { return copies[Resolve(value)->id]; };
  for (const Value* input : inputs_) copies[input->id] = copy->AddInput(input->type, input->name);
  for (const Node* node : order_) {
    Node twin{node->op, node->inputs, node->sizes,        node->attrs,   {},
              {},       node->site,   node->member_sites, node->position};
    for (Value*& input : twin.inputs) input = copy_of(input);
    for (Size& size : twin.sizes) {
      if (size.source != nullptr) size.source = copy_of(size.source);
    }
    for (const auto& region : node->regions) twin.regions.push_back(region->Clone());
    for (Value* output : copy->Add(std::move(twin))->outputs) {
      output->name = node->outputs[output->index]->name;
      copies[node->outputs[output->index]->id] = output;
    }
  }
  for (Value* output : outputs_) copy->outputs_.push_back(copy_of(output));
  return copy;
}

void ForEachGraph(Graph& graph, const std::function<void(Graph&)>& visit) {
  if (graph.may_nest()) {
    for (const Node* node : Walk(graph)) {
      for (const auto& region : node->regions) ForEachGraph(*region, visit);
    }
  }
  visit(graph);
}

Users::Users(const Graph& graph) : starts_(graph.value_count() + 1) {
  std::vector<std::pair<int, Node*>> uses;
  uses.reserve(2 * graph.nodes().size());
  for (Node* node : Walk(graph)) {
    ForEachOperand(*node, [&](const Value* operand) { uses.emplace_back(operand->id, node); });
  }
  for (const Value* output : graph.outputs()) uses.emplace_back(output->id, nullptr);
  // A counting sort, which fills each value's run from its end.
  for (const auto& [id, user] : uses) ++starts_[id];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  users_.resize(uses.size());
  for (size_t i = uses.size(); i-- > 0;) users_[--starts_[uses[i].first]] = uses[i].second;
}

std::span<Node* const> Users::Of(const Value* value) const {
  if (value->id + 1 >= std::ssize(starts_)) return {};
  return {users_.data() + starts_[value->id], users_.data() + starts_[value->id + 1]};
}

std::vector<int> DepthsOf(const Graph& graph, const std::function<bool(const Node&)>& counts) {
  std::vector<int> depths(graph.nodes().size());
  for (const Node* node : Walk(graph)) {
    for (const Value* operand : node->Operands()) {
      if (const Node* before = operand->producer) {
        const int depth = depths[before->position] + (counts(*before) ? 1 : 0);
        depths[node->position] = std::max(depths[node->position], depth);
      }
    }
  }
  return depths;
}

}  // namespace plc
