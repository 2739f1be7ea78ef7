// Cuts a training program down to one that evaluates, or to one that predicts.
#pragma once

#include <span>
#include <string>

#include "framework/program/program_data.h"

namespace plc {

// The forward ops, in test mode, without the blocks and variables that only the others used.
ProgramData ForTest(const ProgramData& program);

// Of ForTest's ops, those that compute `fetches` from `feeds`, between `feed` and `fetch` ops.
// A feed may be an intermediate variable, or unused. An Error names each missing feed.
ProgramData ForInference(const ProgramData& program, std::span<const std::string> feeds,
                         std::span<const std::string> fetches);

}  // namespace plc
