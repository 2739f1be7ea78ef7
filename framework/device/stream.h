// What the runtime needs of a device.
#pragma once

#include <cstddef>

#include "framework/base/buffer.h"

namespace plc {

// A queue of work on one device, used by one thread at a time. Work runs in the order in which it
// was enqueued. A kernel casts it to its own device's stream.
class Stream {
 public:
  virtual ~Stream() = default;

  // Memory on the stream's device.
  virtual Buffer Allocate(size_t bytes) = 0;
  // The ranges must not overlap.
  virtual void Copy(void* to, const void* from, size_t bytes) = 0;
};

}  // namespace plc
