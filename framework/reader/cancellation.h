// Waits on file descriptors that another thread can cancel, and their errors.
#pragma once

#include <poll.h>

#include <span>
#include <string_view>

#include "framework/base/descriptor.h"

namespace plc {

// Throws kNotFound or kIo: "`action`: " and the system's words for `number`, an errno value.
[[noreturn]] void FailSystem(int number, std::string_view action);

// Safe to use from any thread.
class Cancellation {
 public:
  Cancellation();

  // Makes every Wait, present or future, throw kCancelled.
  void Cancel();

  // poll() on up to three descriptors. May return before any is ready; a negative timeout is none.
  void Wait(std::span<pollfd> descriptors, int timeout_ms = -1) const;

 private:
  Descriptor event_;
};

}  // namespace plc
