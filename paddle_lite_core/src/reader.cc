#include "paddle_lite_core/reader.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "framework/base/error.h"
#include "framework/reader/batch_source.h"
#include "framework/reader/channel.h"
#include "framework/reader/double_buffer.h"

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
  std::mutex mutex;                     // Never held while waiting, so that Close never waits.
  std::shared_ptr<BatchSource> source;  // Null once closed.
  bool double_buffered = false;
};

Reader::Reader(std::vector<std::string> names, std::shared_ptr<BatchSource> source)
    : impl_(std::make_shared<Impl>()) {
  impl_->names = std::move(names);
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
  // If the reader was closed meanwhile, the batch may have been cut short.
  return source && source->Next(batch, poll) && impl_->Source();
}

void Reader::DoubleBuffer() {
  const std::lock_guard lock(impl_->mutex);
  if (!impl_->source || impl_->double_buffered) return;
  impl_->source = DoubleBuffered(impl_->source);
  impl_->double_buffered = true;
}

void Reader::Close() {
  std::unique_lock lock(impl_->mutex);
  const std::shared_ptr<BatchSource> source = std::move(impl_->source);
  lock.unlock();
  if (source) source->Cancel();
}

}  // namespace plc
