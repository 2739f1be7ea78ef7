#include "operators/defs/sequence.h"

#include "framework/ir/autodiff.h"

namespace plc {
namespace {

int64_t SequenceCount(const ShapeContext& c) {
  c.ExpectFloats(0, 1);
  c.Expect(c.shape(0).rank() > 0, 0, "a scalar has no sequences");
  const int64_t offsets = c.shape(1)[0];
  c.Expect(offsets != 0, 1, "a LoD cannot be empty");
  return IsKnown(offsets) ? offsets - 1 : kUnknown;
}

void PoolShape(ShapeContext& c) {
  const int64_t sequences = SequenceCount(c);
  c.Add(c.dtype(0), c.shape(0));
  c.outputs[0].shape[0] = sequences;
}

void PoolGradient(GradientContext& c) {
  const auto kind = c.node.attrs.Enum<PoolKind>("kind");
  Values inputs = {c.gradient(), c.input(1)};
  if (kind == PoolKind::kMax || kind == PoolKind::kMin) inputs.push_back(c.input(0));
  c.Set(0, c.b.Add(kSequenceUnpool, inputs, {{"kind", Code(kind)}}, {c.b.SizeOf(c.input(0), 0)}));
}

void UnpoolShape(ShapeContext& c) {
  c.Expect(MayEqual(SequenceCount(c), c.shape(0)[0]), 0, 1,
           "there must be one row for each sequence");
  c.Add(c.dtype(0), c.shape(0));
  c.outputs[0].shape[0] = c.sizes[0];
  if (c.inputs.size() > 2) {
    c.Expect(MayEqual(c.shape(2), c.outputs[0].shape), 0, 2, "the rows must match");
  }
}

}  // namespace

const OpDef kSequencePool = {"sequence_pool", PoolShape, PoolGradient};
const OpDef kSequenceUnpool = {"sequence_unpool", UnpoolShape};

}  // namespace plc
