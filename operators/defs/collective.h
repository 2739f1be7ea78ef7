// Primitives that combine the values of replicas.
#pragma once

#include "framework/ir/builder.h"

namespace plc {

// All three have the flag "weighted": each replica's numbers count by its share of the batch.

// Marks a value that is to be summed over the replicas, however many there turn out to be.
extern const OpDef kCombine;
// The sum over the replicas of each input. The inputs share a dtype.
extern const OpDef kAllReduce;
// (ids, count, columns...) -> the same, holding every replica's live rows in order of rank.
extern const OpDef kAllGather;

}  // namespace plc
