// How a program's blocks nest, and which variables an op names.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "framework/program/program_data.h"
#include "paddle_lite_core/error.h"

namespace plc {

inline constexpr int kMaxBlockDepth = 64;

using NameSet = std::set<std::string, std::less<>>;

// Throws `code` unless each block is run by at most one op, of an earlier block, and lies at most
// kMaxBlockDepth deep. A recursion over SubBlocks is then bounded.
void CheckBlocks(const ProgramData& program, ErrorCode code = ErrorCode::kInvalidArgument);

std::vector<int> SubBlocks(const OpSpec& op);

// The variables in the op's own slots and attributes, not those that its sub-blocks use.
std::vector<std::string> InputNames(const OpSpec& op);
std::vector<std::string> OutputNames(const OpSpec& op);

// False for backward, optimizer and rate-schedule ops.
bool IsForward(const OpSpec& op);

// Whether the op has this bool attribute, and it is true.
bool HasFlag(const OpSpec& op, std::string_view name);

}  // namespace plc
