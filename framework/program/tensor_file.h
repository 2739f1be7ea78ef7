// Paddle's tensor stream. A .pdiparams file is one for each variable, in the order of their names.
#pragma once

#include "framework/base/buffer.h"
#include "framework/program/file.h"
#include "paddle_lite_core/tensor.h"

namespace plc {

struct StoredTensor {
  DType dtype = DType::kFloat32;
  Shape shape = {};
  Buffer buffer = {};
};

// BytesOf for a shape that came from a file: an impossible one is kBadData.
size_t StoredBytesOf(DType dtype, const Shape& shape);

// Reads the next `bytes` of the file as the elements. Any bool but 0 becomes 1.
Buffer ReadElements(InputFile& file, DType dtype, size_t bytes);

// A stored LoD is skipped, as state has none.
StoredTensor ReadTensor(InputFile& file);
void WriteTensor(OutputFile& file, const TensorView& tensor);

}  // namespace plc
