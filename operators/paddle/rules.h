// One lowering rule for each Paddle op type. A rule only emits primitives: it has no kernel,
// gradient or shape code of its own.
#pragma once

#include <span>
#include <string_view>

#include "operators/paddle/op_context.h"

namespace plc {

using Rule = void (*)(OpContext&);

struct RuleEntry {
  std::string_view type;
  Rule rule;
};
using Rules = std::span<const RuleEntry>;

// Null for an unknown type.
Rule FindRule(std::string_view type);

// Each is in the file of its name.
Rules ActivationRules();
Rules AlignmentRules();
Rules ControlRules();
Rules CreationRules();
Rules ElementwiseRules();
Rules GatherRules();
Rules IoRules();
Rules LookupRules();
Rules LossRules();
Rules LossScalingRules();
Rules MatmulRules();
Rules MovementRules();
Rules OptimizerRules();
Rules PatternRules();
Rules RecurrentRules();
Rules ReduceRules();
Rules ResampleRules();
Rules SequenceRules();
Rules VisionRules();

}  // namespace plc
