#include "operators/paddle/rules.h"

#include "operators/paddle/fluid_rules.h"
#include "operators/paddle/spatial.h"

namespace plc {

Rule FindRule(std::string_view type) {
  for (const Rules family :
       {ActivationRules(),  ControlRules(),      CreationRules(),    ElementwiseRules(),
        GatherRules(),      IoRules(),           LookupRules(),      LossRules(),
        LossScalingRules(), MatmulRules(),       MovementRules(),    OptimizerRules(),
        PatternRules(),     RecurrentRules(),    ReduceRules(),      ResampleRules(),
        SequenceRules(),    SpatialRules(),      VolumeRules(),      VisionRules(),
        FluidOpRules(),     SequenceCellRules(), TensorArrayRules(), AlignmentRules()}) {
    for (const RuleEntry& entry : family) {
      if (entry.type == type) return entry.rule;
    }
  }
  return nullptr;
}

}  // namespace plc
