#include "framework/program/program_data.h"

#include "framework/base/error.h"

namespace plc {

ProgramData::ProgramData() : blocks_(1), version_(std::make_shared<int>()) {}

const BlockData& ProgramData::block(int index) const {
  Require(index >= 0 && index < block_count(), "the program has no block ", index);
  return blocks_[index];
}

BlockData& ProgramData::Edit(int block) {
  this->block(block);
  version_ = std::make_shared<int>();
  return blocks_[block];
}

int ProgramData::AddBlock(int parent) {
  Edit(parent);
  blocks_.emplace_back().parent = parent;
  return block_count() - 1;
}

void ProgramData::SetVar(int block, const VarSpec& var) {
  Require(!var.name.empty(), "a variable needs a name");
  BlockData& data = Edit(block);
  const auto [entry, is_new] = data.var_index.try_emplace(var.name, data.vars.size());
  if (is_new) {
    data.vars.push_back(var);
  } else {
    data.vars[entry->second] = var;
  }
}

int ProgramData::OwnerOf(int block, std::string_view name) const {
  while (block >= 0 && !this->block(block).var_index.contains(name)) block = blocks_[block].parent;
  return block;
}

const VarSpec* ProgramData::FindVar(int block, std::string_view name) const {
  const int owner = OwnerOf(block, name);
  if (owner < 0) return nullptr;
  return &blocks_[owner].vars[blocks_[owner].var_index.find(name)->second];
}

const VarSpec& ProgramData::Var(int block, std::string_view name) const {
  const VarSpec* var = FindVar(block, name);
  if (var == nullptr) Fail(ErrorCode::kNotFound, "the program has no variable '", name, "'");
  return *var;
}

std::vector<OpSpec>& ProgramData::MutableOps(int block) { return Edit(block).ops; }

}  // namespace plc
