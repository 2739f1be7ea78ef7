#include "framework/reader/line_chunker.h"

#include <algorithm>

#include "framework/reader/number_text.h"

namespace plc {

std::string_view LineChunker::Next(std::vector<char>& buffer) {
  if (!stream_ || line_too_long_) return {};
  const auto make_room = [&](size_t used) {
    buffer.resize(std::max(buffer.size(), used + kChunkBytes + kNumberPadding));
  };
  size_t size = unfinished_.size();
  make_room(size);
  std::copy(unfinished_.begin(), unfinished_.end(), buffer.begin());
  size_t first = 0;
  while (true) {
    const std::string_view fresh(&buffer[size], stream_->Read({&buffer[size], kChunkBytes}));
    if (fresh.empty()) {
      stream_.reset();
      if (size > first) buffer[size++] = '\n';
      return {&buffer[first], size - first};
    }
    if (std::exchange(after_cr_, false) && fresh[0] == '\n') first = 1;
    if (size + fresh.size() > first + kMaxLineBytes) {
      line_too_long_ =
          size + std::min(fresh.find_first_of("\r\n"), fresh.size()) > first + kMaxLineBytes;
      if (line_too_long_) return {};
    }
    const size_t last = fresh.find_last_of("\r\n");
    if (last != std::string_view::npos && size + last >= first) {
      unfinished_ = fresh.substr(last + 1);
      after_cr_ = fresh.back() == '\r';
      return {&buffer[first], size + last + 1 - first};
    }
    size += fresh.size();
    make_room(size);
  }
}

}  // namespace plc
