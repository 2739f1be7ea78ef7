// A hash table by name, which keeps its entries in the order that they were added.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace plc {

// A program's names are looked up in much the order that they were added. So only the small index
// is read at random, and a lookup costs little more in a huge program than in a small one.
//
// Entries are never removed, and stay at their addresses.
template <typename T>
class NameMap {
 public:
  using Entry = std::pair<std::string, T>;

  // Null if the name is absent.
  const T* Find(std::string_view name) const {
    const uint32_t number = slots_.empty() ? 0 : slots_[Probe(name, Hash(name))].number;
    return number == 0 ? nullptr : &entries_[number - 1].second;
  }
  T* Find(std::string_view name) { return const_cast<T*>(std::as_const(*this).Find(name)); }
  bool contains(std::string_view name) const { return Find(name) != nullptr; }

  // Adds the name if it is absent.
  T& operator[](std::string_view name) {
    if (2 * entries_.size() >= slots_.size()) Grow();
    const uint32_t hash = Hash(name);
    Slot& slot = slots_[Probe(name, hash)];
    if (slot.number == 0) {
      entries_.emplace_back(std::piecewise_construct, std::tuple(name), std::tuple());
      slot = {hash, static_cast<uint32_t>(entries_.size())};
    }
    return entries_[slot.number - 1].second;
  }

  size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t number = 0;  // Of the entry, from 1; 0 if the slot is free.
  };

  static uint32_t Hash(std::string_view name) {
    return static_cast<uint32_t>(std::hash<std::string_view>()(name));
  }

  // The name's slot, or the free one where it would go.
  size_t Probe(std::string_view name, uint32_t hash) const {
    const size_t mask = slots_.size() - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot slot = slots_[at];
      if (slot.number == 0 || (slot.hash == hash && entries_[slot.number - 1].first == name))
        return at;
    }
  }

  void Grow() {
    std::vector<Slot> grown(std::max<size_t>(16, 2 * slots_.size()));
    const size_t mask = grown.size() - 1;
    for (const Slot slot : slots_) {
      if (slot.number == 0) continue;
      size_t at = slot.hash & mask;
      while (grown[at].number != 0) at = (at + 1) & mask;
      grown[at] = slot;
    }
    slots_ = std::move(grown);
  }

  std::deque<Entry> entries_;
  std::vector<Slot> slots_;  // A power of two of them, at most half in use.
};

}  // namespace plc
