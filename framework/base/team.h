// A fixed set of threads that run the parts of one job at a time.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace plc {

// The cores that this process may use: its affinity mask, capped by its cgroup's CPU quota.
int PermittedCores();

// Busy-waits for about a millisecond, giving way to other threads. False if `done` never held.
bool SpinUntil(const std::function<bool()>& done);

// For its lifetime, this thread rounds to nearest, traps nothing, and takes denormals as zero,
// which can otherwise make a step many times slower.
class KernelFloatMode {
 public:
  KernelFloatMode();
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode();

 private:
  uint32_t saved_ = 0;
};

// One thread at a time uses a team. Its workers spin briefly between jobs, so
// that a step's jobs cost well under a microsecond each to hand over, and then sleep.
class Team {
 public:
  // `size` counts the calling thread.
  explicit Team(int size);
  ~Team();

  int size() const { return size_; }

  // Calls `job(part)` for each part in [0, parts), with parts <= size(), and waits. Part i goes to
  // the same thread each time, unless the caller finishes before that thread has started. Throws
  // the exception of the lowest part that threw.
  template <typename Job>
  void Run(int parts, const Job& job) {
    if (parts == 1) return job(0);
    Dispatch(
        parts, [](const void* f, int part) { (*static_cast<const Job*>(f))(part); }, &job);
  }

  // A forked child has no workers, so its caller runs every part in turn. This starts new ones.
  void RestartIfForked();

 private:
  struct Worker;
  using Call = void (*)(const void* job, int part);
  void Start();
  void Stop();
  void Dispatch(int parts, Call call, const void* job);

  int size_;
  pid_t process_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace plc
