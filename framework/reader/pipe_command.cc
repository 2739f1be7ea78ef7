#include "framework/reader/pipe_command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>

#include "framework/base/error.h"

namespace plc {
namespace {

struct Pipe {
  Pipe() {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) FailSystem(errno, "cannot start pipe_command");
    out = Descriptor(ends[0]);
    in = Descriptor(ends[1]);
  }
  Descriptor out;
  Descriptor in;
};

// A shell in a process group of its own, so that a whole pipeline can be killed.
class Shell {
 public:
  Shell(std::string command, const std::array<int, 3>& standard_streams) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; ++fd) {
      posix_spawn_file_actions_adddup2(&actions, standard_streams[fd], fd);
    }
    // The host may block or ignore signals (Python ignores SIGPIPE); the command must not.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    std::string shell = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
    std::string flag = "-c";
    char* arguments[] = {shell.data(), flag.data(), command.data(), nullptr};
    const int error = posix_spawn(&pid_, shell.c_str(), &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) FailSystem(error, "cannot start pipe_command");
  }
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;

  ~Shell() {
    if (reaped_by_host_) return;
    kill(-pid_, SIGKILL);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  // Nothing while the shell runs. Then how it failed, or an empty string if it did not. The shell
  // stays a zombie, which keeps its id from being reused before the destructor's kill.
  std::optional<std::string> Outcome() {
    siginfo_t info{};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
      reaped_by_host_ = true;
      return "left no exit status, as this process ignores SIGCHLD or reaps every child";
    }
    if (info.si_pid == 0) return std::nullopt;
    if (info.si_code != CLD_EXITED) return StrCat("was killed by signal ", info.si_status);
    return info.si_status == 0 ? "" : StrCat("exited with status ", info.si_status);
  }

 private:
  pid_t pid_ = 0;
  bool reaped_by_host_ = false;
};

class CommandStream final : public ByteStream {
 public:
  CommandStream(const std::string& path, const std::string& command,
                const Cancellation& cancellation)
      : path_(path),
        command_(command),
        cancellation_(cancellation),
        file_(OpenFile(path, cancellation)),
        shell_(command, {stdin_.out.get(), stdout_.in.get(), stderr_.in.get()}) {
    // stdin_.out stays open here, so a write to a command that has gone raises no SIGPIPE.
    stdout_.in = Descriptor();
    stderr_.in = Descriptor();
    fcntl(stdin_.in.get(), F_SETFL, O_NONBLOCK);
    fcntl(stderr_.out.get(), F_SETFL, O_NONBLOCK);
  }

  size_t Read(std::span<char> buffer) override {
    while (stdout_.out.is_open()) {
      if (!Exchange(-1)) continue;
      const ssize_t count = read(stdout_.out.get(), buffer.data(), buffer.size());
      if (count > 0) return count;
      if (count == 0) stdout_.out = Descriptor();
      if (count < 0 && errno != EINTR) FailSystem(errno, path_ + ": cannot read from pipe_command");
    }
    std::optional<std::string> outcome;
    constexpr int kExitCheckMs = 2;
    while (!(outcome = shell_.Outcome())) Exchange(kExitCheckMs);
    if (outcome->empty()) return 0;
    KeepComplaints();
    complaints_.erase(complaints_.find_last_not_of("\r\n") + 1);
    Fail(ErrorCode::kIo, path_, ": pipe_command '", command_, "' ", *outcome,
         complaints_.empty() ? "" : "; its stderr ends:\n", complaints_);
  }

 private:
  static constexpr size_t kPipeBytes = size_t{64} << 10;
  static constexpr size_t kQuotedBytes = 2000;

  // Waits for any of the pipes, and serves stdin and stderr. True if stdout is ready.
  bool Exchange(int timeout_ms) {
    pollfd pipes[] = {{stdin_.in.get(), POLLOUT, 0},
                      {stdout_.out.get(), POLLIN, 0},
                      {stderr_.out.get(), POLLIN, 0}};
    cancellation_.Wait(pipes, timeout_ms);
    if (pipes[1].revents != 0) return true;
    if (pipes[0].revents != 0) FeedCommand();
    if (pipes[2].revents != 0) KeepComplaints();
    return false;
  }

  void FeedCommand() {
    if (unsent_.empty()) unsent_ = {input_.data(), file_->Read(input_)};
    if (unsent_.empty()) {
      stdin_.in = Descriptor();
    } else if (const ssize_t sent = write(stdin_.in.get(), unsent_.data(), unsent_.size());
               sent >= 0) {
      unsent_ = unsent_.subspan(sent);
    } else if (errno != EAGAIN && errno != EINTR) {
      FailSystem(errno, path_ + ": cannot write to pipe_command");
    }
  }

  void KeepComplaints() {
    if (!stderr_.out.is_open()) return;
    std::array<char, kPipeBytes> text;
    const ssize_t count = read(stderr_.out.get(), text.data(), text.size());
    if (count == 0) stderr_.out = Descriptor();
    if (count > 0) complaints_.append(text.data(), count);
    if (complaints_.size() <= kQuotedBytes) return;
    size_t cut = complaints_.size() - kQuotedBytes;
    while ((complaints_[cut] & 0xc0) == 0x80) ++cut;  // Not inside a UTF-8 character.
    complaints_.erase(0, cut);
  }

  std::string path_;
  std::string command_;
  const Cancellation& cancellation_;
  std::unique_ptr<ByteStream> file_;
  std::array<char, kPipeBytes> input_;
  std::span<char> unsent_;
  std::string complaints_;
  Pipe stdin_;
  Pipe stdout_;
  Pipe stderr_;
  Shell shell_;
};

}  // namespace

std::unique_ptr<ByteStream> OpenThroughCommand(const std::string& path, const std::string& command,
                                               const Cancellation& cancellation) {
  return std::make_unique<CommandStream>(path, command, cancellation);
}

}  // namespace plc
