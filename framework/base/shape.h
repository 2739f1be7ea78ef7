// Checked arithmetic on shapes, and the dtypes' classes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "paddle_lite_core/tensor.h"

namespace plc {

// No tensor may be larger.
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 40;

inline bool IsFloat(DType dtype) { return dtype >= DType::kFloat16; }
inline bool IsIndex(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

// An Error if an extent is negative or the size is over kMaxTensorBytes.
size_t BytesOf(DType dtype, const Shape& shape);

// Maps an axis in [-rank, rank) to [0, rank).
int NormalizeAxis(int64_t axis, int rank);

// An Error unless `offsets` start at 0, never decrease and end at the last row of `shape`.
void CheckOffsets(std::string_view name, std::span<const int64_t> offsets, const Shape& shape);

// Paddle's VarType.Type number for a dtype, as used in attributes and files, and the reverse.
int PaddleCodeOf(DType dtype);
DType DTypeFromPaddleCode(int64_t code);

}  // namespace plc
