// Shows a graph as text.
#pragma once

#include <string>

#include "framework/ir/graph.h"

namespace plc {

// One line for each node, such as `%7 fc_0.tmp_0: float32 [?, 8] = matmul(%0, %1) relu=1`.
std::string Print(const Graph& graph);

}  // namespace plc
