// A static graph in Paddle's ProgramDesc format.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "paddle_lite_core/export.h"
#include "paddle_lite_core/spec.h"

namespace plc {

class ProgramData;
struct CustomOp;

// A handle: copies refer to the same program. Any number of threads may read or run a program
// while none edits it. An edit takes effect at the next run. Block 0 is the global block.
class PLC_API Program {
 public:
  Program();

  // Reads a serialized ProgramDesc. An op that cannot be run here is not an error yet.
  static Program Parse(std::string_view bytes);
  std::string Serialize() const;

  Program Clone() const;
  // A copy with no backward or optimizer ops and every op in test mode: it trains nothing.
  Program CloneForTest() const;

  int block_count() const;
  // -1 for the global block.
  int parent_of(int block) const;
  int AddBlock(int parent);

  // Declares a variable in a block, or replaces its declaration there.
  void SetVar(const VarSpec& var, int block = 0);
  // Drops a declaration of the block itself, or throws kNotFound. Ops that use the variable stay,
  // and the program cannot be run until they are removed too.
  void RemoveVar(std::string_view name, int block = 0);
  // Looks in the block, then in its ancestors.
  std::optional<VarSpec> FindVar(std::string_view name, int block = 0) const;
  // The block in which FindVar finds it, or -1.
  int OwnerOf(std::string_view name, int block = 0) const;
  // In order of declaration.
  std::vector<VarSpec> vars(int block = 0) const;

  // Checks the op against its inputs' declarations, sets the dtype, shape and LoD level of its
  // outputs (declaring those that are new), and adds it. After an Error the program is unchanged.
  void AppendOp(const OpSpec& op, int block = 0);
  void InsertOp(int index, const OpSpec& op, int block = 0);
  // Puts `op` in the place of the op at `index`, as one step of a larger edit: its variables must
  // be declared, and nothing else is checked until the program runs.
  void ReplaceOp(int index, const OpSpec& op, int block = 0);
  void RemoveOp(int index, int block = 0);
  int op_count(int block = 0) const;
  OpSpec op(int index, int block = 0) const;

  // Has `op` run the ops of its type, present and later, in place of any earlier definition. Clones
  // and pruned programs keep it; a serialized one does not.
  void DefineOp(const CustomOp& op);

  // Throws one Error that lists every op type in the program that cannot be run.
  void CheckSupported() const;

  // For the library's own use.
  explicit Program(ProgramData data);
  ProgramData& data() const { return *data_; }

 private:
  std::shared_ptr<ProgramData> data_;
};

}  // namespace plc
