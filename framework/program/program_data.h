// A ProgramDesc in memory: blocks of variables and ops, with no checks on what the ops mean.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "framework/base/name_map.h"
#include "paddle_lite_core/spec.h"

namespace plc {

struct CustomOp;

// The bits of an op's "op_role" attribute. An op without them belongs to the forward pass.
inline constexpr int32_t kRoleBackward = 1;
inline constexpr int32_t kRoleOptimize = 2;
inline constexpr int32_t kRoleRateSchedule = 16;

inline bool IsTable(const VarSpec& var) {
  return var.kind == VarKind::kSparseRows && var.persistable;
}

struct BlockData {
  int parent = -1;  // Always less than the block's own index.
  std::deque<VarSpec> vars;
  NameMap<size_t> var_index;
  std::vector<OpSpec> ops;
};

class ProgramData {
 public:
  ProgramData();

  int block_count() const { return static_cast<int>(blocks_.size()); }
  // An Error if there is no such block, as for every `block` argument here.
  const BlockData& block(int index) const;
  int AddBlock(int parent);

  void SetVar(int block, const VarSpec& var);
  // The block, at or above `block`, that declares the name; -1 if none does.
  int OwnerOf(int block, std::string_view name) const;
  // Null if there is no such variable. The pointer stays valid while variables are added.
  const VarSpec* FindVar(int block, std::string_view name) const;
  // Throws kNotFound if there is no such variable.
  const VarSpec& Var(int block, std::string_view name) const;

  // For editing. Counts as a change of the program.
  std::vector<OpSpec>& MutableOps(int block);

  // The host program's definitions of op types. FindCustomOp gives null for any other type.
  void DefineOp(const std::string& type, std::shared_ptr<const CustomOp> op);
  void CopyCustomOps(const ProgramData& other);
  std::shared_ptr<const CustomOp> FindCustomOp(std::string_view type) const;

  // An object that stands for the program's present contents. Copies share it until one of them
  // changes. Plans are cached under a weak pointer to it.
  const std::shared_ptr<const int>& version() const { return version_; }

 private:
  BlockData& Edit(int block);

  std::deque<BlockData> blocks_;
  std::map<std::string, std::shared_ptr<const CustomOp>, std::less<>> custom_ops_;
  std::shared_ptr<const int> version_;
};

}  // namespace plc
