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

#include "framework/base/buffer.h"
#include "framework/sparse/sparse_table.h"
#include "paddle_lite_core/tensor.h"

namespace plc {

// The value of a persistable variable: a dense tensor, a table, or nothing yet.
struct State {
  DType dtype = DType::kFloat32;
  Shape shape = {};
  Buffer buffer = {};
  std::unique_ptr<SparseTable> table = {};
  // Grows with every write. Copies, such as a replica's, are keyed by it.
  uint64_t version = 0;

  static State CopyOf(const TensorView& value);
  bool has_value() const { return table != nullptr || buffer.data() != nullptr; }
  TensorView view() const { return {dtype, shape, buffer.data()}; }
  // Takes the value of `other`, and cannot fail.
  void Replace(State&& other) noexcept;
};

class StateStore {
 public:
  // Held while reading states. Waits for a writer that is committing or about to.
  class ReadLock {
   public:
    explicit ReadLock(const StateStore& store);

   private:
    std::shared_lock<std::shared_mutex> lock_;
  };

  // Held by the one thread that may change states. It can read beside the readers until it calls
  // Exclude, which it must do before it writes.
  class WriteLock {
   public:
    explicit WriteLock(StateStore& store);
    void Exclude();

   private:
    StateStore& store_;
    std::unique_lock<std::mutex> turn_;
    std::unique_lock<std::shared_mutex> exclusive_;
  };

  StateStore();

  // The state of that name, added without a value if it is new. It stays at its address for as
  // long as the store lives. Needs no lock, but reading or writing the state does.
  State& Slot(std::string_view name);
  // Null unless the name has a value. Needs a lock.
  const State* Find(std::string_view name) const;
  // The names that have values, sorted. Needs a lock.
  std::vector<std::string> Names() const;

 private:
  mutable std::mutex names_;
  std::map<std::string, State, std::less<>> states_;

  std::mutex writer_;
  std::mutex queue_;  // A writer holds it while it waits, so the one before cannot go again first.
  mutable std::mutex gate_;  // A writer holds it while it waits, which keeps new readers out.
  mutable std::shared_mutex values_;
};

}  // namespace plc
