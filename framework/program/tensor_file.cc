#include "framework/program/tensor_file.h"

#include <span>
#include <string>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "framework/program/program_codec.h"

namespace plc {
namespace {

constexpr uint32_t kVersion = 0;
constexpr uint32_t kMaxHeaderBytes = 1024;

}  // namespace

size_t StoredBytesOf(DType dtype, const Shape& shape) {
  try {
    return BytesOf(dtype, shape);
  } catch (const Error& error) {
    Fail(ErrorCode::kBadData, error.what());
  }
}

Buffer ReadElements(InputFile& file, DType dtype, size_t bytes) {
  file.Need(bytes);
  Buffer buffer(bytes);
  file.Read(buffer.data(), bytes);
  if (dtype == DType::kBool) {
    for (std::byte& flag : std::span(buffer.data(), bytes)) flag = std::byte{flag != std::byte{0}};
  }
  return buffer;
}

StoredTensor ReadTensor(InputFile& file) {
  const bool is_first = file.position() == 0;
  const auto check = [&](bool condition) {
    if (!condition) Fail(ErrorCode::kBadData, "its header is damaged");
  };
  const auto version = file.Read<uint32_t>();
  if (version != kVersion && is_first) file.FailAsNot("a file of tensors");
  check(version == kVersion);
  for (auto levels = file.Read<uint64_t>(); levels > 0; --levels) file.Skip(file.Read<uint64_t>());
  check(file.Read<uint32_t>() == kVersion);
  const auto header_bytes = file.Read<uint32_t>();
  check(header_bytes <= kMaxHeaderBytes);
  const TensorView header = DecodeTensorHeader(file.ReadText(header_bytes));
  return {header.dtype, header.shape,
          ReadElements(file, header.dtype, StoredBytesOf(header.dtype, header.shape))};
}

void WriteTensor(OutputFile& file, const TensorView& tensor) {
  const std::string header = EncodeTensorHeader(tensor);
  file.Write(kVersion);
  file.Write<uint64_t>(0);  // Levels of LoD.
  file.Write(kVersion);
  file.Write<uint32_t>(header.size());
  file.WriteText(header);
  file.Write(tensor.data, BytesOf(tensor.dtype, tensor.shape));
}

}  // namespace plc
