#include "framework/reader/record_file.h"

#include <zlib.h>

#include <array>
#include <cstring>
#include <numeric>

#include "framework/base/error.h"
#include "framework/program/file_errors.h"

namespace plc {
namespace {

constexpr std::string_view kMagic = "PLCPAIRS";
constexpr uint32_t kVersion = 1;
constexpr uint32_t kMostBlockBytes = 16 << 20;
constexpr uint32_t kMostNarrowIds = 1 << 16;

uint32_t Checksum(const void* data, size_t bytes) {
  return crc32_z(0, static_cast<const Bytef*>(data), bytes);
}

InputFile OpenOrFail(const std::filesystem::path& path) {
  return In(Quoted(path.native()), [&] {
    std::optional<InputFile> file = InputFile::Open(path);
    if (!file) Fail(ErrorCode::kNotFound, "there is no such file");
    return std::move(*file);
  });
}

}  // namespace

RecordFile::RecordFile(const std::filesystem::path& path) : file_(OpenOrFail(path)) {
  In(Quoted(file_.path()), [&] { ReadHeader(); });
}

void RecordFile::ReadHeader() {
  if (file_.size() < kMagic.size() || file_.ReadText(kMagic.size()) != kMagic)
    file_.FailAsNot("a corpus's record file");
  const auto words = file_.Read<std::array<uint32_t, 8>>();
  if (words[0] != kVersion) {
    Fail(ErrorCode::kUnsupported, "its format has version ", words[0], ", and this library reads ",
         kVersion);
  }
  header_ = {words[1], words[2], words[3]};
  std::memcpy(&header_.pairs, &words[4], sizeof header_.pairs);
  std::memcpy(&header_.identity, &words[6], sizeof header_.identity);
  if (file_.Read<uint32_t>() != Checksum(words.data(), sizeof words) ||
      header_.file >= header_.files) {
    Fail(ErrorCode::kBadData, "its header is damaged");
  }
  file_.Need(header_.pairs, 2 * sizeof(uint16_t));
}

bool RecordFile::ReadBlock(Sentences& sentences) {
  if (pairs_read_ == header_.pairs && file_.remaining() == 0) return false;
  In(StrCat(Quoted(file_.path()), ", the block at byte ", file_.position()), [&] {
    const auto [pairs, bytes, checksum] = file_.Read<std::array<uint32_t, 3>>();
    if (pairs == 0 || pairs > header_.pairs - pairs_read_ || bytes > kMostBlockBytes ||
        bytes % sizeof(uint16_t) != 0 || bytes / (2 * sizeof(uint16_t)) < pairs) {
      Fail(ErrorCode::kBadData, "its sizes are damaged");
    }
    file_.Need(bytes);
    payload_.resize(bytes / sizeof(uint16_t));
    file_.Read(payload_.data(), bytes);
    ReadPayload(pairs, checksum, sentences);
    pairs_read_ += pairs;
  });
  return true;
}

void RecordFile::ReadPayload(uint32_t pairs, uint32_t checksum, Sentences& sentences) {
  if (checksum != Checksum(payload_.data(), std::span(payload_).size_bytes()))
    Fail(ErrorCode::kBadData, "it does not match its checksum");
  const std::span lengths = std::span(payload_).first(size_t{2} * pairs);
  const std::span words = std::span(payload_).subspan(lengths.size());
  const size_t width = header_.vocabulary > kMostNarrowIds ? 2 : 1;
  if (std::accumulate(lengths.begin(), lengths.end(), size_t{0}) * width != words.size())
    Fail(ErrorCode::kBadData, "its lengths do not add up to its size");
  for (size_t i = 0; i < words.size(); i += width) {
    const uint32_t id = words[i] | (width == 2 ? uint32_t{words[i + 1]} << 16 : 0);
    if (id >= header_.vocabulary)
      Fail(ErrorCode::kBadData, "it has the id ", id, ", in a vocabulary of ", header_.vocabulary);
    sentences.ids.push_back(id);
  }
  for (const uint16_t length : lengths)
    sentences.starts.push_back(sentences.starts.back() + length);
}

}  // namespace plc
