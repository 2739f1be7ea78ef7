// What the tests of files share: a scratch folder, whole-file reads and writes, and error checks.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "paddle_lite_core/error.h"

namespace plc {

class ScratchFolder {
 public:
  ScratchFolder() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_ = testing::TempDir() + "plc-XXXXXX";
};

inline std::string ReadFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

// Removing the old file first spares the flush that truncating it would force.
inline void WriteFile(const std::string& path, std::string_view bytes) {
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
}

// Matches a function that throws an Error whose message has every one of `parts`.
template <typename... Parts>
auto FailsWith(const Parts&... parts) {
  return testing::ThrowsMessage<Error>(
      testing::AllOf(testing::HasSubstr(""), testing::HasSubstr(std::string(parts))...));
}

}  // namespace plc
