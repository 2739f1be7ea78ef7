// Pairs of sentences that `plc corpus` has prepared, read as padded batches of similar lengths.
// docs/translation.md describes the files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "paddle_lite_core/export.h"
#include "paddle_lite_core/reader.h"

namespace plc {

struct CorpusReadOptions {
  // The variables that a batch fills. All are int64 [sentences, length], and padded with kPadId.
  std::string source = "source";  // Each sentence, and then kEndId.
  std::string target = "target";  // kBeginId, and then its translation.
  std::string label = "label";    // The translation, and then kEndId.
  // The most elements that each of them has on one rank, unless a single pair is longer.
  int64_t batch_tokens = 4096;
  // Pairs with more ids than this on either side, the end included, are left out. 0: none are.
  int64_t max_length = 0;
  // Takes the second sentence of each pair for the source.
  bool reverse = false;
  // So many pairs at a time are sorted by length and cut into batches.
  int64_t window = 65536;
  // Off: a window's batches come shortest first. On: the order of the files and of the batches,
  // and which pairs of equal length meet, depend on `seed` and `epoch`, and on nothing else.
  bool shuffle = true;
  uint64_t seed = 0;
  int64_t epoch = 0;
  // Ranks that agree on the other options divide every batch among them. So they take equally many
  // steps, on sentences of equal length, and each pair goes to one of them. A part may be empty.
  int rank = 0;
  int ranks = 1;
};

// A handle. Safe to use from any thread.
class PLC_API Corpus {
 public:
  static constexpr int64_t kPadId = 0;
  static constexpr int64_t kBeginId = 1;
  static constexpr int64_t kEndId = 2;

  // Checks that the folder has all of its record files, and that they belong together.
  explicit Corpus(const std::filesystem::path& folder);

  int64_t pairs() const;
  int64_t vocabulary_size() const;

  // Starts a pass. It holds one window in memory. A damaged block is an Error when it is reached.
  Reader Read(const CorpusReadOptions& options = {}) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace plc
