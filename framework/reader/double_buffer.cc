#include "framework/reader/double_buffer.h"

#include <exception>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "framework/reader/channel.h"
#include "paddle_lite_core/profiler.h"

namespace plc {
namespace {

class DoubleBuffer final : public BatchSource {
 public:
  DoubleBuffer(std::shared_ptr<BatchSource> source, std::shared_ptr<Profiler> profiler)
      : source_(std::move(source)), profiler_(std::move(profiler)) {
    KeepReady(2);
    thread_ = std::jthread([this] { Fill(); });
  }
  ~DoubleBuffer() override { Cancel(); }

  bool Next(Batch& batch, const Poll& poll) override {
    std::optional<Batch> next = full_.Receive(poll);
    if (!next) return false;
    spare_.Send(std::exchange(batch, std::move(*next)));
    return true;
  }

  bool IsReady() override { return full_.HasValue(); }

  void KeepReady(size_t batches) override {
    for (; buffers_ < batches; ++buffers_) spare_.Send({});
  }

  void SetProfiler(const std::shared_ptr<Profiler>& profiler) override {
    const std::lock_guard lock(mutex_);
    profiler_ = profiler;
  }

  void Cancel() override {
    spare_.Close();
    full_.Close();
    source_->Cancel();
  }

 private:
  // The channels never fill: only `buffers_` batches go round.
  static constexpr size_t kUnlimited = std::numeric_limits<size_t>::max();

  bool Prepare(Batch& batch) {
    const auto begin = Profiler::Clock::now();
    if (!source_->Next(batch, {})) return false;
    const std::lock_guard lock(mutex_);
    if (profiler_)
      profiler_->Add({Activity::kReading, "prepare a batch"}, begin, Profiler::Clock::now());
    return true;
  }

  void Fill() {
    try {
      while (std::optional<Batch> batch = spare_.Receive()) {
        if (!Prepare(*batch) || !full_.Send(std::move(*batch))) break;
      }
      full_.Close();
    } catch (...) {
      full_.Close(std::current_exception());
    }
  }

  std::shared_ptr<BatchSource> source_;
  size_t buffers_ = 0;
  std::mutex mutex_;  // For the profiler.
  std::shared_ptr<Profiler> profiler_;
  Channel<Batch> spare_{kUnlimited};
  Channel<Batch> full_{kUnlimited};
  std::jthread thread_;  // Last, so that it is joined before the rest is destroyed.
};

}  // namespace

std::shared_ptr<BatchSource> DoubleBuffered(std::shared_ptr<BatchSource> source,
                                            std::shared_ptr<Profiler> profiler) {
  return std::make_shared<DoubleBuffer>(std::move(source), std::move(profiler));
}

}  // namespace plc
