// Turns parsed samples into batches, shuffling them if asked.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "framework/reader/batch_source.h"
#include "framework/reader/samples.h"

namespace plc {

struct Batching {
  int64_t batch_size = 1;
  bool drop_last = false;
  // Each run of this many samples is shuffled. 1 keeps the order.
  int64_t shuffle_window = 1;
  uint64_t shuffle_key = 0;
};

// The batches depend on the order of the samples, not on how they are divided into blocks.
std::shared_ptr<BatchSource> MakeBatches(std::unique_ptr<BlockSource> blocks,
                                         std::vector<Slot> slots, const Batching& batching);

}  // namespace plc
