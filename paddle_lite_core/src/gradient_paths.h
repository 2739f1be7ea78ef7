// Finds the variables of a program that a gradient reaches.
#pragma once

#include <span>
#include <string>

#include "framework/program/blocks.h"

namespace plc {

struct GradientPaths {
  NameSet reached;
  // Those of them that it reaches by any way other than as the weights of a sparse lookup.
  NameSet dense;
};

// Follows the ops of `block`, and their sub-blocks, back from `targets`. A path ends at a variable
// that is not floating-point, has stop_gradient, or is one of `constants`.
GradientPaths FindGradientPaths(const ProgramData& program, int block,
                                std::span<const std::string> targets,
                                std::span<const std::string> constants);

}  // namespace plc
