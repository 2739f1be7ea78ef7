// Primitives over sequences: runs of rows, delimited by a vector of offsets.
#pragma once

#include "framework/ir/builder.h"

namespace plc {

enum class PoolKind : uint8_t { kSum, kAverage, kSqrt, kMax, kMin, kFirst, kLast };

// (x, offsets): one row for each sequence, by "kind". An empty sequence gives "padding".
extern const OpDef kSequencePool;
// (g, offsets[, x]): the gradient of a pool, which for a sum repeats each row along its sequence.
// Size: the number of rows. The first of tied maxima or minima gets the gradient.
extern const OpDef kSequenceUnpool;

}  // namespace plc
