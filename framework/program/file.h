// Buffered binary files. Numbers are little-endian. Errors leave the path for the caller to add.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "framework/base/buffer.h"
#include "framework/base/descriptor.h"

namespace plc {

static_assert(std::endian::native == std::endian::little);

// Throws kIo with errno's text: "cannot <action>: <reason>".
[[noreturn]] void FailWithErrno(std::string_view action);

class InputFile {
 public:
  // Empty if there is no such file.
  static std::optional<InputFile> Open(const std::filesystem::path& path);

  const std::string& path() const { return path_; }
  uint64_t size() const { return size_; }
  uint64_t position() const { return position_; }
  uint64_t remaining() const { return size_ - position_; }
  void Seek(uint64_t position) { position_ = position; }

  // Throws kBadData unless `count` items of `size` bytes remain. Call it before allocating them.
  void Need(uint64_t count, uint64_t size = 1) const;
  void Skip(uint64_t bytes);

  // Each throws kBadData at the end of the file.
  void Read(void* data, size_t bytes);
  std::string ReadText(uint64_t bytes);
  template <typename T>
  T Read() {
    T value;
    Read(&value, sizeof value);
    return value;
  }

  // Throws kBadData, saying what the file is instead of `expected`.
  [[noreturn]] void FailAsNot(std::string_view expected);

 private:
  InputFile(std::string path, Descriptor file, uint64_t size);
  void ReadAt(uint64_t position, std::byte* data, size_t bytes) const;

  std::string path_;
  Descriptor file_;
  uint64_t size_;
  uint64_t position_ = 0;
  Buffer buffer_;  // Holds the bytes [buffer_begin_, buffer_end_).
  uint64_t buffer_begin_ = 0;
  uint64_t buffer_end_ = 0;
};

class OutputFile {
 public:
  // The file must not exist.
  explicit OutputFile(const std::filesystem::path& path);

  void Write(const void* data, size_t bytes);
  void WriteText(std::string_view text) { Write(text.data(), text.size()); }
  template <typename T>
  void Write(T value) {
    Write(&value, sizeof value);
  }

  // Returns once everything is on the disk. Without it, the last bytes are never written.
  void Sync();

 private:
  void WriteThrough(std::string_view bytes) const;

  Descriptor file_;
  std::string buffer_;
};

}  // namespace plc
