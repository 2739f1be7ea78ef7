// Overlaps reading with computing.
#pragma once

#include "framework/ir/module.h"

namespace plc {

// Puts a double buffer between a module's reader and its inputs, unless the reader forbids one.
inline void InsertDoubleBuffer(Module& module) {
  if (module.reader && module.reader->allows_double_buffer) module.reader->double_buffered = true;
}

}  // namespace plc
