// Turns a DType into a C++ type.
#pragma once

#include <cstdint>

#include "framework/base/error.h"

namespace plc {

// Each calls `f(T{})` for the element type T, and refuses a dtype outside its class.

template <typename F>
decltype(auto) WithFloat(DType dtype, F&& f) {
  if (dtype == DType::kFloat32) return f(float{});
  if (dtype == DType::kFloat64) return f(double{});
  Fail(ErrorCode::kUnsupported, "computing with ", dtype, " is not supported here");
}

template <typename F>
decltype(auto) WithIndex(DType dtype, F&& f) {
  if (dtype == DType::kInt32) return f(int32_t{});
  if (dtype == DType::kInt64) return f(int64_t{});
  Fail(ErrorCode::kUnsupported, "indices must be int32 or int64, not ", dtype);
}

template <typename F>
decltype(auto) WithNumber(DType dtype, F&& f) {
  if (dtype == DType::kInt32 || dtype == DType::kInt64) return WithIndex(dtype, f);
  return WithFloat(dtype, f);
}

template <typename F>
decltype(auto) WithDType(DType dtype, F&& f) {
  if (dtype == DType::kBool) return f(bool{});
  return WithNumber(dtype, f);
}

// For moving data: T is an unsigned integer of the element's width.
template <typename F>
decltype(auto) WithWidth(DType dtype, F&& f) {
  const size_t width = SizeOf(dtype);
  if (width == 4) return f(uint32_t{});
  if (width == 8) return f(uint64_t{});
  if (width == 2) return f(uint16_t{});
  return f(uint8_t{});
}

}  // namespace plc
