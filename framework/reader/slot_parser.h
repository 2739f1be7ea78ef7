// Parses MultiSlot text: on each line, for each slot, a count and then that many values.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "framework/base/buffer.h"
#include "framework/reader/samples.h"

namespace plc {

struct ParsedLines {
  SampleBlock samples;
  int64_t lines = 0;    // That were read without fault, blank ones included.
  std::string problem;  // What is wrong with the line after those. Empty if there is none.
};

// One for each thread.
class SlotParser {
 public:
  // `slots` must outlive the parser.
  explicit SlotParser(std::span<const Slot> slots) : slots_(slots) {}

  // `text` is whole lines, as LineChunker gives them. Stops at the first bad one.
  ParsedLines Parse(std::string_view text);

 private:
  std::span<const Slot> slots_;
  Buffer scratch_;
};

}  // namespace plc
