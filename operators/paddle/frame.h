// The values that a block's variables hold at the current point of lowering.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/base/name_map.h"
#include "framework/ir/module.h"
#include "framework/program/program_data.h"
#include "operators/paddle/sightings.h"

namespace plc {

struct Binding {
  Value* data = nullptr;
  Value* offsets = nullptr;  // Null unless the variable has LoD.
};

// What the frames of one program share.
struct Lowering {
  const ProgramData& program;
  Module module = {};
  // One op is lowered on its own, only to learn the types of its outputs.
  bool infers_only = false;
  int64_t random_ops = 0;
  TableSightings sightings = {};
  // A loop's body is lowered many times, and nested loops multiply that.
  int64_t ops_left = INT64_MAX;

  void LimitRepeats();
};

class Frame {
 public:
  // The outermost frame. A variable that has no value yet becomes an input of the module.
  Frame(Lowering& lowering, int block);
  // The frame of a sub-block. Such a variable is captured from `parent`.
  Frame(Frame& parent, int block, Graph& region);

  Lowering& lowering() const { return lowering_; }
  int block() const { return block_; }
  Graph& graph() const { return graph_; }
  bool is_nested() const { return parent_ != nullptr; }

  // Lowers every op of the block.
  void LowerOps();
  void LowerOp(const OpSpec& op);

  const VarSpec& Declaration(std::string_view name) const;
  // Whether Read would give a value that exists when the program runs.
  bool Has(std::string_view name) const;
  Binding Read(std::string_view name);
  // Gives a variable its starting value, which does not count as writing it.
  void Bind(std::string_view name, const Binding& binding);
  void Write(Builder& b, std::string_view name, Binding binding);
  // The random state. Reading it makes the block advance it, once, at its end.
  Value* RandomState();

  // The variables written so far, in order.
  const std::vector<std::string>& written() const { return written_; }
  // The parent's values behind the inputs that Read added to the region, in order.
  const Values& captures() const { return captures_; }

 private:
  struct Entry {
    Binding binding;
    bool is_written = false;
    bool is_missing = false;
  };
  Entry Open(std::string_view name);
  Value* Capture(Value* outer);

  Lowering& lowering_;
  Frame* parent_ = nullptr;
  int block_;
  Graph& graph_;
  NameMap<Entry> entries_;
  std::vector<std::string> written_;
  Values captures_;
  bool draws_random_ = false;
};

// The type of a declared variable, with kUnknown for its open sizes.
Type DeclaredType(const VarSpec& var);
inline const Type kOffsetsType = {DType::kInt64, {kUnknown}};

}  // namespace plc
