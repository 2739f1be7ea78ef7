#include "framework/ir/attrs.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "framework/base/error.h"

namespace plc {

Attrs::Attrs(std::initializer_list<Entries::value_type> entries) {
  entries_.reserve(entries.size());
  for (const auto& [name, value] : entries) Set(name, value);
}

void Attrs::Set(std::string_view name, Value value) {
  const auto at = std::ranges::lower_bound(entries_, name, {}, &Entries::value_type::first);
  if (at != entries_.end() && at->first == name) {
    at->second = std::move(value);
  } else {
    entries_.emplace(at, name, std::move(value));
  }
}

template <typename T>
const T* Attrs::Find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entries::value_type::first);
  return found == entries_.end() ? nullptr : &std::get<T>(found->second);
}

int64_t Attrs::Int(std::string_view name) const {
  const auto* value = Find<int64_t>(name);
  return value != nullptr ? *value : 0;
}

double Attrs::Float(std::string_view name) const {
  const auto* value = Find<double>(name);
  return value != nullptr ? *value : 0;
}

std::string_view Attrs::Text(std::string_view name) const {
  const auto* value = Find<std::string>(name);
  return value != nullptr ? *value : std::string_view();
}

const Ints& Attrs::List(std::string_view name) const {
  static const Ints kEmpty;
  const auto* value = Find<Ints>(name);
  return value != nullptr ? *value : kEmpty;
}

std::string Attrs::Key() const {
  std::string key;
  for (const auto& [name, value] : entries_) {
    key += StrCat(name, '=');
    if (const auto* number = std::get_if<int64_t>(&value)) key += StrCat(*number);
    if (const auto* real = std::get_if<double>(&value))
      key += StrCat(std::bit_cast<int64_t>(*real));
    if (const auto* text = std::get_if<std::string>(&value))
      key += StrCat(text->size(), ':', *text);
    if (const auto* list = std::get_if<Ints>(&value)) key += StrJoin(*list, ",");
    key += ';';
  }
  return key;
}

}  // namespace plc
