// File descriptors, and waits on them that another thread can cancel.
#pragma once

#include <poll.h>

#include <span>
#include <string_view>
#include <utility>

namespace plc {

// Throws kNotFound or kIo: "`action`: " and the system's words for `number`, an errno value.
[[noreturn]] void FailSystem(int number, std::string_view action);

// Owns a descriptor, or none (-1, which poll() skips).
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }

 private:
  int fd_;
};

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
