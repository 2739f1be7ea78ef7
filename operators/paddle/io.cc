// Ops that only say where a program's inputs come from and where its results go. The executor
// binds those variables, so the ops emit nothing.
#include <algorithm>

#include "framework/base/error.h"
#include "operators/paddle/lower.h"
#include "operators/paddle/rules.h"

namespace plc {
namespace {

void Nothing(OpContext& /*context*/) {}

constexpr RuleEntry kRules[] = {
    {"feed", Nothing},
    {"fetch", Nothing},
    {"create_py_reader", Nothing},
    {"create_double_buffer_reader", Nothing},
    {"read", Nothing},
};

const std::vector<std::string>& NamesIn(const OpSpec& op, const Slots& slots,
                                        std::string_view slot) {
  const auto found = slots.find(slot);
  Require(found != slots.end() && !found->second.empty(), op.type, " needs its slot ", slot);
  return found->second;
}

bool FlagOf(const OpSpec& op, std::string_view name, bool absent) {
  const auto found = op.attrs.find(name);
  const bool* flag = found == op.attrs.end() ? nullptr : std::get_if<bool>(&found->second);
  return flag != nullptr ? *flag : absent;
}

}  // namespace

Rules IoRules() { return kRules; }

std::optional<ReadOp> FindReadOp(const ProgramData& program) {
  const std::vector<OpSpec>& ops = program.block(0).ops;
  const auto is_read = [](const OpSpec& op) { return op.type == std::string_view("read"); };
  const auto last = std::find_if(ops.rbegin(), ops.rend(), is_read);
  if (last == ops.rend()) return std::nullopt;
  if (std::any_of(last + 1, ops.rend(), is_read)) {
    Fail(ErrorCode::kUnsupported, "a program with more than one read op is not supported");
  }

  ReadOp read{{}, &NamesIn(*last, last->outputs, "Out"), FlagOf(*last, "drop_last", false)};
  std::string_view reader = NamesIn(*last, last->inputs, "Reader")[0];
  for (auto op = last + 1; op != ops.rend(); ++op) {
    if (!op->type.starts_with("create_") || NamesIn(*op, op->outputs, "Out")[0] != reader) continue;
    if (op->type == "create_py_reader") {
      read.binding.queue = NamesIn(*op, op->inputs, "blocking_queue")[0];
      read.binding.allows_double_buffer = FlagOf(*op, "use_double_buffer", true);
      return read;
    }
    read.binding.double_buffered = true;
    reader = NamesIn(*op, op->inputs, "UnderlyingReader")[0];
  }
  Fail(ErrorCode::kNotFound, "no create_py_reader op makes the reader '", reader, "'");
}

}  // namespace plc
