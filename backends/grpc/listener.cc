// The serving end of the transport.
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "backends/grpc/grpc_core.h"
#include "framework/base/error.h"
#include "framework/remote/address.h"

namespace plc {
namespace {

// Each call that is being served has a thread. A call beyond these is told to try again.
constexpr size_t kMostThreads = 16384;
constexpr int kAcceptors = 4;
constexpr std::chrono::seconds kTimeToFlush{5};

// How long this takes depends only on the length of `given`.
bool IsToken(std::string_view given, std::string_view token) {
  volatile size_t difference = given.size() ^ token.size();
  for (size_t i = 0; i < given.size(); ++i) {
    difference = difference | static_cast<unsigned char>(given[i] ^ token[i % token.size()]);
  }
  return difference == 0;
}

// All that gRPC reads and writes during a call.
struct Incoming {
  grpc_call* call = nullptr;
  grpc_call_details details{};
  MetadataArray metadata;
  grpc_byte_buffer* request = nullptr;
  OwnedBytes reply;
  grpc_slice refusal = grpc_empty_slice();
  int was_cancelled = 0;
  std::atomic<bool> abandoned = false;

  Incoming() { grpc_call_details_init(&details); }
  ~Incoming() {
    grpc_byte_buffer_destroy(request);
    grpc_call_details_destroy(&details);
    if (call != nullptr) grpc_call_unref(call);
  }
};

class GrpcListener final : public Listener {
 public:
  GrpcListener(const std::string& address, const Access& access, int64_t message_bytes,
               Service& service)
      : token_(access.token), service_(service) {
    HostOf(address);
    const Certificates files(access);
    Require(files.authority.empty() || !files.chain.empty(),
            "a server that checks workers' certificates needs a certificate and a key of its own");
    grpc_ssl_pem_key_cert_pair own{files.key.c_str(), files.chain.c_str()};
    const bool checks_workers = !files.authority.empty();
    const Owned<grpc_server_credentials, grpc_server_credentials_release> credentials(
        files.chain.empty()
            ? grpc_insecure_server_credentials_create()
            : grpc_ssl_server_credentials_create_ex(
                  checks_workers ? files.authority.c_str() : nullptr, &own, 1,
                  checks_workers ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                 : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
                  nullptr));

    std::vector<grpc_arg> settings = Settings({
        {GRPC_ARG_ALLOW_REUSEPORT, 0},
        {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, static_cast<int>(message_bytes)},
        {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    });
    const grpc_channel_args arguments{settings.size(), settings.data()};
    server_.reset(grpc_server_create(&arguments, nullptr));
    grpc_server_register_completion_queue(server_.get(), queue_.get(), nullptr);
    port_ = grpc_server_add_http2_port(server_.get(), address.c_str(), credentials.get());
    if (port_ == 0) {
      Fail(ErrorCode::kIo, "cannot listen on ", address,
           ": the port is taken, or the address is not this host's",
           files.chain.empty()
               ? ""
               : ", or the certificate is damaged, or the key does not belong to it");
    }
    grpc_server_start(server_.get());
    for (int i = 0; i < kAcceptors; ++i) Accept();
    const std::lock_guard lock(mutex_);
    AddThread();
  }

  ~GrpcListener() override {
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    ++open_;
    lock.unlock();
    grpc_server_shutdown_and_notify(server_.get(), queue_.get(), std::move(on_shutdown_).Send());
    lock.lock();
    const auto is_idle = [&] { return open_ == 0; };
    if (!closed_.wait_for(lock, kTimeToFlush, is_idle)) {
      lock.unlock();
      grpc_server_cancel_all_calls(server_.get());
      lock.lock();
      closed_.wait(lock, is_idle);
    }
    lock.unlock();
    grpc_completion_queue_shutdown(queue_.get());
    for (std::thread& thread : threads_) thread.join();
  }

  int port() const override { return port_; }

 private:
  using Shared = std::shared_ptr<Incoming>;

  void Close() {
    const std::lock_guard lock(mutex_);
    if (--open_ == 0) closed_.notify_all();
  }

  // Needs mutex_.
  void AddThread() {
    threads_.emplace_back(Drain, queue_.get());
    ++idle_;
  }

  void Accept() {
    {
      const std::lock_guard lock(mutex_);
      if (is_stopping_) return;
      ++open_;
    }
    const Shared in(new Incoming, [this](Incoming* ended) {
      delete ended;
      Close();
    });
    const auto on_call = [this, in](bool succeeded) {
      Accept();
      if (succeeded) Receive(in);
    };
    void* tag = Tag(on_call).Send();
    if (grpc_server_request_call(server_.get(), &in->call, &in->details, &in->metadata,
                                 queue_.get(), queue_.get(), tag) != GRPC_CALL_OK) {
      Tag::Open(tag);
    }
  }

  bool HasToken(const Incoming& in) const {
    for (size_t i = 0; i < in.metadata.count && !token_.empty(); ++i) {
      const grpc_metadata& entry = in.metadata.metadata[i];
      if (TextOf(entry.key) == kTokenKey) return IsToken(TextOf(entry.value), token_);
    }
    return token_.empty();
  }

  // The request is not read until the token has been checked.
  void Receive(const Shared& in) {
    StartBatch(in->call,
               {{.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
                 .data = {.recv_close_on_server = {&in->was_cancelled}}}},
               [in](bool /*succeeded*/) { in->abandoned = true; });
    if (TextOf(in->details.method) != kMethod) {
      return Refuse(in, GRPC_STATUS_UNIMPLEMENTED, "there is no such method");
    }
    if (!HasToken(*in)) {
      return Refuse(in, GRPC_STATUS_UNAUTHENTICATED, "the token is wrong or missing");
    }
    StartBatch(in->call, {{.op = GRPC_OP_RECV_MESSAGE, .data = {.recv_message = {&in->request}}}},
               [this, in](bool succeeded) {
                 if (succeeded && in->request != nullptr) return Serve(in);
                 Refuse(in, GRPC_STATUS_UNAVAILABLE, "the request was cut off");
               });
  }

  // Leaves another thread to drain the queue, as the service may block this one.
  bool BecomeBusy() {
    const std::lock_guard lock(mutex_);
    try {
      if (idle_ == 1 && threads_.size() < kMostThreads) AddThread();
    } catch (const std::system_error&) {
      return false;
    }
    if (idle_ == 1) return false;
    --idle_;
    return true;
  }

  void Serve(const Shared& in) {
    if (!BecomeBusy()) return Refuse(in, GRPC_STATUS_UNAVAILABLE, "it has too many calls");
    try {
      const Message request = ToMessage(*OwnedBytes(std::exchange(in->request, nullptr)));
      in->reply = ToBytes(service_.Serve(request, in->abandoned));
      StartBatch(in->call,
                 {{.op = GRPC_OP_SEND_INITIAL_METADATA, .data = {.send_initial_metadata = {}}},
                  {.op = GRPC_OP_SEND_MESSAGE, .data = {.send_message = {in->reply.get()}}},
                  {.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
                   .data = {.send_status_from_server = {.status = GRPC_STATUS_OK}}}},
                 [in](bool /*succeeded*/) {});
    } catch (const std::bad_alloc&) {
      Refuse(in, GRPC_STATUS_RESOURCE_EXHAUSTED, "the server has no memory for it");
    }
    const std::lock_guard lock(mutex_);
    ++idle_;
  }

  static void Refuse(const Shared& in, grpc_status_code status, const char* why) {
    in->refusal = grpc_slice_from_static_string(why);
    StartBatch(
        in->call,
        {{.op = GRPC_OP_SEND_INITIAL_METADATA, .data = {.send_initial_metadata = {}}},
         {.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
          .data = {.send_status_from_server = {.status = status, .status_details = &in->refusal}}}},
        [in](bool /*succeeded*/) {});
  }

  const std::string token_;
  Service& service_;
  OwnedQueue queue_{grpc_completion_queue_create_for_next(nullptr)};
  Owned<grpc_server, grpc_server_destroy> server_;
  int port_ = 0;
  Tag on_shutdown_{[this](bool /*succeeded*/) { Close(); }};

  std::mutex mutex_;
  std::condition_variable closed_;
  bool is_stopping_ = false;
  int open_ = 0;  // Calls, requests for one, and the shutdown.
  int idle_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<Listener> OpenListener(const std::string& address, const Access& access,
                                       int64_t message_bytes, Service& service) {
  return std::make_unique<GrpcListener>(address, access, message_bytes, service);
}

}  // namespace plc
