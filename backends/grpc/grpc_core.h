// What the two ends of the transport share: the one method, and wrappers of gRPC's C objects.
#pragma once

#include <grpc/byte_buffer.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include <atomic>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/remote/transport.h"

namespace plc {

inline constexpr char kMethod[] = "/plc.ParameterServer/Call";
inline constexpr char kTokenKey[] = "plc-token-bin";

template <auto kRelease>
struct Releaser {
  template <typename T>
  void operator()(T* object) const {
    kRelease(object);
  }
};
template <typename T, auto kRelease>
using Owned = std::unique_ptr<T, Releaser<kRelease>>;

using OwnedBytes = Owned<grpc_byte_buffer, grpc_byte_buffer_destroy>;
using OwnedCall = Owned<grpc_call, grpc_call_unref>;
using OwnedQueue = Owned<grpc_completion_queue, grpc_completion_queue_destroy>;

struct MetadataArray : grpc_metadata_array {
  MetadataArray() : grpc_metadata_array{} {}
  MetadataArray(const MetadataArray&) = delete;
  ~MetadataArray() { grpc_metadata_array_destroy(this); }
};

inline std::string_view TextOf(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

// A value that gRPC holds as a plain pointer, and gives back on any thread. gRPC orders the two
// threads itself, but in a way that ThreadSanitizer cannot see.
template <typename T>
class Parcel {
 public:
  explicit Parcel(T value) : contents_(new Contents{std::move(value)}) {}

  void* Send() && {
    contents_->is_sent.store(true, std::memory_order_release);
    return contents_.release();
  }
  static T Open(void* sent) {
    const std::unique_ptr<Contents> contents(static_cast<Contents*>(sent));
    contents->is_sent.load(std::memory_order_acquire);
    return std::move(contents->value);
  }

 private:
  struct Contents {
    T value;
    std::atomic<bool> is_sent = false;
  };

  std::unique_ptr<Contents> contents_;
};

// Shares the message's memory.
OwnedBytes ToBytes(Message message);
// Joins the pieces that arrived.
Message ToMessage(const grpc_byte_buffer& bytes);

// What to do when an operation has ended. A queue's tags are parcels of these.
using Completion = std::function<void(bool succeeded)>;
using Tag = Parcel<Completion>;
// Starts the operations. `then` runs on a thread that drains the call's queue.
void StartBatch(grpc_call* call, std::initializer_list<grpc_op> operations, Completion then);
// Runs the queue's completions until it has been shut down.
void Drain(grpc_completion_queue* queue);

// The settings of both ends, and then these.
std::vector<grpc_arg> Settings(std::initializer_list<std::pair<const char*, int>> more);

// The contents of an Access's files.
struct Certificates {
  explicit Certificates(const Access& access);

  std::string chain, key, authority;
};

std::unique_ptr<Channel> OpenChannel(const std::string& address, const Access& access);
std::unique_ptr<Listener> OpenListener(const std::string& address, const Access& access,
                                       int64_t message_bytes, Service& service);

}  // namespace plc
