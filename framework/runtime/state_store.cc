#include "framework/runtime/state_store.h"

#include <algorithm>
#include <array>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/random.h"
#include "framework/base/shape.h"

namespace plc {

StateStore::ReadLock::ReadLock(const StateStore& store, const void* runner) {
  std::unique_lock pass(store.gate_);
  lock_ = std::shared_lock(store.values_);
  pass.unlock();
  store.Settle(runner);
}

StateStore::WriteLock::WriteLock(StateStore& store, const void* runner) : store_(store) {
  const std::lock_guard wait(store.queue_);
  turn_ = std::unique_lock(store.writer_);
  store.Settle(runner);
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

StateStore::~StateStore() {
  try {
    Settle(nullptr);
  } catch (const Error&) {
    // The step has failed, and uses the states no more.
  }
}

void StateStore::SetUnfinished(const std::shared_ptr<Event>& end, const void* runner) {
  const std::lock_guard lock(settling_);
  unfinished_ = end;
  unfinished_by_ = runner;
}

void StateStore::Settle(const void* runner) const {
  const std::lock_guard lock(settling_);
  if (unfinished_ && unfinished_by_ != runner) std::exchange(unfinished_, nullptr)->Wait();
}

void* StateStore::MemoryOn(State& state, const Device* device) {
  if (state.device == device) return state.buffer.data();
  const std::lock_guard lock(mirrors_);
  const auto mirror = std::ranges::find(state.mirrors, device, &State::Mirror::device);
  return mirror != state.mirrors.end() ? mirror->buffer.data() : nullptr;
}

void* StateStore::MirrorOn(State& state, Stream& stream) {
  const std::lock_guard lock(mirrors_);
  const size_t bytes = BytesOf(state.dtype, state.shape);
  auto mirror = std::ranges::find(state.mirrors, stream.device(), &State::Mirror::device);
  if (mirror == state.mirrors.end())
    mirror = state.mirrors.insert(mirror, {stream.device(), stream.Allocate(bytes), 0});
  void* data = mirror->buffer.data();
  if (mirror->version == state.version) return data;
  if (state.device == nullptr) {
    stream.Write(data, state.buffer.data(), bytes);
  } else if (stream.device() == nullptr) {
    state.device->Read(data, state.buffer.data(), bytes);
  } else {
    stream.Write(data, state.ToHost().bytes().data(), bytes);
  }
  mirror->version = state.version;
  return data;
}

State& StateStore::Slot(std::string_view name) {
  const std::lock_guard lock(names_);
  return states_[name];
}

const State* StateStore::Find(std::string_view name) const {
  const std::lock_guard lock(names_);
  const State* state = states_.Find(name);
  return state != nullptr && state->has_value() ? state : nullptr;
}

std::vector<std::string> StateStore::Names() const {
  const std::lock_guard lock(names_);
  std::vector<std::string> names;
  for (const auto& [name, state] : states_) {
    if (state.has_value()) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace plc
