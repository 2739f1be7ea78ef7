#include "operators/paddle/frame.h"

#include <array>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "framework/program/program_size.h"
#include "operators/defs/map.h"
#include "operators/defs/movement.h"
#include "operators/defs/source.h"
#include "operators/paddle/custom.h"
#include "operators/paddle/effects.h"
#include "operators/paddle/rules.h"

namespace plc {
namespace {

constexpr int64_t kRepeatsOfEachOp = 256;
constexpr int64_t kSpareRepeats = int64_t{1} << 18;

}  // namespace

void Lowering::LimitRepeats() {
  ops_left = kRepeatsOfEachOp * ProgramSize::Of(program).ops + kSpareRepeats;
}

Type DeclaredType(const VarSpec& var) {
  if (var.kind != VarKind::kTensor && var.kind != VarKind::kSparseRows) {
    Fail(ErrorCode::kUnsupported, "'", var.name, "' is not a tensor");
  }
  Type type{var.dtype, var.shape, IsTable(var)};
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    if (type.shape[axis] < 0 || (type.is_table && axis == 0)) type.shape[axis] = kUnknown;
  }
  if (type.is_table) {
    Require(var.dtype == DType::kFloat32 && var.shape.rank() == 2 && var.shape[1] > 0,
            "the sparse table '", var.name, "' must be float32 [rows, width]");
  }
  return type;
}

Frame::Frame(Lowering& lowering, int block)
    : lowering_(lowering), block_(block), graph_(*lowering.module.graph) {}

Frame::Frame(Frame& parent, int block, Graph& region)
    : lowering_(parent.lowering_), parent_(&parent), block_(block), graph_(region) {
  Require(lowering_.program.block(block).parent == parent.block_, "block ", block,
          " is not a sub-block of block ", parent.block_);
}

void Frame::LowerOps() {
  for (const OpSpec& op : lowering_.program.block(block_).ops) LowerOp(op);
  if (!draws_random_) return;
  Builder b(graph_, ErrorSite{});
  const std::array<int64_t, 2> one_step = {0, 1};
  const Expr state(b, RandomState());
  Write(b, kRandomState, {state + MakeConstant(b, {DType::kInt64, {2}, one_step.data()})});
}

void Frame::LowerOp(const OpSpec& op) {
  OpContext context(*this, op);
  try {
    Require(lowering_.ops_left-- > 0, "with its loops unrolled, a program's ops can be at most ",
            kRepeatsOfEachOp, " times the program's own, plus ", kSpareRepeats);
    if (const auto custom = lowering_.program.FindCustomOp(op.type))
      return LowerCustom(context, custom);
    const Rule rule = FindRule(op.type);
    if (rule == nullptr) Fail(ErrorCode::kUnsupported, "this op type is not supported");
    rule(context);
  } catch (...) {
    RethrowAt(context.b.site());
  }
}

const VarSpec& Frame::Declaration(std::string_view name) const {
  static const VarSpec kRandom{
      .name = std::string(kRandomState), .dtype = DType::kInt64, .shape = {2}, .persistable = true};
  static const VarSpec kToken{.name = std::string(kEffects), .dtype = DType::kInt64};
  if (name == kEffects) return kToken;
  return name == kRandomState ? kRandom : lowering_.program.Var(block_, name);
}

bool Frame::Has(std::string_view name) const {
  if (const Entry* entry = entries_.Find(name)) return !entry->is_missing;
  if (!is_nested()) return Declaration(name).persistable;
  return lowering_.program.OwnerOf(block_, name) != block_ && parent_->Has(name);
}

Value* Frame::Capture(Value* outer) {
  // A block that is unrolled shares its parent's graph.
  if (outer == nullptr || &graph_ == &parent_->graph_) return outer;
  captures_.push_back(outer);
  return graph_.AddInput(outer->type, outer->name);
}

Frame::Entry Frame::Open(std::string_view name) {
  const VarSpec& var = Declaration(name);
  Entry entry{.is_missing = !Has(name)};
  if (is_nested()) {
    const Binding outer = parent_->Read(name);
    entry.binding.data = Capture(outer.data);
    entry.binding.offsets = Capture(outer.offsets);
    return entry;
  }
  const auto add_input = [&](const Type& type) {
    lowering_.module.inputs.push_back({var.persistable ? Port::kState : Port::kNothing, var.name});
    return graph_.AddInput(type, var.name);
  };
  entry.binding.data = add_input(DeclaredType(var));
  if (var.lod_level > 0 && !var.persistable) entry.binding.offsets = add_input(kOffsetsType);
  return entry;
}

Binding Frame::Read(std::string_view name) {
  if (const Entry* entry = entries_.Find(name)) return entry->binding;
  const Entry opened = Open(name);
  return (entries_[name] = opened).binding;
}

void Frame::Bind(std::string_view name, const Binding& binding) { entries_[name] = {binding}; }

void Frame::Write(Builder& b, std::string_view name, Binding binding) {
  const VarSpec* var = name == kRandomState ? nullptr : lowering_.program.FindVar(block_, name);
  if (var != nullptr && IsTable(*var) != binding.data->type.is_table) {
    Fail(ErrorCode::kUnsupported, "'", name, "' and the value written to it must both be sparse ",
         "tables, or neither");
  }
  Require(name != kRandomState || binding.data->type == DeclaredType(Declaration(name)),
          "the name '", name, "' is reserved for the random state");
  Require(name != kEffects || binding.data->type == DeclaredType(Declaration(name)), "the name '",
          name, "' is reserved");
  // Each variable is a value of its own, so that each has its own gradient.
  const bool stops = var != nullptr && var->stop_gradient && IsFloat(binding.data->dtype());
  if (stops || !binding.data->name.empty()) {
    binding.data = b.Add(kIdentity, {binding.data}, {{"stop", stops}});
  }
  binding.data->name = name;
  Entry& entry = entries_[name];
  if (!entry.is_written) written_.emplace_back(name);
  entry = {binding, true};
}

Value* Frame::RandomState() {
  draws_random_ = true;
  return Read(kRandomState).data;
}

}  // namespace plc
