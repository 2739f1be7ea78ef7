// Checks that a pass left a graph well formed.
#pragma once

#include <string_view>

#include "framework/ir/graph.h"

namespace plc {

// Throws kInternal, naming `pass`, unless every operand in the graph and its regions is defined,
// in the same graph, before it is used.
void Verify(Graph& graph, std::string_view pass);
// The same, without the regions.
void VerifyAlone(const Graph& graph, std::string_view pass);

}  // namespace plc
