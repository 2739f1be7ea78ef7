// A hash table by name, in which a string_view is found without a copy.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace plc {

struct NameHash : std::hash<std::string_view> {
  using is_transparent = void;
};

template <typename T>
using NameMap = std::unordered_map<std::string, T, NameHash, std::equal_to<>>;

}  // namespace plc
