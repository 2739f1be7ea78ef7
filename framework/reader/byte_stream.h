// The bytes of a file, plain or gzip.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "framework/reader/cancellation.h"

namespace plc {

// Used by one thread at a time. Its errors name the file.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Waits for at least one byte, and returns how many it has put in `buffer`. 0 at the end.
  virtual size_t Read(std::span<char> buffer) = 0;
};

// The Error that reading `path` would end in, if that can be known without opening it.
void CheckReadable(const std::string& path);

// Unpacks the file if its name ends in ".gz". It may be a named pipe. `cancellation` must outlive
// the stream.
std::unique_ptr<ByteStream> OpenFile(const std::string& path, const Cancellation& cancellation);

}  // namespace plc
