#include "framework/reader/number_text.h"

#include <charconv>
#include <cmath>
#include <system_error>

namespace plc {
namespace {

template <typename T>
const char* FromChars(const char* text, T& value) {
  if (text[0] == '+' && text[1] != '-') ++text;
  const char* end = text;
  while (static_cast<unsigned char>(*end) > ' ') ++end;
  const std::from_chars_result result = std::from_chars(text, end, value);
  return result.ec == std::errc() ? result.ptr : nullptr;
}

}  // namespace

const char* ReadAnyNumber(const char* text, int64_t& value) {
  if (*text == '-') return FromChars(text, value);
  uint64_t bits = 0;
  const char* end = FromChars(text, bits);
  value = static_cast<int64_t>(bits);
  return end;
}

const char* ReadAnyNumber(const char* text, int32_t& value) { return FromChars(text, value); }

const char* ReadAnyNumber(const char* text, float& value) {
  if (const char* end = FromChars(text, value)) return std::isfinite(value) ? end : nullptr;
  // A double that is too small for a float rounds to zero; one that is too large is refused.
  double wide = 0;
  const char* end = FromChars(text, wide);
  if (end == nullptr || std::abs(wide) > 1) return nullptr;
  value = static_cast<float>(wide);
  return end;
}

const char* ReadAnyNumber(const char* text, double& value) {
  const char* end = FromChars(text, value);
  return end != nullptr && std::isfinite(value) ? end : nullptr;
}

}  // namespace plc
