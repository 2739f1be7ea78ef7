#include "framework/runtime/memory_plan.h"

#include <iterator>
#include <map>
#include <numeric>
#include <set>

#include "framework/base/error.h"
#include "framework/ir/walk.h"

namespace plc {
namespace {

// A best-fit allocator over offsets.
class Gaps {
 public:
  size_t Take(size_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      Remove(offset);
      if (size > bytes) Insert(offset + bytes, size - bytes);
      return offset;
    }
    size_t offset = top_;
    if (!by_offset_.empty() && by_offset_.rbegin()->first + by_offset_.rbegin()->second == top_) {
      offset = by_offset_.rbegin()->first;
      Remove(offset);
    }
    top_ = offset + bytes;
    return offset;
  }

  void Give(size_t offset, size_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += Remove(offset + bytes);
    const auto before = std::make_reverse_iterator(by_offset_.lower_bound(offset));
    if (before != by_offset_.rend() && before->first + before->second == offset) {
      offset = before->first;
      bytes += Remove(offset);
    }
    Insert(offset, bytes);
  }

  size_t top() const { return top_; }

 private:
  void Insert(size_t offset, size_t bytes) {
    by_offset_[offset] = bytes;
    by_size_.emplace(bytes, offset);
  }
  size_t Remove(size_t offset) {
    const size_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::map<size_t, size_t> by_offset_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t top_ = 0;
};

// Which value's elements each part of the arena holds.
class Contents {
 public:
  void Write(size_t offset, size_t bytes, int value) {
    auto held = held_.lower_bound(offset);
    if (held != held_.begin() && std::prev(held)->second.end > offset) --held;
    while (held != held_.end() && held->first < offset + bytes) held = held_.erase(held);
    held_[offset] = {offset + bytes, value};
  }
  bool Holds(size_t offset, int value) const {
    const auto held = held_.find(offset);
    return held != held_.end() && held->second.value == value;
  }

 private:
  struct Held {
    size_t end;
    int value;
  };
  std::map<size_t, Held> held_;
};

}  // namespace

ArenaLayout LayOutArena(const GraphPlan& plan, std::span<const size_t> capacities) {
  ArenaLayout layout{std::vector<size_t>(plan.storages.size())};
  Gaps gaps;
  std::multimap<int, size_t> live;  // By last use.
  for (size_t i = 0; i < plan.storages.size(); ++i) {
    const Storage& storage = plan.storages[i];
    if (storage.kind != Storage::kArena || capacities[i] == 0) continue;
    while (plan.reuse_memory && !live.empty() && live.begin()->first < storage.first) {
      const size_t dead = live.extract(live.begin()).mapped();
      gaps.Give(layout.offsets[dead], capacities[dead]);
    }
    layout.offsets[i] = gaps.Take(capacities[i]);
    live.emplace(storage.last, i);
  }
  layout.bytes = gaps.top();
  return layout;
}

void CheckArena(const GraphPlan& plan, std::span<const size_t> capacities,
                const ArenaLayout& layout) {
  Contents contents;
  std::vector<int> elements_of(plan.graph.value_count());  // A view has its input's.
  std::iota(elements_of.begin(), elements_of.end(), 0);
  const auto slot = [&](const Value* value) {
    const int storage = plan.storage_of[value->id];
    return plan.storages[storage].kind == Storage::kArena && capacities[storage] > 0 ? storage : -1;
  };
  const auto expect = [&](const Value* value, std::string_view user) {
    if (slot(value) < 0) return;
    const size_t offset = layout.offsets[slot(value)];
    if (!contents.Holds(offset, elements_of[value->id]) ||
        offset + capacities[slot(value)] > layout.bytes) {
      Fail(ErrorCode::kInternal, "the memory plan overwrites ", Label(*value), " before ", user,
           " is done with it");
    }
  };
  for (const Node* node : Walk(plan.graph)) {
    for (const Value* read : node->Reads()) expect(read, node->op->name);
    if (node->op->kind == OpKind::kView) {
      elements_of[node->output()->id] = elements_of[node->inputs[0]->id];
      continue;
    }
    std::set<const Value*> replaced;
    for (const Value* output : node->outputs) {
      replaced.insert(node->MemoryOf(output->index));
      if (slot(output) >= 0)
        contents.Write(layout.offsets[slot(output)], capacities[slot(output)], output->id);
    }
    for (const Value* output : node->outputs) expect(output, node->op->name);
    for (const Value* input : node->inputs) {
      if (!replaced.contains(input)) expect(input, node->op->name);
    }
  }
  for (const Value* output : plan.graph.outputs()) expect(output, "the caller");
}

}  // namespace plc
