// CTC, linear-chain CRFs and edit distance. Each takes sequences with LoD, or padded ones with
// their lengths.
#include "operators/defs/alignment.h"

#include "framework/base/error.h"
#include "operators/defs/gather.h"
#include "operators/defs/movement.h"
#include "operators/defs/reduce.h"
#include "operators/defs/softmax.h"
#include "operators/defs/source.h"
#include "operators/paddle/images.h"
#include "operators/paddle/ragged.h"
#include "operators/paddle/rules.h"

namespace plc {
namespace {

using enum MapOp;

struct Padded {
  Value* data;  // [sequences, steps, ...]
  Expr lengths;
  Value* offsets = nullptr;  // If it came with LoD.

  Expr Steps(Builder& b) const { return {b, Positions(b, b.SizeOf(data, 1))}; }
  // [sequences, steps]
  Expr Inside(Builder& b) const { return Steps(b) < AsColumn(b, lengths); }
};

Padded WithLengths(OpContext& c, Value* data, std::string_view slot) {
  Value* lengths = Reshape(c.b, AsIndices(c.b, c.In(slot)), {c.b.SizeOf(data, 0)});
  return {data, Below(c.b, lengths, LinearSize(c.b, data, 1, 1, 1), c.InputName(slot))};
}

Padded FromLod(Builder& b, const Binding& x) {
  const Expr lengths = LengthsOf(b, x.offsets);
  const Size longest = SizeFrom(Longest(b, x.offsets), 0);
  return {PadSequences(b, x, lengths, longest, Scalar(b, 0, x.data->dtype())), lengths, x.offsets};
}

// [sequences, steps, classes]
Padded ReadScores(OpContext& c, std::string_view slot, std::string_view lengths,
                  bool steps_first = false) {
  if (c.Has(lengths)) {
    Value* x = c.InExactly(slot, 3);
    return WithLengths(c, steps_first ? Transpose(c.b, x, {1, 0, 2}) : x, lengths);
  }
  return FromLod(c.b, {c.InExactly(slot, 2), ReadLod(c, slot).offsets});
}

// int64 [sequences, steps]
Padded ReadIds(OpContext& c, std::string_view slot, std::string_view lengths) {
  Value* ids = c.InAtLeast(slot, c.Has(lengths) ? 2 : 1);
  Sizes shape = c.b.ShapeOf(ids);
  shape.resize(c.Has(lengths) ? 2 : 1);
  ids = Reshape(c.b, AsIndices(c.b, ids), shape);
  if (c.Has(lengths)) return WithLengths(c, ids, lengths);
  return FromLod(c.b, {ids, ReadLod(c, slot).offsets});
}

// The input "Label", with an id for each step of `x`. Those of the padding are 0.
Expr ReadTags(OpContext& c, const Padded& x) {
  Builder& b = c.b;
  Value* tags = AsIndices(b, c.In("Label"));
  if (x.offsets == nullptr) {
    tags = Reshape(b, tags, {b.SizeOf(x.data, 0), b.SizeOf(x.data, 1)});
    return Expr(b, tags).Where(x.Inside(b));
  }
  tags = Reshape(b, tags, {b.SizeOf(c.In("Emission"), 0)});
  return {b, PadSequences(b, {tags, x.offsets}, x.lengths, b.SizeOf(x.data, 1), IntScalar(b, 0))};
}

Expr SumOfRows(Builder& b, Value* x) {
  return {b, Reshape(b, Reduce(b, x, Reduction::kSum, {1}), {b.SizeOf(x, 0)})};
}

void Ctc(OpContext& c) {
  Builder& b = c.b;
  const Padded x = ReadScores(c, "Logits", "LogitsLength", true);
  const Padded labels = ReadIds(c, "Label", "LabelLength");
  Value* ids = Below(b, Expr(b, labels.data).Where(labels.Inside(b)), b.SizeOf(x.data, 2),
                     c.InputName("Label"));
  // What the padding holds must not reach the gradient, even if it is NaN.
  Value* inside = Reshape(b, x.Inside(b), {b.SizeOf(x.data, 0), b.SizeOf(x.data, 1), {1}});
  Value* logs = b.Add(kSoftmax, {Expr(b, x.data).Where({b, inside})}, {{"log", true}});
  Expr loss(b, b.Add(kCtc, {logs, x.lengths, ids, labels.lengths}, {{"blank", c.Int("blank")}}));
  if (c.Flag("norm_by_times")) {  // It divides only the gradient.
    const Expr fixed(b, b.Add(kIdentity, {loss}, {{"stop", true}}));
    loss = fixed + (loss - fixed) / x.lengths.Then(kMax, 1.0).To(x.data->dtype());
  }
  SetRows(c, "Loss", {AsColumn(b, loss)});
}

// Drops the blanks, after merging each run of one id if "merge_repeated".
void CtcAlign(OpContext& c) {
  Builder& b = c.b;
  const Padded x = ReadIds(c, "Input", "InputLength");
  const Expr ids(b, x.data);
  const Expr step = x.Steps(b);
  Expr kept = x.Inside(b).Then(kAnd, ids.Then(kNotEqual, IntScalar(b, c.Int("blank"))));
  if (c.Flag("merge_repeated", true)) {
    const Expr changes = ids.Then(kNotEqual, Take(b, ids, (step - 1.0).Then(kMax, 0.0), 1));
    kept = kept.Then(kAnd, changes.Then(kOr, step.Then(kEqual, 0.0)));
  }
  const Expr ones = kept.To(DType::kInt64);
  const Expr places = (Expr(b, Scan(b, ones, ScanKind::kSum)) - 1.0).Where(kept);
  const Expr packed(b, AddAlong(b, ids.Where(kept), places, 1, b.SizeOf(ids, 1)));
  const Expr lengths = SumOfRows(b, ones);
  const DType dtype = c.In("Input").value()->dtype();
  if (x.offsets != nullptr) {
    const Binding rows = UnpadSequences(b, packed.To(dtype), lengths);
    return SetRows(c, "Output", {AsColumn(b, rows.data), rows.offsets});
  }
  const Expr filled =
      (step < AsColumn(b, lengths)).Select(packed, IntScalar(b, c.Int("padding_value")));
  SetRows(c, "Output", {filled.To(dtype)});
  if (!c.OutputNames("OutputLength").empty())
    SetRows(c, "OutputLength", {AsColumn(b, lengths.To(dtype))});
}

void EditDistance(OpContext& c) {
  Builder& b = c.b;
  const Padded x = ReadIds(c, "Hyps", "HypsLength");
  const Padded y = ReadIds(c, "Refs", "RefsLength");
  Expr distances =
      Expr(b, b.Add(kEditDistance, {x.data, x.lengths, y.data, y.lengths})).To(DType::kFloat32);
  if (c.Flag("normalized")) {
    const Expr last = Below(b, y.lengths - 1.0, b.SizeOf(y.data, 1),
                            "the last positions of the references, none of which may be empty");
    distances = distances / (last + 1.0).To(DType::kFloat32);
  }
  SetRows(c, "Out", {AsColumn(b, distances)});
  if (!c.OutputNames("SequenceNum").empty())
    SetRows(c, "SequenceNum", {Reshape(b, SizeValue(b, b.SizeOf(x.data, 0)), {{1}})});
}

// The scores of `x`, with the rows `first` and `last` added at those steps of each sequence.
Expr WithEnds(Builder& b, const Padded& x, Expr first, Expr last) {
  const Expr step(b, Positions(b, b.SizeOf(x.data, 1), 1));
  Value* ends = Reshape(b, x.lengths - 1.0, {b.SizeOf(x.data, 0), {1}, {1}});
  return Expr(b, x.data) + first.Where(step.Then(kEqual, 0.0)) +
         last.Where(step.Then(kEqual, ends));
}

// Transition's first two rows score the first and the last tag.
struct Chain {
  explicit Chain(OpContext& c)
      : x(ReadScores(c, "Emission", "Length")),
        all(c.InExactly("Transition", 2)),
        scores(WithEnds(c.b, x, SliceRows(c.b, all, {0}, {1}), SliceRows(c.b, all, {1}, {2}))),
        moves(SliceRows(c.b, all, {2}, {kToTheEnd})) {}

  Padded x;
  Value* all;
  Value* scores;
  Value* moves;
};

// Despite its name, LogLikelihood is the negative one.
void LinearChainCrf(OpContext& c) {
  Builder& b = c.b;
  const Chain chain(c);
  const Padded& x = chain.x;
  const Expr log_sum(b, b.Add(kCrf, {chain.scores, x.lengths, chain.moves}));
  const Size count = b.SizeOf(x.data, 2);
  const Expr tags = Below(b, ReadTags(c, x), count, c.InputName("Label"));
  Sizes shape = b.ShapeOf(tags);
  shape.push_back({1});
  const Expr own(
      b, Reshape(b, TakeAlong(b, chain.scores, Reshape(b, tags, shape), 2), b.ShapeOf(tags)));
  const Expr step = x.Steps(b);
  const Expr before(b, Take(b, tags, (step - 1.0).Then(kMax, 0.0), 1));
  const Expr moves(
      b, Take(b, MergeAxes(b, chain.moves, 0, 2), before * SizeValue(b, count) + tags, 0));
  const Expr path = (own + moves.Where(step.Like(0) < step)).Where(x.Inside(b));
  SetRows(c, "LogLikelihood", {AsColumn(b, log_sum - SumOfRows(b, path))});
}

// With a Label, it gives 1 where the best path has that tag, and else 0.
void CrfDecoding(OpContext& c) {
  Builder& b = c.b;
  const Chain chain(c);
  const Padded& x = chain.x;
  Expr path(b, b.AddNode(kViterbi, {chain.scores, x.lengths, chain.moves})->outputs[1]);
  if (c.Has("Label"))
    path = path.Then(kEqual, ReadTags(c, x)).Then(kAnd, x.Inside(b)).To(DType::kInt64);
  if (x.offsets == nullptr) return SetRows(c, "ViterbiPath", {path});
  const Binding rows = UnpadSequences(b, path, x.lengths, b.SizeOf(c.In("Emission"), 0));
  SetRows(c, "ViterbiPath", {AsColumn(b, rows.data), x.offsets});
}

// With "include_bos_eos_tag", the last row of Transition scores the first tag, and the row before
// it the last tag.
void ViterbiDecode(OpContext& c) {
  Builder& b = c.b;
  const Padded x = WithLengths(c, c.InExactly("Input", 3), "Length");
  Value* moves = c.InExactly("Transition", 2);
  Value* scores = x.data;
  if (c.Flag("include_bos_eos_tag", true)) {
    scores =
        WithEnds(b, x, SliceRows(b, moves, {-1}, {kToTheEnd}), SliceRows(b, moves, {-2}, {-1}));
  }
  const Values& best = b.AddNode(kViterbi, {scores, x.lengths, moves})->outputs;
  Value* longest = Reduce(b, Pad(b, x.lengths, {0, 1}, 0), Reduction::kMax, {0});
  SetRows(c, "Scores", {best[0]});
  SetRows(c, "Path", {b.Add(kSlice, {best[1]}, {}, {{0}, {kToTheEnd}, {0}, SizeFrom(longest, 0)})});
}

constexpr RuleEntry kRules[] = {
    {"crf_decoding", CrfDecoding},     {"ctc_align", CtcAlign},
    {"edit_distance", EditDistance},   {"linear_chain_crf", LinearChainCrf},
    {"viterbi_decode", ViterbiDecode}, {"warpctc", Ctc},
};

}  // namespace

Rules AlignmentRules() { return kRules; }

}  // namespace plc
