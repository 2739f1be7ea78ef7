#include "paddle_lite_core/program.h"

#include <utility>

#include "framework/base/error.h"
#include "framework/program/blocks.h"
#include "framework/program/file_errors.h"
#include "framework/program/import_backward.h"
#include "framework/program/pir_program.h"
#include "framework/program/program_codec.h"
#include "framework/program/program_data.h"
#include "framework/program/prune.h"

namespace plc {
namespace {

void RequireOp(const ProgramData& program, int index, int block) {
  Require(index >= 0 && index < program.block(block).ops.size(), "block ", block, " has no op ",
          index);
}

}  // namespace

Program::Program() : data_(std::make_shared<ProgramData>()) {}
Program::Program(ProgramData data) : data_(std::make_shared<ProgramData>(std::move(data))) {}

Program Program::Parse(std::string_view bytes) {
  try {
    if (IsJsonObject(bytes)) return Program(FromPir(ParsePir(bytes)));
    ProgramData data = DecodeProgram(bytes);
    ImportBackward(data);
    return Program(std::move(data));
  } catch (...) {
    RethrowIn("cannot read the program");
  }
}

std::string Program::Serialize() const { return EncodeProgram(*data_); }

Program Program::Clone() const { return Program(*data_); }
Program Program::CloneForTest() const { return Program(ForTest(*data_)); }

int Program::block_count() const { return data_->block_count(); }
int Program::parent_of(int block) const { return data_->block(block).parent; }

int Program::AddBlock(int parent) {
  int depth = 0;
  for (int block = parent; block >= 0; block = parent_of(block)) ++depth;
  Require(depth <= kMaxBlockDepth, "blocks can be nested at most ", kMaxBlockDepth, " deep");
  return data_->AddBlock(parent);
}

void Program::SetVar(const VarSpec& var, int block) { data_->SetVar(block, var); }

std::optional<VarSpec> Program::FindVar(std::string_view name, int block) const {
  const VarSpec* var = data_->FindVar(block, name);
  return var == nullptr ? std::nullopt : std::optional(*var);
}

int Program::OwnerOf(std::string_view name, int block) const { return data_->OwnerOf(block, name); }

std::vector<VarSpec> Program::vars(int block) const {
  const auto& vars = data_->block(block).vars;
  return {vars.begin(), vars.end()};
}

void Program::RemoveOp(int index, int block) {
  RequireOp(*data_, index, block);
  std::vector<OpSpec>& ops = data_->MutableOps(block);
  ops.erase(ops.begin() + index);
}

void Program::RemoveVar(std::string_view name, int block) {
  ProgramData& old = *data_;
  if (!old.block(block).var_index.contains(name)) {
    Fail(ErrorCode::kNotFound, "block ", block, " has no variable '", name, "'");
  }
  ProgramData kept;
  kept.CopyCustomOps(old);
  for (int i = 0; i < old.block_count(); ++i) {
    if (i > 0) kept.AddBlock(old.block(i).parent);
    for (const VarSpec& var : old.block(i).vars) {
      if (i != block || var.name != name) kept.SetVar(i, var);
    }
  }
  for (int i = 0; i < old.block_count(); ++i) kept.MutableOps(i).swap(old.MutableOps(i));
  old = std::move(kept);
}

int Program::op_count(int block) const { return static_cast<int>(data_->block(block).ops.size()); }

OpSpec Program::op(int index, int block) const {
  RequireOp(*data_, index, block);
  return data_->block(block).ops[index];
}

}  // namespace plc
