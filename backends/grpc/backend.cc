#include "framework/runtime/backend.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "backends/grpc/grpc_core.h"
#include "framework/base/error.h"

namespace plc {
namespace {

// A peer whose host has gone silent is found by pings, after the sum of these.
constexpr int kPingPeriodMs = 15000;
constexpr int kPingTimeoutMs = 45000;

std::string ReadPem(const std::string& path, std::string_view holding) {
  if (path.empty()) return {};
  const Owned<FILE, fclose> file(std::fopen(path.c_str(), "rbe"));
  if (!file) {
    Fail(errno == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIo, "cannot open ", path, ": ",
         std::generic_category().message(errno));
  }
  constexpr size_t kMostBytes = size_t{1} << 20;
  std::string text(kMostBytes, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (text.size() == kMostBytes || text.find(StrCat(holding, "-----")) == std::string::npos) {
    Fail(ErrorCode::kBadData, path, " is not a PEM file, of less than 1 MiB, with a ", holding);
  }
  Require(text.find("ENCRYPTED") == std::string::npos, path,
          " is protected by a password; give a key without one");
  return text;
}

// gRPC stays up until the process ends, since shutting it down races with that.
void StartGrpc() {
  static const pid_t starter = (grpc_init(), getpid());
  if (getpid() != starter) {
    Fail(ErrorCode::kUnsupported, "this process was forked from one that had used gRPC, which ",
         "does not survive that; start servers and workers as new processes");
  }
}

class GrpcBackend final : public Backend, public Transport {
 public:
  void AddKernels(KernelRegistry& /*kernels*/) const override {}
  std::vector<Component> Libraries() const override {
    return {{"gRPC", StrCat("core ", grpc_version_string())}};
  }

  std::unique_ptr<Channel> Connect(const std::string& address,
                                   const Access& access) const override {
    StartGrpc();
    return OpenChannel(address, access);
  }
  std::unique_ptr<Listener> Listen(const std::string& address, const Access& access,
                                   int64_t message_bytes, Service& service) const override {
    StartGrpc();
    return OpenListener(address, access, message_bytes, service);
  }
};

}  // namespace

OwnedBytes ToBytes(Message message) {
  auto* data = const_cast<std::byte*>(message.data.get());
  const size_t size = message.size;
  grpc_slice slice = grpc_slice_new_with_user_data(
      data, size, [](void* owner) { Parcel<Message>::Open(owner); },
      Parcel(std::move(message)).Send());
  OwnedBytes bytes(grpc_raw_byte_buffer_create(&slice, 1));
  grpc_slice_unref(slice);
  return bytes;
}

Message ToMessage(const grpc_byte_buffer& bytes) {
  const grpc_slice_buffer& slices = bytes.data.raw.slice_buffer;
  const std::shared_ptr<std::byte> data = AllocateMessage(slices.length);
  char* next = reinterpret_cast<char*>(data.get());
  for (size_t i = 0; i < slices.count; ++i) {
    const std::string_view piece = TextOf(slices.slices[i]);
    next = std::copy_n(piece.data(), piece.size(), next);
  }
  return {data, slices.length};
}

void StartBatch(grpc_call* call, std::initializer_list<grpc_op> operations, Completion then) {
  void* tag = Tag(std::move(then)).Send();
  if (grpc_call_start_batch(call, operations.begin(), operations.size(), tag, nullptr) !=
      GRPC_CALL_OK) {
    Tag::Open(tag)(false);
  }
}

void Drain(grpc_completion_queue* queue) {
  while (true) {
    const grpc_event event =
        grpc_completion_queue_next(queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), nullptr);
    if (event.type != GRPC_OP_COMPLETE) return;
    Tag::Open(event.tag)(event.success != 0);
  }
}

std::vector<grpc_arg> Settings(std::initializer_list<std::pair<const char*, int>> more) {
  std::vector<grpc_arg> settings;
  const auto add = [&](const char* key, int value) {
    settings.push_back({GRPC_ARG_INTEGER, const_cast<char*>(key), {.integer = value}});
  };
  add(GRPC_ARG_KEEPALIVE_TIME_MS, kPingPeriodMs);
  add(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  add(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  add(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // Nothing is ever unpacked, so a small message cannot become a large one.
  add(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  for (const auto& [key, value] : more) add(key, value);
  return settings;
}

Certificates::Certificates(const Access& access)
    : chain(ReadPem(access.certificate_file, "CERTIFICATE")),
      key(ReadPem(access.key_file, "PRIVATE KEY")),
      authority(ReadPem(access.authority_file, "CERTIFICATE")) {
  Require(chain.empty() == key.empty(), "TLS needs both a certificate file and its key file");
}

}  // namespace plc

extern "C" PLC_API const plc::Backend* plc_backend(const char* version) {
  static const plc::GrpcBackend backend;
  return std::string_view(version) == PLC_VERSION ? &backend : nullptr;
}
