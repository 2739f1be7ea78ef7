// Lays out a graph's intermediate values in one arena, and checks such a layout.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "framework/runtime/plan.h"

namespace plc {

struct ArenaLayout {
  std::vector<size_t> offsets;  // By storage; meaningful for those in the arena.
  size_t bytes = 0;
};

// `capacities` is by storage, in multiples of kAlignment.
ArenaLayout LayOutArena(const GraphPlan& plan, std::span<const size_t> capacities);

// Throws kInternal if running the graph would overwrite a value that is still to be read. It
// ignores the plan's lifetimes, and follows what each byte holds from node to node instead.
void CheckArena(const GraphPlan& plan, std::span<const size_t> capacities,
                const ArenaLayout& layout);

}  // namespace plc
