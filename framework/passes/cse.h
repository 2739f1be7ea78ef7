// Common subexpression elimination.
#pragma once

#include "framework/ir/graph.h"

namespace plc {

// Replaces each node by an earlier one with the same op, operands and attributes.
void EliminateCommon(Graph& graph);

}  // namespace plc
