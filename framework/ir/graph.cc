#include "framework/ir/graph.h"

#include <algorithm>
#include <utility>

#include "framework/base/error.h"

namespace plc {
namespace {

void ResolveOperands(Node& node) {
  for (Value*& input : node.inputs) input = Graph::Resolve(input);
  for (Size& size : node.sizes) {
    if (size.source != nullptr) size.source = Graph::Resolve(size.source);
  }
}

// Appends `root` to `order`, after those of its ancestors that are not `placed` yet. It keeps its
// own stack, as a chain of nodes can be longer than the thread's stack allows.
void Place(Node* root, std::vector<bool>& placed, std::vector<Node*>& order) {
  std::vector<std::pair<Node*, bool>> stack = {{root, false}};
  while (!stack.empty()) {
    const auto [node, ready] = stack.back();
    stack.pop_back();
    if (ready) order.push_back(node);
    if (node == nullptr || placed[node->position]) continue;
    placed[node->position] = true;
    stack.emplace_back(node, true);
    ResolveOperands(*node);
    const Values operands = node->Operands();
    for (size_t i = operands.size(); i-- > 0;) stack.emplace_back(operands[i]->producer, false);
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
  Value& value = values_.emplace_back(Value{value_count(), type, producer, index});
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.shape()[axis] != kUnknown) continue;
    symbols_.push_back({axis, &value});
    value.type.shape[axis] = kUnknown + static_cast<int64_t>(symbols_.size());
  }
  return &value;
}

Value* Graph::AddInput(const Type& type, std::string name) {
  const Type fresh{type.dtype, WithoutSymbols(type.shape), type.is_table};
  inputs_.push_back(NewValue(fresh, nullptr, static_cast<int>(inputs_.size())));
  inputs_.back()->name = std::move(name);
  return inputs_.back();
}

Node* Graph::Add(Node node) {
  ResolveOperands(node);
  std::vector<const Type*> inputs;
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
  } catch (...) {
    RethrowAt(node.site);
  }
  Node* added = &nodes_.emplace_back(std::move(node));
  for (const Type& type : outputs) {
    added->outputs.push_back(NewValue(type, added, static_cast<int>(added->outputs.size())));
  }
  order_.push_back(added);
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
  std::stable_sort(order_.begin(), order_.end(),
                   [](const Node* a, const Node* b) { return a->position < b->position; });
  for (size_t i = 0; i < order_.size(); ++i) order_[i]->position = static_cast<int>(i);

  std::vector<bool> needed(order_.size());
  std::vector<Node*> sorted;
  for (Value*& output : outputs_) {
    output = Resolve(output);
    Place(output->producer, needed, sorted);
  }

  std::vector<bool> placed(order_.size());
  sorted.clear();
  for (Node* node : order_) {
    if (needed[node->position]) Place(node, placed, sorted);
  }
  for (Node* node : order_) node->position = -1;
  order_ = std::move(sorted);
  for (size_t i = 0; i < order_.size(); ++i) order_[i]->position = static_cast<int>(i);
}

void Graph::Rewrite(const std::function<void(Node&)>& visit) {
  const size_t present = order_.size();
  for (size_t i = 0; i < present; ++i) {
    ResolveOperands(*order_[i]);
    visit(*order_[i]);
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
  for (const Node* node : graph.nodes()) {
    for (const auto& region : node->regions) ForEachGraph(*region, visit);
  }
  visit(graph);
}

std::vector<std::vector<Node*>> UsersOf(const Graph& graph) {
  std::vector<std::vector<Node*>> users(graph.value_count());
  for (Node* node : graph.nodes()) {
    for (const Value* operand : node->Operands()) users[operand->id].push_back(node);
  }
  for (const Value* output : graph.outputs()) users[output->id].push_back(nullptr);
  return users;
}

std::vector<int> DepthsOf(const Graph& graph, const std::function<bool(const Node&)>& counts) {
  std::vector<int> depths(graph.nodes().size());
  for (const Node* node : graph.nodes()) {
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
