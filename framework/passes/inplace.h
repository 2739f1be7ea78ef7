// Lets ops store a result over an input that is no longer needed.
#pragma once

#include "framework/ir/graph.h"

namespace plc {

// Sets Node::overwrites, and returns how many nodes work in place. It must be the last pass.
// The graph's inputs, its constants and the values that it returns are never overwritten.
int PlaceInPlace(Graph& graph);

}  // namespace plc
