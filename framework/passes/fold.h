// Constant folding.
#pragma once

#include <functional>
#include <vector>

#include "framework/ir/builder.h"
#include "paddle_lite_core/tensor.h"

namespace plc {

// Replaces each node whose operands are constants, and whose results are small, by constants.
// A node that fails is left to fail when it runs, which in a branch may be never.
void FoldConstants(Graph& graph, const std::function<std::vector<Tensor>(const Node&)>& evaluate,
                   Value* (*make_constant)(Builder&, const TensorView&));

}  // namespace plc
