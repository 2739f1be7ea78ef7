// Runs a check once for each instruction set that both this build and this CPU have.
#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace plc {

template <typename Check>
void ForEachInstructionSet(const Check& check) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace plc
