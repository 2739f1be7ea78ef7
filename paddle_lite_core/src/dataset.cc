#include "paddle_lite_core/dataset.h"

#include <chrono>
#include <limits>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "framework/base/error.h"
#include "framework/reader/batcher.h"
#include "framework/reader/byte_stream.h"
#include "framework/reader/shuffle.h"
#include "framework/reader/slot_files.h"
#include "framework/reader/wait.h"

namespace plc {

struct Dataset::Impl {
  using Memory = std::optional<std::vector<SharedBlock>>;

  Memory memory() {
    const std::lock_guard lock(mutex_);
    return memory_;
  }
  void set_memory(Memory memory) {
    const std::lock_guard lock(mutex_);
    memory_.swap(memory);
  }

  SlotFiles files;
  std::vector<std::string> names;

 private:
  std::mutex mutex_;
  Memory memory_;
};

Dataset::Dataset(const DatasetOptions& options) : impl_(std::make_shared<Impl>()) {
  constexpr int kMaxThreads = 1024;
  Require(options.threads >= 1 && options.threads <= kMaxThreads, "a dataset takes from 1 to ",
          kMaxThreads, " threads, not ", options.threads);
  Require(!options.slots.empty(), "a dataset needs at least one slot");
  Require(options.pipe_command.find('\0') == std::string::npos,
          "pipe_command contains a NUL character");
  impl_->files = {options.files, {}, options.pipe_command, options.threads};
  std::set<std::string_view> seen;
  for (const VarSpec& var : options.slots) {
    Require(seen.insert(var.name).second, "slot '", var.name, "' is listed twice");
    impl_->files.slots.push_back(Slot::For(var));
    impl_->names.push_back(var.name);
  }
  for (const std::string& path : options.files) CheckReadable(path);
}

Reader Dataset::Read(const ReadOptions& options) const {
  Require(options.batch_size >= 1, "batch_size must be 1 or more, not ", options.batch_size);
  Require(options.shuffle_window >= 1, "shuffle_window must be 1 or more, not ",
          options.shuffle_window);
  const uint64_t key = RandomBits(Mix(options.seed), options.epoch);
  Batching batching{options.batch_size, options.drop_last, 1, RandomBits(key, 0)};
  std::unique_ptr<BlockSource> blocks;
  if (Impl::Memory memory = impl_->memory()) {
    if (options.shuffle) batching.shuffle_window = std::numeric_limits<int64_t>::max();
    blocks = ReadBlocks(std::move(*memory));
  } else {
    SlotFiles files = impl_->files;
    if (options.shuffle) {
      batching.shuffle_window = options.shuffle_window;
      Shuffle(files.paths.begin(), files.paths.end(), RandomBits(key, 1));
    }
    blocks = ReadSlotFiles(std::move(files));
  }
  return {impl_->names, MakeBatches(std::move(blocks), impl_->files.slots, batching)};
}

void Dataset::LoadIntoMemory(const Poll& poll) {
  SlotFiles files = impl_->files;
  files.lookahead_bytes = std::numeric_limits<size_t>::max();
  const std::unique_ptr<BlockSource> source = ReadSlotFiles(std::move(files));
  std::vector<SharedBlock> blocks;
  // The source polls only during a long wait, and here every wait may be short.
  auto last_poll = std::chrono::steady_clock::now();
  while (SharedBlock block = source->Next(poll)) {
    blocks.push_back(std::move(block));
    if (const auto now = std::chrono::steady_clock::now(); poll && now - last_poll > kPollPeriod) {
      poll();
      last_poll = now;
    }
  }
  impl_->set_memory(std::move(blocks));
}

void Dataset::ReleaseMemory() { impl_->set_memory(std::nullopt); }

int64_t Dataset::samples_in_memory() const {
  int64_t samples = 0;
  if (const Impl::Memory memory = impl_->memory()) {
    for (const SharedBlock& block : *memory) samples += std::ssize(block->starts);
  }
  return samples;
}

}  // namespace plc
