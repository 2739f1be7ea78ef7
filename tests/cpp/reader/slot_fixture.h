// Writes slot files into a temporary folder, and reads them back.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

#include "paddle_lite_core/dataset.h"

namespace plc {

using Ids = std::vector<int64_t>;

inline VarSpec Ragged(const std::string& name, DType dtype = DType::kInt64) {
  return {.name = name, .dtype = dtype, .shape = {-1, 1}, .lod_level = 1};
}

inline VarSpec Dense(const std::string& name, DType dtype = DType::kInt64,
                     const Shape& shape = {-1, 1}) {
  return {.name = name, .dtype = dtype, .shape = shape};
}

template <typename T = int64_t>
std::vector<T> ValuesOf(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

// The values of the first slot of every remaining batch.
inline Ids ReadAll(Reader reader) {
  Ids ids;
  for (Batch batch; reader.Next(batch);) {
    for (const int64_t id : batch[0].values<int64_t>()) ids.push_back(id);
  }
  return ids;
}

inline Ids Range(int64_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

// Lines of one slot with one value.
inline std::string Numbered(int64_t first, int64_t last, const std::string& line_end = "\n") {
  std::string text;
  for (int64_t i = first; i < last; ++i) text += "1 " + std::to_string(i) + line_end;
  return text;
}

template <typename Call>
std::string MessageOf(Call call, ErrorCode code = ErrorCode::kBadData) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  return "no error";
}

inline int64_t CountEntries(const std::string& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

class SlotFixture : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string PathOf(const std::string& name) const { return folder_ + "/" + name; }

  std::string Write(const std::string& name, const std::string& text) const {
    std::ofstream(PathOf(name), std::ios::binary) << text;
    return PathOf(name);
  }

  // Adds a gzip member to the file.
  std::string Pack(const std::string& name, const std::string& text) const {
    gzFile file = gzopen(PathOf(name).c_str(), "ab");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return PathOf(name);
  }

  // Of one slot, "id".
  static Reader Open(const std::vector<std::string>& files, const std::string& command = "",
                     int threads = 1) {
    return Dataset({files, {Dense("id")}, command, threads}).Read({.batch_size = 100});
  }

 private:
  std::string folder_ = testing::TempDir() + "plc_reader_XXXXXX";
};

}  // namespace plc
