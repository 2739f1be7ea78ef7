// The threads, streams and communicators that an executor runs its steps on.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "framework/base/team.h"
#include "framework/collective/thread_group.h"
#include "framework/device/cpu_stream.h"
#include "framework/runtime/backend.h"
#include "framework/runtime/kernel.h"
#include "framework/runtime/state_store.h"
#include "framework/runtime/step_controls.h"
#include "paddle_lite_core/executor.h"

namespace plc {

class ProcessCommunicator;

// What replicas can run on. All of it must outlive them.
struct Platform {
  const KernelRegistry& cpu_kernels;
  const KernelRegistry& gpu_kernels;
  const GpuBackend* gpu;  // Null for the CPU.
};

// Replica 0 runs on the caller's thread, and works on the Scope's own state. Each of the others
// has a copy of the dense state. Sparse tables are shared: all pull from them, and replica 0
// writes.
class Replicas {
 public:
  // `threads` is for each replica. With `processes`, which must outlive them, there is one replica
  // here, and the others are in other processes.
  Replicas(int count, int threads, const ExecutorOptions& options, const Platform& platform,
           ProcessCommunicator* processes = nullptr);
  Replicas(const Replicas&) = delete;
  Replicas& operator=(const Replicas&) = delete;
  ~Replicas();

  int size() const { return static_cast<int>(replicas_.size()); }
  Replica& operator[](int rank) { return replicas_[rank]; }
  bool on_gpus() const { return !gpus_.empty(); }
  // Whether there are others, here or in other processes, that share each batch.
  bool are_shards() const { return are_shards_; }
  // Whether gradients and states go through the communicators.
  bool combines() const { return are_shards_ || (device_group_ && processes_ == nullptr); }
  // Whether steps may be recorded and replayed.
  bool records() const { return records_ && !controls_.finds_nans && !controls_.profiler; }
  // To be set before a step is made or run.
  StepControls& controls() { return controls_; }

  // Calls `job(rank)` for every replica at once. If one throws, the others' collectives fail, and
  // the first error is thrown here once all have stopped, their GPUs too.
  template <typename Job>
  void Run(const Job& job) {
    const KernelFloatMode mode;
    if (on_gpus()) return RunStepOnGpus(std::cref(job));
    if (size() == 1) return job(0);
    RunOnTeam(job);
  }

  // Waits for the GPUs. Throws if their collectives have failed.
  void Finish();
  // Whether they have. Then drop every Step, and call Reconnect, which throws the failure instead
  // if no call has yet.
  bool is_disconnected() const { return device_group_ && device_group_->has_failed(); }
  void Reconnect();

  // Makes `store` the one whose state StateOf gives, and returns a number that changes with it.
  uint64_t Attach(const std::shared_ptr<StateStore>& store);
  // It stays at its address until another store is attached.
  State& StateOf(int rank, StateStore& store, const std::string& name);

 private:
  template <typename Job>
  void RunOnTeam(const Job& job) {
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
  void RunStepOnGpus(const std::function<void(int)>& job);
  void RunOnGpus(const std::function<void(int)>& job);
  void OpenGpus(const ExecutorOptions& options, const Platform& platform);
  void DropCopies();

  ProcessCommunicator* processes_;
  bool are_shards_;
  StepControls controls_;
  Team team_;
  ThreadGroup group_;
  std::deque<CpuStream> streams_;
  std::deque<Replica> hosts_;  // The CPU beside each GPU.
  std::vector<std::unique_ptr<DeviceStream>> gpus_;
  std::unique_ptr<DeviceGroup> device_group_;
  std::deque<Replica> replicas_;
  bool records_ = false;
  bool has_reported_ = false;  // The failure of device_group_.

  std::weak_ptr<StateStore> store_;
  uint64_t attachments_ = 0;
  std::map<std::pair<int, std::string>, State> copies_;
};

}  // namespace plc
