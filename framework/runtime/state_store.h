// What a Scope holds, and the lock that lets programs share it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "framework/base/name_map.h"
#include "framework/device/device_stream.h"
#include "framework/runtime/state.h"

namespace plc {

// A step on a GPU may still be writing when its call returns. Taking either lock waits for that,
// unless `runner` is the one that left it unfinished, whose later work runs behind it anyway.
class StateStore {
 public:
  // Held while reading states. Waits for a writer that is committing or about to.
  class ReadLock {
   public:
    explicit ReadLock(const StateStore& store, const void* runner = nullptr);

   private:
    std::shared_lock<std::shared_mutex> lock_;
  };

  // Held by the one thread that may change states. It can read beside the readers until it calls
  // Exclude, which it must do before it writes.
  class WriteLock {
   public:
    explicit WriteLock(StateStore& store, const void* runner = nullptr);
    void Exclude();

   private:
    StateStore& store_;
    std::unique_lock<std::mutex> turn_;
    std::unique_lock<std::shared_mutex> exclusive_;
  };

  StateStore();
  ~StateStore();

  // The state of that name, added without a value if it is new. It stays at its address for as
  // long as the store lives. Needs no lock, but reading or writing the state does.
  State& Slot(std::string_view name);
  // Null unless the name has a value. Needs a lock.
  const State* Find(std::string_view name) const;
  // The names that have values, sorted. Needs a lock.
  std::vector<std::string> Names() const;

  // A tensor's elements on the stream's device, mirrored there first if need be. Needs a lock.
  void* DataOn(State& state, Stream& stream) {
    return state.device == stream.device() ? state.buffer.data() : MirrorOn(state, stream);
  }
  // Its memory on that device, which may be stale; null if it has none there. Needs a lock.
  void* MemoryOn(State& state, const Device* device);

  // `end` marks the end of a step that `runner` has enqueued, or is null. Needs Exclude.
  void SetUnfinished(const std::shared_ptr<Event>& end, const void* runner);

 private:
  void* MirrorOn(State& state, Stream& stream);
  void Settle(const void* runner) const;

  mutable std::mutex names_;
  NameMap<State> states_;

  std::mutex writer_;
  std::mutex queue_;  // A writer holds it while it waits, so the one before cannot go again first.
  mutable std::mutex gate_;  // A writer holds it while it waits, which keeps new readers out.
  mutable std::shared_mutex values_;

  std::mutex mirrors_;  // Readers add and refresh mirrors beside each other.
  mutable std::mutex settling_;
  mutable std::shared_ptr<Event> unfinished_;
  const void* unfinished_by_ = nullptr;
};

}  // namespace plc
