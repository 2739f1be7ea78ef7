// Ops on sequences, which a LoD delimits, and on segments, which ids do.
#include "operators/defs/sequence.h"

#include <algorithm>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "operators/defs/gather.h"
#include "operators/defs/lookup.h"
#include "operators/defs/matmul.h"
#include "operators/defs/movement.h"
#include "operators/defs/reduce.h"
#include "operators/defs/segment.h"
#include "operators/defs/source.h"
#include "operators/paddle/images.h"
#include "operators/paddle/ragged.h"
#include "operators/paddle/rules.h"

namespace plc {
namespace {

struct NamedKind {
  std::string_view name;
  PoolKind kind;
};

PoolKind KindOf(const std::string& name, std::initializer_list<NamedKind> known) {
  const auto* found = std::ranges::find(known, name, &NamedKind::name);
  OpContext::Refuse(found == known.end(), "pooltype=" + name);
  return found->kind;
}

Binding ReadFloatSequences(OpContext& c) {
  const Binding x = ReadSequences(c, "X");
  Require(IsFloat(x.data->dtype()), Label(*x.data), " is ", x.data->dtype(),
          "; it must hold floats");
  return x;
}

// The primitives' one integer type is int64.
Value* Widened(Builder& b, Value* x) {
  return x->dtype() == DType::kInt32 ? Cast(b, x, DType::kInt64) : x;
}

void SequencePool(OpContext& c) {
  using enum PoolKind;
  const PoolKind kind = KindOf(c.Text("pooltype", "AVERAGE"), {{"SUM", kSum},
                                                               {"AVERAGE", kAverage},
                                                               {"SQRT", kSqrt},
                                                               {"MAX", kMax},
                                                               {"MIN", kMin},
                                                               {"FIRST", kFirst},
                                                               {"LAST", kLast}});
  const Binding x = ReadFloatSequences(c);
  c.Set("Out", Pool(c.b, x.data, x.offsets, kind, c.Float("pad_value")));
}

void SegmentPool(OpContext& c) {
  using enum PoolKind;
  const PoolKind kind = KindOf(c.Text("pooltype", "SUM"),
                               {{"SUM", kSum}, {"MEAN", kAverage}, {"MAX", kMax}, {"MIN", kMin}});
  Value* x = c.InAtLeast("X", 1);
  Value* offsets = SegmentOffsets(c.b, c.In("SegmentIds"), c.b.SizeOf(x, 0));
  Value* pooled =
      c.b.Add(kSequencePool, {Widened(c.b, x), offsets}, {{"kind", Code(kind)}, {"ties", true}});
  c.Set("Out", Cast(c.b, pooled, x->dtype()));
}

void SequenceSoftmax(OpContext& c) {
  const Binding input = ReadFloatSequences(c);
  const Expr x(c.b, input.data);
  const Shape& shape = x.value()->shape();
  Require(MayEqual(ProductOf(shape, 1, shape.rank()), 1), Label(*x.value()), " is ", shape,
          "; each of its rows must be one number");
  const Size rows = c.b.SizeOf(x, 0);
  const auto of_own_sequence = [&](Value* values, PoolKind kind) {
    return Spread(c.b, Pool(c.b, values, input.offsets, kind), input.offsets, rows);
  };
  const Expr scores(c.b, Reshape(c.b, x, {rows}));
  Value* peaks = c.b.Add(kIdentity, {of_own_sequence(scores, PoolKind::kMax)}, {{"stop", true}});
  const Expr powers = (scores - peaks).Then(MapOp::kExp);
  c.Set("Out", Reshape(c.b, powers / of_own_sequence(powers, PoolKind::kSum), c.b.ShapeOf(x)));
}

// Sequence i of `x` as often as sequence i of `repeats` has rows, which is `copies` in all.
Binding RepeatSequences(Builder& b, const Binding& x, Value* repeats, Size copies) {
  const auto [sources, offsets] = Runs(b, Spread(b, StartsOf(b, x.offsets), repeats, copies),
                                       Spread(b, LengthsOf(b, x.offsets), repeats, copies));
  Value* shown = b.Add(kLookup, {Flatten2d(b, x.data, 1), sources},
                       LookupLayout{{std::nullopt}, {0}}.ToAttrs());
  Sizes shape = b.ShapeOf(x.data);
  shape[0] = b.SizeOf(shown, 0);
  return {Reshape(b, shown, shape), offsets};
}

// Row i of `x`, once for each row of sequence i of `y`.
Value* RepeatRows(Builder& b, Value* x, const Binding& y) {
  return Cast(b, Spread(b, Widened(b, x), y.offsets, b.SizeOf(y.data, 0)), x->dtype());
}

void SequenceExpand(OpContext& c) {
  const int64_t level = c.Int("ref_level", -1);
  Require(level == -1 || level == 0, "ref_level is ", level,
          "; a LoD has one level, so it must be 0 or -1");
  const Binding x = ReadRows(c, "X");
  const Binding y = ReadLod(c, "Y");
  if (x.offsets == nullptr) return c.Set("Out", RepeatRows(c.b, x.data, y));
  SetRows(c, "Out", RepeatSequences(c.b, x, y.offsets, c.b.SizeOf(y.data, 0)));
}

void SequenceExpandAs(OpContext& c) {
  const Binding y = ReadLod(c, "Y");
  SetRows(c, "Out", {RepeatRows(c.b, c.InAtLeast("X", 1), y), y.offsets});
}

// For each row of `x`, the element of `values` that belongs to its sequence.
Expr ForEachRow(Builder& b, const Binding& x, Value* values) {
  return {b, Spread(b, values, x.offsets, b.SizeOf(x.data, 0))};
}

// [rows, length, ...]: for each row, those of its sequence from `start` rows after it on.
Value* Windows(Builder& b, const Binding& x, int64_t start, Size length, double filler) {
  Require(length.source != nullptr || length.number > 0, "a window cannot have ", length.number,
          " rows");
  const Expr first = Expr(b, Positions(b, b.SizeOf(x.data, 0), 1)) + IntScalar(b, start);
  const Expr at = first + Positions(b, length);
  const Expr begin = AsColumn(b, ForEachRow(b, x, StartsOf(b, x.offsets)));
  const Expr end = AsColumn(b, ForEachRow(b, x, EndsOf(b, x.offsets)));
  return TakeOrFill(b, x.data, at, (begin <= at).Then(MapOp::kAnd, at < end),
                    Scalar(b, filler, x.data->dtype()));
}

Binding ReadMatrixOfSequences(OpContext& c) {
  return {c.InExactly("X", 2), ReadLod(c, "X").offsets};
}

void SequenceConv(OpContext& c) {
  c.Refuse(c.Flag("paddingTrainable"), "paddingTrainable");
  c.Refuse(c.Int("contextStride", 1) != 1, "a filter_stride other than 1");
  const Binding x = ReadMatrixOfSequences(c);
  Value* windows = Windows(c.b, x, c.Int("contextStart"), {c.Int("contextLength")}, 0);
  Value* product = Matmul(c.b, Flatten2d(c.b, windows, 1), c.InExactly("Filter", 2));
  SetRows(c, "Out", {product, x.offsets});
}

// Without LoD, the input is [sequences, steps, width].
void RowConv(OpContext& c) {
  Builder& b = c.b;
  const Binding input = ReadRows(c, "X");
  Binding x = input;
  if (input.data->rank() == 3 && input.offsets == nullptr) {
    const Expr items(b, Positions(b, LinearSize(b, input.data, 0, 1, 1)));
    x = {Flatten2d(b, input.data, 2), items * SizeValue(b, b.SizeOf(input.data, 1))};
  } else {
    x = ReadMatrixOfSequences(c);
  }
  const Expr filter = c.InExactly("Filter", 2);
  Value* sums = Reduce(b, filter * Windows(b, x, 0, b.SizeOf(filter, 0), 0), Reduction::kSum, {1});
  SetRows(c, "Out", {Reshape(b, sums, b.ShapeOf(input.data)), input.offsets});
}

void SequenceEnumerate(OpContext& c) {
  Binding x = ReadSequences(c, "X");
  x.data = Reshape(c.b, x.data, {c.b.SizeOf(x.data, 0)});
  SetRows(c, "Out", {Windows(c.b, x, 0, {c.Int("win_size")}, c.Float("pad_value")), x.offsets});
}

void SequenceReverse(OpContext& c) {
  Builder& b = c.b;
  const Binding x = ReadSequences(c, "X");
  const Expr mirrors = ForEachRow(b, x, StartsOf(b, x.offsets) + EndsOf(b, x.offsets) - 1.0);
  SetRows(c, "Y", {Take(b, x.data, mirrors - Positions(b, b.SizeOf(x.data, 0)), 0), x.offsets});
}

void SequencePad(OpContext& c) {
  Builder& b = c.b;
  const Binding x = ReadSequences(c, "X");
  Expr lengths = LengthsOf(b, x.offsets);
  Size steps{c.Int("padded_length", -1)};
  if (steps.number < 0) {
    steps = SizeFrom(Longest(b, x.offsets), 0);
  } else {
    lengths = Below(b, lengths, {steps.number + 1}, "the lengths, which must not exceed maxlen");
  }
  Value* filler = c.In("PadValue").To(x.data->dtype());
  if (ProductOf(filler->shape()) == 1) filler = Reshape(b, filler, {});
  SetRows(c, "Out", {PadSequences(b, x, lengths, steps, filler)});
  if (!c.OutputNames("Length").empty()) SetRows(c, "Length", {lengths});
}

void SequenceUnpad(OpContext& c) {
  Builder& b = c.b;
  Value* x = c.InAtLeast("X", 2);
  const Size count = b.SizeOf(x, 0);
  Value* lengths = Below(b, Reshape(b, AsIndices(b, c.In("Length")), {count}),
                         LinearSize(b, x, 1, 1, 1), "the lengths, which must fit the padded size");
  const Binding rows = UnpadSequences(b, x, lengths);
  SetRows(c, "Out", {x->rank() == 2 ? AsColumn(b, rows.data) : rows.data, rows.offsets});
}

void SequenceConcat(OpContext& c) {
  Builder& b = c.b;
  const Values parts = c.Ins("X");
  Values starts;
  Values lengths;
  Expr before(b, IntScalar(b, 0));
  Expr offsets = before;
  for (size_t i = 0; i < parts.size(); ++i) {
    Value* own = c.frame.Read(c.InputNames("X")[i]).offsets;
    Require(own != nullptr && parts[i]->rank() > 0, Label(*parts[i]), " has no LoD");
    starts.push_back(AsColumn(b, StartsOf(b, own) + before));
    lengths.push_back(AsColumn(b, LengthsOf(b, own)));
    before = before + SizeValue(b, b.SizeOf(parts[i], 0));
    offsets = offsets + own;
  }
  Value* all = Concat(b, parts, 0);
  const Binding rows = Runs(b, AsIndices(b, Concat(b, starts, 1)),
                            AsIndices(b, Concat(b, lengths, 1)), b.SizeOf(all, 0));
  SetRows(c, "Out", {Take(b, all, rows.data, 0), offsets});
}

void SequenceSlice(OpContext& c) {
  Builder& b = c.b;
  const Binding x = ReadSequences(c, "X");
  const Expr whole = LengthsOf(b, x.offsets);
  const Size end = LinearSize(b, x.data, 0, 1, 1);
  const auto given = [&](std::string_view slot, const char* what) {
    return Below(b, Reshape(b, AsIndices(b, c.In(slot)), b.ShapeOf(whole)), end, what);
  };
  const Expr skipped = given("Offset", "the offsets");
  const Expr after = Below(b, whole - skipped - given("Length", "the lengths"), end,
                           "the rows that each sequence has left after its slice");
  const Binding rows = Runs(b, StartsOf(b, x.offsets) + skipped, whole - skipped - after);
  SetRows(c, "Out", {Take(b, x.data, rows.data, 0), rows.offsets});
}

void SequenceReshape(OpContext& c) {
  Builder& b = c.b;
  const Binding x = ReadMatrixOfSequences(c);
  const int64_t width = c.Int("new_dim");
  Require(width > 0, "new_dim must be positive, not ", width);
  const Expr elements = Expr(b, x.offsets) * SizeValue(b, b.SizeOf(x.data, 1));
  const Expr none = Below(b, elements.Then(MapOp::kMod, IntScalar(b, width)), {1},
                          "the elements of a sequence that fill no row of new_dim");
  SetRows(c, "Out",
          {Reshape(b, x.data, {{-1}, {width}}),
           (elements - none).Then(MapOp::kFloorDiv, IntScalar(b, width))});
}

// Sequence i of Updates is added to row i, at the columns that sequence i of Ids has.
void SequenceScatter(OpContext& c) {
  Builder& b = c.b;
  const Expr x = c.InExactly("X", 2);
  const Binding ids = ReadLod(c, "Ids");
  const Size width = b.SizeOf(x, 1);
  const Expr rows = ForEachRow(b, ids, Positions(b, b.SizeOf(x, 0)));
  Value* columns = Reshape(b, AsIndices(b, ids.data), b.ShapeOf(rows));
  Value* places = rows * SizeValue(b, width) + Below(b, columns, width, c.InputName("Ids"));
  Value* sums = AddAt(b, Reshape(b, c.In("Updates"), b.ShapeOf(rows)), places, 0,
                      b.SizeOf(MergeAxes(b, x, 0, 2), 0));
  SetRows(c, "Out", {x + Reshape(b, sums, b.ShapeOf(x))});
}

void LodReset(OpContext& c) {
  c.Refuse(c.Flag("append"), "a second level of LoD");
  Builder& b = c.b;
  Value* x = c.InAtLeast("X", 1);
  Value* offsets = nullptr;
  if (c.Has("Y")) {
    const Binding y = c.frame.Read(c.InputName("Y"));
    offsets = y.offsets != nullptr ? y.offsets : AsIndices(b, y.data);
  } else {
    const Ints given = c.IntList("target_lod");
    offsets = MakeConstant(b, {DType::kInt64, {std::ssize(given)}, given.data()});
  }
  // Counting each sequence's rows checks that the offsets cover them.
  Value* ones = BroadcastTo(b, IntScalar(b, 1), {b.SizeOf(x, 0)});
  ones->name = c.InputName("X");
  SetRows(c, "Out", {x, b.Add(kSequenceOffsets, {Pool(b, ones, offsets, PoolKind::kSum)})});
}

// Each image becomes the sequence of its patches.
void ImagesToSequences(OpContext& c) {
  c.RefuseInputs({"Y"});
  Builder& b = c.b;
  const Ints kernels = c.IntList("kernels");
  const Ints strides = c.IntList("strides");
  const Ints pads = c.IntList("paddings");
  Require(kernels.size() == 2 && strides.size() == 2 && pads.size() == 4,
          "there must be 2 kernel sizes, 2 strides and 4 paddings");
  Value* x = Pad(b, c.InExactly("X", 4), {0, 0, 0, 0, pads[0], pads[2], pads[1], pads[3]}, 0);
  Expr patches(b, IntScalar(b, 1));
  for (const int i : {1, 0}) {
    Require(kernels[i] > 0 && strides[i] > 0, "kernel sizes and strides must be positive");
    Value* stride = IntScalar(b, strides[i]);
    const Expr room(b, SizeValue(b, LinearSize(b, x, 2 + i, 1, -kernels[i])));
    const Expr count = (room.Then(MapOp::kFloorDiv, stride) + 1.0).Then(MapOp::kMax, 0.0);
    const Expr corners = Expr(b, Positions(b, SizeFrom(count, 0), 1)) * stride;
    x = Take(b, x, corners + Positions(b, {kernels[i]}), 2 + i);
    patches = patches * count;
  }
  const Expr images(b, Positions(b, LinearSize(b, x, 0, 1, 1)));
  SetRows(c, "Out", {Flatten2d(b, Transpose(b, x, {0, 2, 4, 1, 3, 5}), 3), images * patches});
}

// The items for which Mask holds, and the others.
std::pair<Value*, Value*> Sides(OpContext& c) {
  c.Refuse(c.Int("level") != 0, "a second level of LoD");
  Value* given = c.In("Mask").To(DType::kBool);
  const Expr mask(c.b, MergeAxes(c.b, given, 0, given->rank()));
  return {TruePositions(c.b, mask), TruePositions(c.b, mask.Then(MapOp::kNot))};
}

void SplitByMask(OpContext& c) {
  const Binding x = ReadRows(c, "X");
  Value* items = x.offsets != nullptr ? StartsOf(c.b, x.offsets) : x.data;
  // Through this, a mask of another length is an error.
  Value* all =
      Reshape(c.b, Positions(c.b, c.b.SizeOf(items, 0)), {c.b.SizeOf(c.InAtLeast("Mask", 1), 0)});
  const auto [chosen, others] = Sides(c);
  SetRows(c, "OutTrue", TakeItems(c.b, x, Take(c.b, all, chosen, 0)));
  SetRows(c, "OutFalse", TakeItems(c.b, x, Take(c.b, all, others, 0)));
}

void MergeByMask(OpContext& c) {
  Builder& b = c.b;
  const Binding yes = ReadRows(c, "InTrue");
  const Binding no = ReadRows(c, "InFalse");
  Binding both{Concat(b, {yes.data, no.data}, 0)};
  if (yes.offsets != nullptr && no.offsets != nullptr) {
    Value* lengths = Concat(b, {LengthsOf(b, yes.offsets), LengthsOf(b, no.offsets)}, 0);
    both.offsets = b.Add(kSequenceOffsets, {lengths});
  }
  const auto [chosen, others] = Sides(c);
  Value* items = both.offsets != nullptr ? StartsOf(b, both.offsets) : both.data;
  Value* order = Reshape(b, Concat(b, {chosen, others}, 0), {b.SizeOf(items, 0)});
  SetRows(c, "Out", TakeItems(b, both, ArgSort(b, order, false)));
}

constexpr RuleEntry kRules[] = {
    {"im2sequence", ImagesToSequences},    {"lod_reset", LodReset},
    {"merge_lod_tensor", MergeByMask},     {"row_conv", RowConv},
    {"segment_pool", SegmentPool},         {"sequence_concat", SequenceConcat},
    {"sequence_conv", SequenceConv},       {"sequence_enumerate", SequenceEnumerate},
    {"sequence_expand", SequenceExpand},   {"sequence_expand_as", SequenceExpandAs},
    {"sequence_pad", SequencePad},         {"sequence_pool", SequencePool},
    {"sequence_reshape", SequenceReshape}, {"sequence_reverse", SequenceReverse},
    {"sequence_scatter", SequenceScatter}, {"sequence_slice", SequenceSlice},
    {"sequence_softmax", SequenceSoftmax}, {"sequence_unpad", SequenceUnpad},
    {"split_lod_tensor", SplitByMask},
};

}  // namespace

Rules SequenceRules() { return kRules; }

}  // namespace plc
