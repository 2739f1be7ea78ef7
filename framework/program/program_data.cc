#include "framework/program/program_data.h"

#include <utility>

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
  if (const size_t* index = data.var_index.Find(var.name)) {
    data.vars[*index] = var;
  } else {
    data.vars.push_back(var);
    data.var_index[var.name] = data.vars.size() - 1;
  }
}

int ProgramData::OwnerOf(int block, std::string_view name) const {
  while (block >= 0 && !this->block(block).var_index.contains(name)) block = blocks_[block].parent;
  return block;
}

const VarSpec* ProgramData::FindVar(int block, std::string_view name) const {
  for (; block >= 0; block = blocks_[block].parent) {
    const BlockData& data = this->block(block);
    if (const size_t* index = data.var_index.Find(name)) return &data.vars[*index];
  }
  return nullptr;
}

const VarSpec& ProgramData::Var(int block, std::string_view name) const {
  const VarSpec* var = FindVar(block, name);
  if (var == nullptr) Fail(ErrorCode::kNotFound, "the program has no variable '", name, "'");
  return *var;
}

std::vector<OpSpec>& ProgramData::MutableOps(int block) { return Edit(block).ops; }

void ProgramData::DefineOp(const std::string& type, std::shared_ptr<const CustomOp> op) {
  Edit(0);
  custom_ops_[type] = std::move(op);
}

void ProgramData::CopyCustomOps(const ProgramData& other) {
  for (const auto& [type, op] : other.custom_ops_) DefineOp(type, op);
}

std::shared_ptr<const CustomOp> ProgramData::FindCustomOp(std::string_view type) const {
  const auto found = custom_ops_.find(type);
  return found != custom_ops_.end() ? found->second : nullptr;
}

}  // namespace plc
