// Decides in which phase of a step each node runs.
#pragma once

#include "framework/ir/module.h"

namespace plc {

// Moves the updates whose results nothing else reads to the end, as the commit, where they work
// in place on the state. Any other update gets a copy to work on, made by a `copy` node. So does
// a starting value that would be read after the commit has overwritten it.
void Schedule(Module& module, const OpDef& copy);

}  // namespace plc
