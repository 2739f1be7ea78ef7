// The threads and streams that an executor runs its steps on.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "framework/base/team.h"
#include "framework/collective/thread_group.h"
#include "framework/device/cpu_stream.h"
#include "framework/runtime/kernel.h"
#include "framework/runtime/state_store.h"

namespace plc {

// Replica 0 runs on the caller's thread, and works on the Scope's own state. Each of the others
// has a copy of the dense state. Sparse tables are shared: all pull from them, and replica 0
// writes.
class Replicas {
 public:
  // `threads` is for each replica. `kernels` must outlive this object.
  Replicas(int count, int threads, std::chrono::milliseconds timeout,
           const KernelRegistry& kernels);

  int size() const { return static_cast<int>(replicas_.size()); }
  Replica& operator[](int rank) { return replicas_[rank]; }

  // Calls `job(rank)` for every replica at once. If one throws, the others' collectives fail, and
  // the first error is thrown here once all have stopped.
  template <typename Job>
  void Run(const Job& job) {
    const KernelFloatMode mode;
    if (size() == 1) return job(0);
    team_.RestartIfForked();
    team_.Run(size(), [&](int rank) {
      try {
        job(rank);
      } catch (...) {
        group_[rank].Abort(std::current_exception());
      }
    });
    group_.Finish();
  }

  // Makes `store` the one whose state StateOf gives, and returns a number that changes with it.
  uint64_t Attach(const std::shared_ptr<StateStore>& store);
  // It stays at its address until another store is attached.
  State& StateOf(int rank, StateStore& store, const std::string& name);

 private:
  Team team_;
  ThreadGroup group_;
  std::deque<CpuStream> streams_;
  std::deque<Replica> replicas_;

  std::weak_ptr<StateStore> store_;
  uint64_t attachments_ = 0;
  std::map<std::pair<int, std::string>, State> copies_;
};

}  // namespace plc
