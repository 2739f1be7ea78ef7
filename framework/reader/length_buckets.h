// Turns record files into padded batches of sentences of similar length.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "framework/reader/batch_source.h"
#include "paddle_lite_core/corpus.h"

namespace plc {

// The options must be valid. It has no thread, and reads the files in the given order.
std::shared_ptr<BatchSource> BucketByLength(std::vector<std::filesystem::path> files,
                                            const CorpusReadOptions& options, uint64_t shuffle_key);

}  // namespace plc
