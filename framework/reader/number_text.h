// Reads decimal numbers, eight digits at a time and with no locale.
//
// Each function takes the position of a number in text that ends with a line end and is followed by
// kNumberPadding readable bytes. It returns the position after the number, or null if there is no
// number there that the type can hold.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace plc {

inline constexpr size_t kNumberPadding = 8;

// Every spelling. An int64 may also be written unsigned, up to 2^64 - 1, and keeps those bits.
// Infinity and NaN are not numbers.
[[gnu::cold]] const char* ReadAnyNumber(const char* text, int64_t& value);
[[gnu::cold]] const char* ReadAnyNumber(const char* text, int32_t& value);
[[gnu::cold]] const char* ReadAnyNumber(const char* text, float& value);
[[gnu::cold]] const char* ReadAnyNumber(const char* text, double& value);

namespace number_text {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t kPowersOfTen[] = {1,
                                            10,
                                            100,
                                            1000,
                                            10000,
                                            100000,
                                            1000000,
                                            10000000,
                                            100000000,
                                            1000000000,
                                            10000000000,
                                            100000000000,
                                            1000000000000,
                                            10000000000000,
                                            100000000000000,
                                            1000000000000000};

// Appends the digits at `text` to `value`, modulo 2^64.
[[gnu::always_inline]] inline const char* AppendDigits(const char* text, uint64_t& value) {
  while (true) {
    uint64_t word;
    std::memcpy(&word, text, sizeof word);
    word ^= 0x3030303030303030;
    // The top bit of each byte over 9. A carry can only spoil bytes after the first such.
    const uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
    const int count = others == 0 ? 8 : std::countr_zero(others) / 8;
    if (count == 0) return text;
    // Right-aligns the digits, then joins neighbours into pairs, fours and all eight.
    word <<= 64 - 8 * count;
    word = (word * (10 * 0x100 + 1) >> 8) & 0x00ff00ff00ff00ff;
    word = (word * (100 * 0x10000 + 1) >> 16) & 0x0000ffff0000ffff;
    word = word * (10000 * 0x100000000 + 1) >> 32;
    value = value * kPowersOfTen[count] + word;
    if (count < 8) return text + count;
    text += 8;
  }
}

}  // namespace number_text

// ReadAnyNumber, with the usual spellings handled inline.
template <typename T>
requires std::is_integral_v<T>
[[gnu::always_inline]] inline const char* ReadNumber(const char* text, T& value) {
  uint64_t digits = 0;
  const char* end = number_text::AppendDigits(text, digits);
  const ptrdiff_t length = end - text;
  bool fits = length > 0 && length <= (sizeof(T) == 8 ? 19 : 9);
  // Twenty digits that start with 1 are below 10^19 only if they have wrapped around.
  if (sizeof(T) == 8 && length == 20) fits = *text == '1' && digits >= 10000000000000000000U;
  if (!fits) return ReadAnyNumber(text, value);
  value = static_cast<T>(digits);
  return end;
}

template <typename T>
requires std::is_floating_point_v<T>
[[gnu::always_inline]] inline const char* ReadNumber(const char* text, T& value) {
  const bool negative = *text == '-';
  const char* first = text + negative;
  uint64_t digits = 0;
  const char* end = first;
  // The whole part is mostly one digit, for which a plain loop is quicker.
  for (; *end >= '0' && *end <= '9'; ++end) digits = digits * 10 + (*end - '0');
  const ptrdiff_t whole = end - first;
  ptrdiff_t decimals = 0;
  if (*end == '.') {
    const char* fraction = end + 1;
    end = number_text::AppendDigits(fraction, digits);
    decimals = end - fraction;
  }
  if (whole == 0 || whole + decimals > 15 || (*end | 0x20) == 'e') {
    return ReadAnyNumber(text, value);
  }
  // Both operands are exact, so the quotient is correctly rounded. Rounding it again is right
  // unless it has landed just halfway between two floats.
  const double quotient =
      static_cast<double>(static_cast<int64_t>(digits)) /
      static_cast<double>(static_cast<int64_t>(number_text::kPowersOfTen[decimals]));
  if (sizeof(T) == 4 && (std::bit_cast<uint64_t>(quotient) & 0x1fffffff) == 0x10000000) {
    return ReadAnyNumber(text, value);
  }
  value = static_cast<T>(std::bit_cast<double>(std::bit_cast<uint64_t>(quotient) |
                                               static_cast<uint64_t>(negative) << 63));
  return end;
}

}  // namespace plc
