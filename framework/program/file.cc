#include "framework/program/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "framework/base/error.h"
#include "framework/program/file_errors.h"

namespace plc {
namespace {

constexpr size_t kBufferBytes = size_t{64} << 10;

}  // namespace

void FailWithErrno(std::string_view action) {
  Fail(ErrorCode::kIo, "cannot ", action, ": ", std::generic_category().message(errno));
}

std::optional<InputFile> InputFile::Open(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.get() < 0 && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  struct stat status = {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) {
    FailWithErrno(StrCat("open '", path.native(), "'"));
  }
  if (!S_ISREG(status.st_mode)) Fail(ErrorCode::kIo, "'", path.native(), "' is not a regular file");
  return InputFile(path, std::move(file), status.st_size);
}

InputFile::InputFile(std::string path, Descriptor file, uint64_t size)
    : path_(std::move(path)), file_(std::move(file)), size_(size), buffer_(kBufferBytes) {}

void InputFile::Need(uint64_t count, uint64_t size) const {
  if (count > remaining() / size) {
    Fail(ErrorCode::kBadData, "the file is cut short or damaged: it ends after ", size_, " bytes");
  }
}

void InputFile::Skip(uint64_t bytes) {
  Need(bytes);
  position_ += bytes;
}

void InputFile::ReadAt(uint64_t position, std::byte* data, size_t bytes) const {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = pread(file_.get(), data + done, bytes - done, position + done);
    if (count == 0) Fail(ErrorCode::kBadData, "the file was cut short while it was being read");
    if (count < 0 && errno != EINTR) FailWithErrno("read");
    done += std::max<ssize_t>(count, 0);
  }
}

void InputFile::Read(void* data, size_t bytes) {
  Need(bytes);
  if (bytes >= kBufferBytes / 4) {
    ReadAt(position_, static_cast<std::byte*>(data), bytes);
  } else if (bytes > 0) {
    if (position_ < buffer_begin_ || position_ + bytes > buffer_end_) {
      const size_t filled = std::min<uint64_t>(kBufferBytes, remaining());
      ReadAt(position_, buffer_.data(), filled);
      buffer_begin_ = position_;
      buffer_end_ = position_ + filled;
    }
    std::memcpy(data, buffer_.data() + (position_ - buffer_begin_), bytes);
  }
  position_ += bytes;
}

std::string InputFile::ReadText(uint64_t bytes) {
  Need(bytes);
  std::string text(bytes, '\0');
  Read(text.data(), bytes);
  return text;
}

void InputFile::FailAsNot(std::string_view expected) {
  Seek(0);
  FailAsOtherKind(ReadText(std::min<uint64_t>(size_, kBufferBytes)), expected);
}

OutputFile::OutputFile(const std::filesystem::path& path)
    : file_(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (file_.get() < 0) FailWithErrno("create a file");
}

void OutputFile::WriteThrough(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) FailWithErrno("write");
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void OutputFile::Write(const void* data, size_t bytes) {
  const std::string_view more(static_cast<const char*>(data), bytes);
  if (buffer_.size() + bytes > kBufferBytes) {
    WriteThrough(buffer_);
    buffer_.clear();
  }
  if (bytes > kBufferBytes) {
    WriteThrough(more);
  } else {
    buffer_ += more;
  }
}

void OutputFile::Sync() {
  WriteThrough(buffer_);
  buffer_.clear();
  if (fsync(file_.get()) != 0) FailWithErrno("sync a file");
}

}  // namespace plc
