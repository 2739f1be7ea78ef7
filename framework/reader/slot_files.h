// Reads and parses slot files on threads.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "framework/reader/samples.h"

namespace plc {

struct SlotFiles {
  std::vector<std::string> paths;
  std::vector<Slot> slots;
  std::string pipe_command = {};  // Empty: none.
  int threads = 1;
  // How much text each thread may parse from files whose turn has not come.
  size_t lookahead_bytes = size_t{32} << 20;
};

// The samples of the files, in the order of the files and their lines. A fault is thrown after the
// samples before it; a bad line is a kBadData that names the file, the line and the slot.
//
// Threads share one file by parsing different chunks of it. When that leaves them idle, because
// unpacking or the command is the slow part, they start on the files after it.
std::unique_ptr<BlockSource> ReadSlotFiles(SlotFiles files);

}  // namespace plc
