// The record files of a corpus. The first byte of an input chooses how it is read.
#include <zlib.h>

#include <array>
#include <cstring>

#include "paddle_lite_core/corpus.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/targets.h"

namespace plc::fuzz {
namespace {

constexpr size_t kMagicBytes = 8;
constexpr size_t kHeaderBytes = 32;

void PutChecksum(std::string& file, size_t place, size_t begin, size_t bytes) {
  const auto* data = reinterpret_cast<const Bytef*>(file.data());
  const uint32_t checksum = crc32_z(0, data + begin, bytes);
  std::memcpy(&file[place], &checksum, sizeof checksum);
}

std::string WithChecksums(std::string file) {
  size_t at = kMagicBytes + kHeaderBytes;
  if (at + sizeof(uint32_t) > file.size()) return file;
  PutChecksum(file, at, kMagicBytes, kHeaderBytes);
  at += sizeof(uint32_t);
  for (std::array<uint32_t, 3> block{}; at + sizeof block <= file.size(); at += block[1]) {
    std::memcpy(block.data(), &file[at], sizeof block);
    at += sizeof block;
    if (block[1] <= file.size() - at) PutChecksum(file, at - sizeof(uint32_t), at, block[1]);
  }
  return file;
}

template <typename T>
std::string BytesOf(std::initializer_list<T> numbers) {
  return {reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(T)};
}

// Two blocks of two pairs each.
std::string FileOf(uint32_t vocabulary, uint32_t file, uint32_t files) {
  const std::string payload = BytesOf<uint16_t>({2, 1, 0, 3}) +
                              (vocabulary > 65536 ? BytesOf<uint32_t>({5, 6, 7, 8, 9, 66000})
                                                  : BytesOf<uint16_t>({5, 6, 7, 8, 9, 3}));
  const std::string block =
      BytesOf<uint32_t>({2, static_cast<uint32_t>(payload.size()), 0}) + payload;
  return "PLCPAIRS" + BytesOf<uint32_t>({1, vocabulary, file, files, 4, 0, 77, 0, 0}) + block +
         block;
}

}  // namespace

void ReadRecords(std::string_view input) {
  if (input.empty()) return;
  const std::filesystem::path folder = EmptyFolder();
  const std::vector<std::string_view> parts = PartsOf(input.substr(1));
  for (size_t i = 0; i < parts.size() && i < 10; ++i) {
    WriteFile(folder / ("part-0000" + std::to_string(i) + ".plcpairs"),
              WithChecksums(std::string(parts[i])));
  }
  const Corpus corpus(folder);
  const int64_t bits = static_cast<unsigned char>(input[0]);
  Reader reader = corpus.Read({.batch_tokens = 1 + (bits & 31),
                               .reverse = (bits & 32) != 0,
                               .window = 1 + (bits >> 6) * 2});
  int64_t pairs = 0;
  for (Batch batch; reader.Next(batch);) pairs += batch[0].shape()[0];
  Expect(pairs == corpus.pairs(), "every pair is read once");
}

Inputs RecordSeeds() {
  return {'\x07' + FileOf(10, 0, 1), '\x63' + FileOf(70000, 0, 1),
          '\xdf' + FileOf(10, 0, 2) + std::string(kMark) + FileOf(10, 1, 2)};
}

}  // namespace plc::fuzz
