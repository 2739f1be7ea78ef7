#include "operators/paddle/ragged.h"

#include <utility>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "operators/defs/gather.h"
#include "operators/defs/movement.h"
#include "operators/defs/reduce.h"
#include "operators/defs/sequence.h"
#include "operators/defs/source.h"

namespace plc {
namespace {

Binding WithLod(const Binding& x) {
  Require(x.offsets != nullptr, Label(*x.data),
          " has no LoD; declare its input with lod_level=1 and feed that a LoD tensor");
  Require(x.data->rank() > 0, Label(*x.data), " is a scalar, so it has no sequences");
  return x;
}

// Where each position stands in a permutation.
Value* Inverse(Builder& b, Value* order) {
  const Size count = b.SizeOf(order, 0);
  return AddAt(b, Positions(b, count), order, 0, count);
}

}  // namespace

Binding ReadRows(OpContext& c, std::string_view slot) {
  return {c.InAtLeast(slot, 1), c.frame.Read(c.InputName(slot)).offsets};
}

Binding ReadSequences(OpContext& c, std::string_view slot) { return WithLod(ReadRows(c, slot)); }

Binding ReadLod(OpContext& c, std::string_view slot) {
  return WithLod(c.frame.Read(c.InputName(slot)));
}

void SetRows(OpContext& c, std::string_view slot, const Binding& rows) {
  c.SetAll(slot, {rows.data});
  const std::string& name = c.OutputNames(slot)[0];
  const Binding written = c.frame.Read(name);
  if (written.offsets != rows.offsets) c.frame.Write(c.b, name, {written.data, rows.offsets});
}

Expr SliceRows(Builder& b, Value* x, Size start, Size end) {
  Sizes bounds = {start, end};
  for (int axis = 1; axis < x->rank(); ++axis) bounds.insert(bounds.end(), {{0}, {kToTheEnd}});
  return {b, b.Add(kSlice, {x}, {}, bounds)};
}

Expr AsIndices(Builder& b, Value* x) {
  Require(IsIndex(x->dtype()), Label(*x), " is ", x->dtype(), "; it must be int32 or int64");
  return Expr(b, MergeAxes(b, x, 0, x->rank())).To(DType::kInt64);
}

Expr AsColumn(Builder& b, Value* vector) {
  return {b, Reshape(b, vector, {b.SizeOf(vector, 0), {1}})};
}

Value* TakeOrFill(Builder& b, Value* x, Expr positions, Expr inside, Value* filler) {
  Sizes row = b.ShapeOf(x);
  const Size rows = std::exchange(row[0], {1});
  Value* extended = Concat(b, {x, BroadcastTo(b, filler, row)}, 0);
  return Take(b, extended, inside.Select(positions, SizeValue(b, rows)), 0);
}

Expr Below(Builder& b, Value* values, Size end, const std::string& what) {
  Value* named = b.Add(kIdentity, {values});
  named->name = what;
  return {b, Gather(b, Positions(b, end), named, {.wraps = false})};
}

Expr StartsOf(Builder& b, Value* offsets) { return SliceRows(b, offsets, {0}, {-1}); }

Expr EndsOf(Builder& b, Value* offsets) {
  return {b, Reshape(b, SliceRows(b, offsets, {1}, {kToTheEnd}), b.ShapeOf(StartsOf(b, offsets)))};
}

Expr LengthsOf(Builder& b, Value* offsets) { return EndsOf(b, offsets) - StartsOf(b, offsets); }

Expr Longest(Builder& b, Value* offsets) {
  Value* lengths = Pad(b, LengthsOf(b, offsets), {0, 1}, 0);
  return {b, Reduce(b, lengths, Reduction::kMax, {0})};
}

Value* ByLength(Builder& b, Value* offsets) { return ArgSort(b, LengthsOf(b, offsets), true); }

// Each element of a run lies equally far from its own position.
Binding Runs(Builder& b, Value* starts, Value* lengths, std::optional<Size> total) {
  Value* offsets = b.Add(kSequenceOffsets, {lengths});
  if (!total) total = SizeFrom(SliceRows(b, offsets, {-1}, {kToTheEnd}), 0);
  const Expr positions(b, Positions(b, *total));
  Value* distances = Expr(b, starts) - Reshape(b, StartsOf(b, offsets), b.ShapeOf(starts));
  return {positions + Spread(b, distances, offsets, b.SizeOf(positions, 0)), offsets};
}

Binding TakeItems(Builder& b, const Binding& x, Value* which) {
  if (x.offsets == nullptr) return {Take(b, x.data, which, 0)};
  const Binding rows = Runs(b, Take(b, StartsOf(b, x.offsets), which, 0),
                            Take(b, LengthsOf(b, x.offsets), which, 0));
  return {Take(b, x.data, rows.data, 0), rows.offsets};
}

Value* PadSequences(Builder& b, const Binding& x, Value* lengths, Size steps, Value* filler) {
  const Expr step(b, Positions(b, steps));
  return TakeOrFill(b, x.data, AsColumn(b, StartsOf(b, x.offsets)) + step,
                    step < AsColumn(b, lengths), filler);
}

Binding UnpadSequences(Builder& b, Value* x, Value* lengths, std::optional<Size> total) {
  const Expr starts = Expr(b, Positions(b, b.SizeOf(x, 0))) * SizeValue(b, b.SizeOf(x, 1));
  const Binding kept = Runs(b, starts, lengths, total);
  return {Take(b, MergeAxes(b, x, 0, 2), kept.data, 0), kept.offsets};
}

Packing::Packing(Builder& b, Value* offsets, Size rows, bool reverse) {
  const auto of_own_sequence = [&](Value* values) {
    return Expr(b, Spread(b, values, offsets, rows));
  };
  const Expr row(b, Positions(b, rows));
  const Expr step = reverse ? of_own_sequence(EndsOf(b, offsets)) - row - 1.0
                            : row - of_own_sequence(StartsOf(b, offsets));
  Value* counts = AddAt(b, FullLike(b, step, 1), step, 0, SizeFrom(Longest(b, offsets), 0));
  steps = b.Add(kSequenceOffsets, {counts});
  places = of_own_sequence(Inverse(b, ByLength(b, offsets))) + Take(b, steps, step, 0);
  sources = Inverse(b, places);
}

}  // namespace plc
