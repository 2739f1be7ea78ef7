// Cuts a stream into runs of whole lines, which threads can parse apart.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/reader/byte_stream.h"

namespace plc {

// The usual size of a chunk: small enough to be parsed while it is still in the cache.
inline constexpr size_t kChunkBytes = size_t{256} << 10;
inline constexpr size_t kMaxLineBytes = size_t{16} << 20;

// Lines end in LF, CRLF or CR.
class LineChunker {
 public:
  explicit LineChunker(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}

  // The lines that have arrived, at least one, held in `buffer` and followed there by
  // kNumberPadding bytes. A last line is given the line end that it lacks. Empty at the end of the
  // stream, and at a line of more than kMaxLineBytes.
  std::string_view Next(std::vector<char>& buffer);

  bool line_too_long() const { return line_too_long_; }

 private:
  std::unique_ptr<ByteStream> stream_;  // Null once it has ended.
  std::string unfinished_;              // What has been read of the next line.
  bool after_cr_ = false;               // The last chunk ended in CR, so an LF may still follow.
  bool line_too_long_ = false;
};

}  // namespace plc
