#include "paddle_lite_core/reader.h"

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "framework/base/error.h"
#include "framework/reader/batch_source.h"
#include "framework/reader/channel.h"
#include "framework/reader/double_buffer.h"
#include "paddle_lite_core/profiler.h"

namespace plc {
namespace {

// The receiving end of a BatchQueue.
class QueueSource final : public BatchSource {
 public:
  QueueSource(std::shared_ptr<Channel<Batch>> channel, size_t tensors)
      : channel_(std::move(channel)), tensors_(tensors) {}
  ~QueueSource() override { channel_->Drain(); }

  bool Next(Batch& batch, const Poll& poll) override {
    if (!misfit_) {
      std::optional<Batch> next = channel_->Receive(poll);
      if (!next) return false;
      if (next->size() == tensors_) {
        batch = std::move(*next);
        return true;
      }
      misfit_ = next->size();
    }
    Fail(ErrorCode::kInvalidArgument, "a batch of ", *misfit_,
         " tensors was pushed to a reader of ", tensors_, " variables");
  }

  void Cancel() override { channel_->Close(); }

 private:
  std::shared_ptr<Channel<Batch>> channel_;
  size_t tensors_;
  std::optional<size_t> misfit_;
};

}  // namespace

struct BatchQueue::Impl {
  explicit Impl(size_t capacity) : channel(std::make_shared<Channel<Batch>>(capacity)) {}
  // A producer that has died must not pass for one that has finished.
  ~Impl() {
    channel->Close(std::make_exception_ptr(
        Error(ErrorCode::kCancelled, "the BatchQueue was dropped before Close or Fail")));
  }

  std::shared_ptr<Channel<Batch>> channel;
  std::atomic<bool> has_reader = false;
};

BatchQueue::BatchQueue(int64_t capacity) {
  Require(capacity >= 0, "a queue's capacity must be 0 or more, not ", capacity);
  impl_ = std::make_shared<Impl>(capacity);
}

bool BatchQueue::Push(Batch batch, const Poll& poll) {
  return impl_->channel->Send(std::move(batch), poll);
}

void BatchQueue::Close() { impl_->channel->Close(); }

void BatchQueue::Fail(const std::exception_ptr& error) {
  Require(error != nullptr, "BatchQueue::Fail needs an exception");
  impl_->channel->Close(error);
}

struct Reader::Impl {
  std::shared_ptr<BatchSource> Source() {
    const std::lock_guard lock(mutex);
    return source;
  }

  std::vector<std::string> names;
  std::string order;
  std::atomic<int64_t> taken = 0;
  std::mutex mutex;                     // Never held while waiting, so that Close never waits.
  std::shared_ptr<BatchSource> source;  // Null once closed.
  bool double_buffered = false;

  // Only the thread that reads uses these.
  std::deque<std::shared_ptr<Batch>> ahead;  // Taken from the source by Peek.
  std::shared_ptr<const Batch> last_peeked;
  std::shared_ptr<Profiler> profiler;
  std::vector<Batch> spent;  // Memory for Peek to hand back to the source.
};

Reader::Reader(std::vector<std::string> names, std::shared_ptr<BatchSource> source,
               std::string order)
    : impl_(std::make_shared<Impl>()) {
  impl_->names = std::move(names);
  impl_->order = std::move(order);
  impl_->source = std::move(source);
}

Reader::Reader(std::vector<std::string> names, const BatchQueue& queue)
    : Reader(std::move(names), nullptr) {
  Require(!queue.impl_->has_reader.exchange(true), "this BatchQueue already has a reader");
  impl_->source = std::make_shared<QueueSource>(queue.impl_->channel, impl_->names.size());
}

const std::vector<std::string>& Reader::names() const { return impl_->names; }

bool Reader::Next(Batch& batch, const Poll& poll) {
  const std::shared_ptr<BatchSource> source = impl_->Source();
  impl_->last_peeked = nullptr;
  if (source && !impl_->ahead.empty()) {
    impl_->spent.push_back(std::move(batch));
    batch = std::move(*impl_->ahead.front());
    impl_->last_peeked = std::move(impl_->ahead.front());
    impl_->ahead.pop_front();
    ++impl_->taken;
    return true;
  }
  const ProfiledSpan span(impl_->profiler.get(), {Activity::kWaiting, "wait for input"});
  // If the reader was closed meanwhile, the batch may have been cut short.
  if (!source || !source->Next(batch, poll) || !impl_->Source()) return false;
  ++impl_->taken;
  return true;
}

ReaderPosition Reader::position() const { return {impl_->taken, impl_->order}; }

void Reader::Seek(const ReaderPosition& position, const Poll& poll) {
  Require(position.order.empty() || position.order == impl_->order,
          "the position is in a pass over ", position.order, ", but this reader has ",
          impl_->order.empty() ? "a queue" : impl_->order);
  Require(position.batches >= impl_->taken, "a reader cannot go back, from batch ",
          impl_->taken.load(), " to ", position.batches);
  // The source polls only during a long wait, and here every wait may be short.
  constexpr int64_t kBatchesPerPoll = 1024;
  for (Batch batch; impl_->taken < position.batches;) {
    if (!Next(batch, poll)) {
      Fail(ErrorCode::kInvalidArgument, "the position is after ", position.batches,
           " batches, but the data ends after ", impl_->taken.load());
    }
    if (poll && impl_->taken % kBatchesPerPoll == 0) poll();
  }
}

std::shared_ptr<const Batch> Reader::Peek(size_t skipped) {
  const std::shared_ptr<BatchSource> source = impl_->Source();
  if (!source) return nullptr;
  // The caller has just taken as many as it now looks for, so both lots must have been ready.
  source->KeepReady(2 * (skipped + 1));
  while (impl_->ahead.size() <= skipped && source->IsReady()) {
    const auto batch = std::make_shared<Batch>();
    if (!impl_->spent.empty()) {
      *batch = std::move(impl_->spent.back());
      impl_->spent.pop_back();
    }
    if (!source->Next(*batch, {})) break;
    impl_->ahead.push_back(batch);
  }
  return skipped < impl_->ahead.size() ? impl_->ahead[skipped] : nullptr;
}

std::shared_ptr<const Batch> Reader::last_peeked() const { return impl_->last_peeked; }

void Reader::DoubleBuffer() {
  const std::lock_guard lock(impl_->mutex);
  if (!impl_->source || impl_->double_buffered) return;
  impl_->source = DoubleBuffered(impl_->source, impl_->profiler);
  impl_->double_buffered = true;
}

void Reader::SetProfiler(const std::shared_ptr<Profiler>& profiler) {
  if (profiler == impl_->profiler) return;
  const std::lock_guard lock(impl_->mutex);
  impl_->profiler = profiler;
  if (impl_->source) impl_->source->SetProfiler(profiler);
}

void Reader::Close() {
  std::unique_lock lock(impl_->mutex);
  const std::shared_ptr<BatchSource> source = std::move(impl_->source);
  lock.unlock();
  if (source) source->Cancel();
}

}  // namespace plc
