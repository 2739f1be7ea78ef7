// The state that programs read and update: parameters, optimizer state and sparse tables.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "paddle_lite_core/export.h"
#include "paddle_lite_core/reader.h"
#include "paddle_lite_core/tensor.h"

namespace plc {

class StateStore;

struct TableStats {
  int64_t width = 0;
  int64_t rows = 0;     // Admitted ids.
  int64_t waiting = 0;  // Ids that have been seen and not admitted.
  int64_t bytes = 0;
};

// A handle: copies refer to the same state. Safe to use from any thread, also while programs
// run: a call sees the state before a training step or after it, never part of one.
class PLC_API Scope {
 public:
  Scope();

  bool Has(std::string_view name) const;
  bool IsTable(std::string_view name) const;
  // Of tensors and tables, sorted.
  std::vector<std::string> Names() const;

  // Both copy the elements. Get throws kNotFound for an unknown name.
  void Set(std::string_view name, const TensorView& value);
  Tensor Get(std::string_view name) const;
  void Erase(std::string_view name);

  TableStats StatsOf(std::string_view table) const;
  // Those that have a row, as a sorted int64 vector. The table must be in this process.
  Tensor IdsOf(std::string_view table) const;
  // The rows of `ids` as [ids, width]; zeros for an id that has none. Changes nothing.
  Tensor RowsOf(std::string_view table, std::span<const int64_t> ids) const;

  // Restarts the random stream that initializers and dropout draw from. The default seed is 0.
  void Seed(uint64_t seed);

  // Binds the source of a program's `read` op: `name` is its `create_py_reader` op's queue.
  void SetReader(std::string_view name, const Reader& reader);
  void EraseReader(std::string_view name);

  // For the library's own use.
  struct Impl;
  Impl& impl() const { return *impl_; }
  StateStore& store() const;

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace plc
