// The compile-time settings of a node.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace plc {

using Ints = std::vector<int64_t>;

// A getter returns zero or empty for a name that is not set. Names must be string literals.
class Attrs {
 public:
  using Value = std::variant<int64_t, double, std::string, Ints>;
  using Entries = std::vector<std::pair<std::string_view, Value>>;  // Sorted by name.

  Attrs() = default;
  Attrs(std::initializer_list<Entries::value_type> entries);

  void Set(std::string_view name, Value value);
  int64_t Int(std::string_view name) const;
  bool Flag(std::string_view name) const { return Int(name) != 0; }
  template <typename E>
  E Enum(std::string_view name) const {
    return static_cast<E>(Int(name));
  }
  double Float(std::string_view name) const;
  std::string_view Text(std::string_view name) const;
  const Ints& List(std::string_view name) const;

  const Entries& entries() const { return entries_; }
  // Bytes that are equal exactly when the attributes are.
  std::string Key() const;

 private:
  template <typename T>
  const T* Find(std::string_view name) const;

  Entries entries_;
};

// An enumerator as an attribute value.
template <typename E>
int64_t Code(E value) {
  return static_cast<int64_t>(value);
}

}  // namespace plc
