#include "operators/paddle/op_precision.h"

#include <algorithm>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "operators/defs/map.h"
#include "operators/defs/precision.h"

namespace plc {
namespace {

bool TakesAnyWidth(const OpSpec& op) {
  // clang-format off
  constexpr std::string_view kTypes[] = {
      "matmul", "matmul_v2", "mul", "conv2d", "depthwise_conv2d",
      "reshape2", "transpose2", "flatten_contiguous_range", "squeeze2", "unsqueeze2", "concat",
      "stack", "split", "slice", "expand_v2", "assign", "feed", "fetch", "gradients",
      // These can be told the dtype of their result.
      "cast", "reduce_sum", "fill_constant", "fill_any_like", "fill_zeros_like"};
  // clang-format on
  return std::ranges::count(kTypes, op.type) > 0;
}

bool IsExempt(const OpSpec& op, const Slots& slots, std::string_view data,
              const std::string& name) {
  if (!op.type.ends_with("_norm")) return false;
  const auto slot = slots.find(data);
  // A norm that is taken over a list of variables has no parameters.
  return slot == slots.end() || (slot->second.size() == 1 && slot->second[0] != name);
}

std::optional<DType> MarkOf(const OpSpec& op) {
  const auto mark = op.attrs.find(kComputeDType);
  if (mark == op.attrs.end()) return std::nullopt;
  const auto* code = std::get_if<int32_t>(&mark->second);
  Require(code != nullptr, "the attribute ", kComputeDType, " must be a dtype");
  const DType dtype = DTypeFromPaddleCode(*code);
  return IsHalf(dtype) ? std::optional(dtype) : std::nullopt;
}

}  // namespace

Value* OpPrecision::ForRule(Builder& b, const std::string& name, Value* value) {
  if (!IsFloat(value->dtype())) return value;
  if (IsExempt(op_, op_.inputs, "X", name)) return Widen(b, value);
  const std::optional<DType> mark = MarkOf(op_);
  if (mark && value->dtype() == DType::kFloat32) value = Cast(b, value, *mark);
  if (TakesAnyWidth(op_)) return value;
  operands_ = operands_ && operands_ != value->dtype() ? DType::kFloat32 : value->dtype();
  return Widen(b, value);
}

Value* OpPrecision::ForVariable(Builder& b, const std::string& name, Value* value) const {
  if (IsExempt(op_, op_.outputs, "Y", name)) return value;
  const std::optional<DType> mark = MarkOf(op_);
  const DType rounded = mark.value_or(operands_.value_or(DType::kFloat32));
  if (value->dtype() == DType::kFloat32 && IsHalf(rounded)) value = Cast(b, value, rounded);
  return mark ? Widen(b, value) : value;
}

}  // namespace plc
