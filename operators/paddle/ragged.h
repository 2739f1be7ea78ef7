// What the rules for sequences share: rows that a vector of offsets delimits.
#pragma once

#include <optional>
#include <string>

#include "operators/paddle/op_context.h"

namespace plc {

// The input and its LoD, if it has one.
Binding ReadRows(OpContext& c, std::string_view slot);
// The same, with an Error if it has none.
Binding ReadSequences(OpContext& c, std::string_view slot);
// Only the LoD of an input, which no output inherits.
Binding ReadLod(OpContext& c, std::string_view slot);
// Writes an output with exactly this LoD, or none.
void SetRows(OpContext& c, std::string_view slot, const Binding& rows);

Expr SliceRows(Builder& b, Value* x, Size start, Size end);
// All the elements of an integer tensor, as an int64 vector.
Expr AsIndices(Builder& b, Value* x);
// A vector as a matrix of one column.
Expr AsColumn(Builder& b, Value* x);
// The rows of `x` at `positions`, and `filler` wherever a position is not `inside`.
Value* TakeOrFill(Builder& b, Value* x, Expr positions, Expr inside, Value* filler);
// `values` themselves; but the step fails, with `what` as their name, unless each is in [0, end).
Expr Below(Builder& b, Value* values, Size end, const std::string& what);

// These have an element for each sequence.
Expr StartsOf(Builder& b, Value* offsets);
Expr EndsOf(Builder& b, Value* offsets);
Expr LengthsOf(Builder& b, Value* offsets);
// The length of the longest sequence, or 0, as a vector of one element.
Expr Longest(Builder& b, Value* offsets);
// The sequences from the longest to the shortest, equal ones in their order.
Value* ByLength(Builder& b, Value* offsets);

// Sequences that count up from each of `starts`, for so many `lengths`. Giving their `total`
// spares a GPU the wait for it.
Binding Runs(Builder& b, Value* starts, Value* lengths, std::optional<Size> total = std::nullopt);
// The items of `x` at the positions `which`: sequences if it has LoD, and otherwise rows.
Binding TakeItems(Builder& b, const Binding& x, Value* which);

// [sequences, steps, ...]: the first `lengths` rows of each sequence, and then `filler`.
Value* PadSequences(Builder& b, const Binding& x, Value* lengths, Size steps, Value* filler);
// The reverse. The lengths must fit; for `total`, see Runs.
Binding UnpadSequences(Builder& b, Value* x, Value* lengths,
                       std::optional<Size> total = std::nullopt);

// The rows of sequences in the order of a loop over time: every sequence's first, then the second
// of those that have one, and so on. Within a step, the order is that of ByLength.
struct Packing {
  Packing(Builder& b, Value* offsets, Size rows, bool reverse = false);

  Value* steps;    // Offsets that delimit the steps.
  Value* places;   // For each row, where it goes.
  Value* sources;  // For each place, its row.
};

}  // namespace plc
