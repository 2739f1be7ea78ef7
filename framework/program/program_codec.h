// Converts between ProgramData and Paddle's serialized ProgramDesc.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "framework/program/program_data.h"

namespace plc {

inline constexpr size_t kMaxProgramBytes = size_t{1} << 30;

// Throws kBadData unless `bytes` are a well-formed program, and kUnsupported for a valid one that
// ProgramData cannot hold. A Scalar attribute becomes a bool, an int64 or a double.
ProgramData DecodeProgram(std::string_view bytes);
std::string EncodeProgram(const ProgramData& program);

// The header of a tensor in a parameter file. Only the view's dtype and shape are involved.
TensorView DecodeTensorHeader(std::string_view bytes);
std::string EncodeTensorHeader(const TensorView& tensor);

}  // namespace plc
