#include "framework/reader/batcher.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <span>
#include <utility>

#include "framework/reader/shuffle.h"

namespace plc {
namespace {

// A position in each sample of a batch. Gathering a slot moves them all on to the next slot.
using Cursors = std::span<const std::byte*>;

// Most slots hold one id, and a copy of a known size is one move instead of a call.
void CopyValues(std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes == sizeof(int64_t)) {
    std::memcpy(to, from, sizeof(int64_t));
  } else {
    std::copy_n(from, bytes, to);
  }
}

void GatherDense(const Slot& slot, Cursors cursors, Tensor& tensor) {
  Shape shape = slot.shape;
  shape[0] = std::ssize(cursors);
  tensor.Resize(slot.dtype, shape);
  tensor.offsets().clear();
  const size_t bytes = slot.width * SizeOf(slot.dtype);
  std::byte* out = tensor.bytes().data();
  for (const std::byte*& cursor : cursors) {
    CopyValues(out, cursor, bytes);
    out += bytes;
    cursor += bytes;
  }
}

void GatherRagged(const Slot& slot, Cursors cursors, Tensor& tensor) {
  tensor.offsets().resize(cursors.size() + 1);
  const std::span<int64_t> offsets = tensor.offsets();
  int64_t total = offsets[0] = 0;
  for (size_t i = 0; i < cursors.size(); ++i) {
    SlotCount count;
    std::memcpy(&count, cursors[i], sizeof count);
    offsets[i + 1] = total += count;
  }
  tensor.Resize(slot.dtype, {total, 1});
  const size_t size = SizeOf(slot.dtype);
  std::byte* out = tensor.bytes().data();
  for (size_t i = 0; i < cursors.size(); ++i) {
    const size_t bytes = (offsets[i + 1] - offsets[i]) * size;
    CopyValues(out, cursors[i] + sizeof(SlotCount), bytes);
    out += bytes;
    cursors[i] += sizeof(SlotCount) + bytes;
  }
}

class Batcher final : public BatchSource {
 public:
  Batcher(std::unique_ptr<BlockSource> source, std::vector<Slot> slots, const Batching& batching)
      : source_(std::move(source)), slots_(std::move(slots)), batching_(batching) {}

  bool Next(Batch& batch, const Poll& poll) override {
    while (ordered_ - taken_ < batching_.batch_size && !(ended_ && ordered_ == arrived_)) {
      if (ended_ || arrived_ - ordered_ >= batching_.shuffle_window) {
        OrderWindow();
      } else {
        Receive(source_->Next(poll));
      }
    }
    const int64_t size = std::min(batching_.batch_size, ordered_ - taken_);
    if (size == 0 || (size < batching_.batch_size && batching_.drop_last)) return false;

    cursors_.assign(samples_.begin(), samples_.begin() + size);
    batch.resize(slots_.size());
    for (size_t i = 0; i < slots_.size(); ++i) {
      (slots_[i].ragged ? GatherRagged : GatherDense)(slots_[i], cursors_, batch[i]);
    }
    Take(size);
    return true;
  }

  void Cancel() override { source_->Cancel(); }

 private:
  struct HeldBlock {
    SharedBlock block;
    int64_t end;  // `arrived_`, once its samples had.
  };

  void Receive(SharedBlock block) {
    ended_ = block == nullptr;
    if (ended_) return;
    for (const uint32_t start : block->starts) samples_.push_back(block->bytes.data() + start);
    arrived_ += std::ssize(block->starts);
    blocks_.push_back({std::move(block), arrived_});
  }

  void OrderWindow() {
    if (batching_.shuffle_window == 1) {
      ordered_ = arrived_;
      return;
    }
    const int64_t size = std::min(batching_.shuffle_window, arrived_ - ordered_);
    const auto first = samples_.begin() + (ordered_ - taken_);
    Shuffle(first, first + size, RandomBits(batching_.shuffle_key, ordered_));
    ordered_ += size;
  }

  void Take(int64_t count) {
    samples_.erase(samples_.begin(), samples_.begin() + count);
    taken_ += count;
    // Any block that reaches into a window that is partly taken may still be needed.
    const int64_t window_start = taken_ - taken_ % batching_.shuffle_window;
    while (!blocks_.empty() && blocks_.front().end <= window_start) blocks_.pop_front();
  }

  const std::unique_ptr<BlockSource> source_;
  const std::vector<Slot> slots_;
  const Batching batching_;

  // Samples since the start of the pass: taken_ <= ordered_ <= arrived_.
  int64_t taken_ = 0;
  int64_t ordered_ = 0;
  int64_t arrived_ = 0;
  bool ended_ = false;
  std::deque<const std::byte*> samples_;  // From `taken_` to `arrived_`.
  std::deque<HeldBlock> blocks_;
  std::vector<const std::byte*> cursors_;
};

}  // namespace

std::shared_ptr<BatchSource> MakeBatches(std::unique_ptr<BlockSource> blocks,
                                         std::vector<Slot> slots, const Batching& batching) {
  return std::make_shared<Batcher>(std::move(blocks), std::move(slots), batching);
}

}  // namespace plc
