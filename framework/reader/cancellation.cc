#include "framework/reader/cancellation.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "framework/base/error.h"

namespace plc {

void FailSystem(int number, std::string_view action) {
  Fail(number == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIo, action, ": ",
       std::generic_category().message(number));
}

Cancellation::Cancellation() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_.is_open()) FailSystem(errno, "cannot start a reader");
}

void Cancellation::Cancel() { eventfd_write(event_.get(), 1); }

void Cancellation::Wait(std::span<pollfd> descriptors, int timeout_ms) const {
  std::array<pollfd, 4> all = {{{event_.get(), POLLIN, 0}}};
  std::copy(descriptors.begin(), descriptors.end(), all.begin() + 1);
  if (poll(all.data(), descriptors.size() + 1, timeout_ms) < 0 && errno != EINTR) {
    FailSystem(errno, "cannot wait for input");
  }
  if (all[0].revents != 0) Fail(ErrorCode::kCancelled, "the reader was closed");
  std::copy_n(all.begin() + 1, descriptors.size(), descriptors.begin());
}

}  // namespace plc
