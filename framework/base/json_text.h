// Writes the pieces of JSON that need care.
#pragma once

#include <string>
#include <string_view>

namespace plc {

// In quotes. Bytes that are not valid UTF-8 stay as they are.
inline std::string JsonString(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ') {
      quoted += {'\\', 'u', '0', '0', kDigits[byte / 16], kDigits[byte % 16]};
    } else {
      if (c == '"' || c == '\\') quoted += '\\';
      quoted += c;
    }
  }
  return quoted += '"';
}

// `write(item)` gives the JSON of each item.
template <typename Range, typename Write>
std::string JsonList(const Range& items, const Write& write) {
  std::string list = "[";
  for (const auto& item : items) {
    if (list.size() > 1) list += ',';
    list += write(item);
  }
  return list += ']';
}

}  // namespace plc
