// Reads the files that hold a corpus's pairs of sentences. docs/translation.md has the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "framework/program/file.h"

namespace plc {

struct RecordHeader {
  uint32_t vocabulary = 0;  // Every id is below it.
  uint32_t file = 0;        // Which of the corpus's `files` it is.
  uint32_t files = 0;
  uint64_t pairs = 0;     // In this file.
  uint64_t identity = 0;  // The same in all files of one corpus.
};

// Sentences 2i and 2i + 1 are pair i.
struct Sentences {
  std::vector<uint32_t> ids;
  std::vector<size_t> starts = {0};

  size_t pairs() const { return starts.size() / 2; }
  std::span<const uint32_t> operator[](size_t i) const {
    return {ids.data() + starts[i], ids.data() + starts[i + 1]};
  }
};

// Its errors name the file.
class RecordFile {
 public:
  explicit RecordFile(const std::filesystem::path& path);

  const RecordHeader& header() const { return header_; }

  // Adds the pairs of the next block to `sentences`. False at the end.
  bool ReadBlock(Sentences& sentences);

 private:
  void ReadHeader();
  void ReadPayload(uint32_t pairs, uint32_t checksum, Sentences& sentences);

  InputFile file_;
  RecordHeader header_;
  uint64_t pairs_read_ = 0;
  std::vector<uint16_t> payload_;
};

}  // namespace plc
