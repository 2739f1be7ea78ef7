#include "framework/runtime/state_store.h"

#include <array>
#include <cstring>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/random.h"
#include "framework/base/shape.h"

namespace plc {

State State::CopyOf(const TensorView& value) {
  const size_t bytes = BytesOf(value.dtype, value.shape);
  Require(value.data != nullptr || bytes == 0, "a tensor of shape ", value.shape, " has no data");
  State state{value.dtype, value.shape, Buffer(bytes)};
  if (bytes > 0) std::memcpy(state.buffer.data(), value.data, bytes);
  return state;
}

void State::Replace(State&& other) noexcept {
  other.version = version + 1;
  *this = std::move(other);
}

StateStore::ReadLock::ReadLock(const StateStore& store) {
  const std::lock_guard pass(store.gate_);
  lock_ = std::shared_lock(store.values_);
}

StateStore::WriteLock::WriteLock(StateStore& store) : store_(store) {
  const std::lock_guard wait(store.queue_);
  turn_ = std::unique_lock(store.writer_);
}

void StateStore::WriteLock::Exclude() {
  if (exclusive_) return;
  const std::lock_guard hold(store_.gate_);
  exclusive_ = std::unique_lock(store_.values_);
}

StateStore::StateStore() {
  const std::array<int64_t, 2> start{};
  Slot(kRandomState).Replace(State::CopyOf({DType::kInt64, {2}, start.data()}));
}

State& StateStore::Slot(std::string_view name) {
  const std::lock_guard lock(names_);
  return states_[std::string(name)];
}

const State* StateStore::Find(std::string_view name) const {
  const std::lock_guard lock(names_);
  const auto found = states_.find(name);
  return found != states_.end() && found->second.has_value() ? &found->second : nullptr;
}

std::vector<std::string> StateStore::Names() const {
  const std::lock_guard lock(names_);
  std::vector<std::string> names;
  for (const auto& [name, state] : states_) {
    if (state.has_value()) names.push_back(name);
  }
  return names;
}

}  // namespace plc
