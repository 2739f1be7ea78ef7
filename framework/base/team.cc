#include "framework/base/team.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <exception>
#include <fstream>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "framework/base/buffer.h"
#include "framework/base/error.h"

namespace plc {
namespace {

// The cores that a quota of CPU time amounts to; 0 if there is none, as when the file says "max".
int64_t QuotaCores(std::istream& quota_file, std::istream& period_file) {
  int64_t quota = 0;
  int64_t period = 0;
  const bool is_set = quota_file >> quota && period_file >> period && quota > 0 && period > 0;
  return is_set ? (quota + period - 1) / period : 0;
}

void Pause() {
#if defined(__x86_64__)
  _mm_pause();
#endif
}

}  // namespace

int PermittedCores() {
  cpu_set_t mask;
  int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                      ? CPU_COUNT(&mask)
                      : std::thread::hardware_concurrency();
  const auto cap = [&](int64_t limit) { cores = limit > 0 ? std::min(cores, limit) : cores; };
  std::ifstream v1_quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream v1_period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  cap(QuotaCores(v1_quota, v1_period));

  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string path = line.substr(3) + '/'; !path.empty();) {  // The group and its ancestors.
      path.erase(path.rfind('/'));
      std::ifstream v2("/sys/fs/cgroup" + path + "/cpu.max");
      cap(QuotaCores(v2, v2));
    }
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

bool SpinUntil(const std::function<bool()>& done) {
  for (int i = 0; i < 512; ++i) {
    if (done()) return true;
    Pause();
  }
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (!done()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::yield();
  }
  return true;
}

#if defined(__x86_64__)
KernelFloatMode::KernelFloatMode() : saved_(_mm_getcsr()) {
  constexpr uint32_t kDenormalsAreZero = 0x40;
  _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | kDenormalsAreZero);
}
KernelFloatMode::~KernelFloatMode() { _mm_setcsr(saved_); }
#else
KernelFloatMode::KernelFloatMode() = default;
KernelFloatMode::~KernelFloatMode() = default;
#endif

struct alignas(kAlignment) Team::Worker {
  enum Status : int { kIdle, kPosted, kRunning, kStopped };
  std::atomic<int> status = kIdle;
  std::atomic<int> sleepers = 0;
  Call call = nullptr;
  const void* job = nullptr;
  std::exception_ptr error;
  std::thread thread;

  // Not std::atomic::wait: that counts its sleepers in a table of each shared library's own, so a
  // back end could not wake a thread that sleeps in the core.
  void WaitWhile(int current) {
    if (SpinUntil([&] { return status.load() != current; })) return;
    ++sleepers;
    while (status.load() == current)
      syscall(SYS_futex, &status, FUTEX_WAIT_PRIVATE, current, nullptr);
    --sleepers;
  }
  void Set(int next) {
    status.store(next);
    if (sleepers.load() > 0) syscall(SYS_futex, &status, FUTEX_WAKE_PRIVATE, INT_MAX);
  }
  // Runs the posted part, unless another thread has claimed it.
  void TryRun(int part) {
    int expected = kPosted;
    if (!status.compare_exchange_strong(expected, kRunning)) return;
    try {
      call(job, part);
    } catch (...) {
      error = std::current_exception();
    }
    Set(kIdle);
  }
  void Serve(int part) {
    const KernelFloatMode mode;
    for (int seen = kIdle; seen != kStopped; seen = status.load()) {
      if (seen == kPosted) {
        TryRun(part);
      } else {
        WaitWhile(seen);
      }
    }
  }
};

Team::Team(int size) : size_(size), process_(getpid()) { Start(); }

Team::~Team() { Stop(); }

void Team::Start() {
  workers_.reserve(size_);
  for (int part = 1; part < size_; ++part) {
    auto worker = std::make_unique<Worker>();
    try {
      worker->thread = std::thread(&Worker::Serve, worker.get(), part);
    } catch (const std::system_error& error) {
      Stop();
      Fail(ErrorCode::kOutOfMemory, "cannot start a thread: ", error.what());
    }
    workers_.push_back(std::move(worker));
  }
}

void Team::Stop() {
  for (auto& worker : workers_) {
    if (process_ == getpid()) {
      worker->Set(Worker::kStopped);
      worker->thread.join();
    } else {  // The handle is the parent's, so it can be neither joined nor destroyed.
      std::ignore = worker.release();
    }
  }
  workers_.clear();
}

void Team::RestartIfForked() {
  if (process_ == getpid()) return;
  Stop();
  process_ = getpid();
  Start();
}

void Team::Dispatch(int parts, Call call, const void* job) {
  for (int part = 1; part < parts; ++part) {
    Worker& worker = *workers_[part - 1];
    worker.call = call;
    worker.job = job;
    worker.Set(Worker::kPosted);
  }
  std::exception_ptr error;
  try {
    call(job, 0);
  } catch (...) {
    error = std::current_exception();
  }
  for (int part = 1; part < parts; ++part) workers_[part - 1]->TryRun(part);
  for (int part = 1; part < parts; ++part) {
    Worker& worker = *workers_[part - 1];
    worker.WaitWhile(Worker::kRunning);
    if (worker.error && !error) error = worker.error;
    worker.error = nullptr;
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace plc
