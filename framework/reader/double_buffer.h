// Prepares batches ahead of their use.
#pragma once

#include <memory>

#include "framework/reader/batch_source.h"

namespace plc {

// The batches of `source`, read on a thread into two spare buffers. Next swaps the caller's batch
// for a full buffer, so the same memory goes round and nothing is copied. The thread starts at
// once, so it is given its `profiler`, or null, here.
std::shared_ptr<BatchSource> DoubleBuffered(std::shared_ptr<BatchSource> source,
                                            std::shared_ptr<Profiler> profiler);

}  // namespace plc
