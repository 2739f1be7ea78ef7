#include "operators/defs/alignment.h"

#include "framework/base/error.h"
#include "framework/ir/autodiff.h"
#include "operators/defs/map.h"
#include "operators/defs/movement.h"
#include "operators/defs/reduce.h"

namespace plc {
namespace {

// Input `index` is a batch of that rank, and the next one has its lengths.
void ExpectBatch(const ShapeContext& c, int index, int rank) {
  c.Expect(c.shape(index).rank() == rank, index, StrCat("it must have ", rank, " axes"));
  c.Expect(MayEqual(c.shape(0)[0], c.shape(index)[0]), 0, index,
           "they must have equally many sequences");
  c.Expect(c.dtype(index + 1) == DType::kInt64 && MayEqual(c.shape(index + 1), {c.shape(index)[0]}),
           index, index + 1, "there must be a length for each sequence");
  if (rank == 2) return c.Expect(c.dtype(index) == DType::kInt64, index, "it must be int64");
  c.ExpectFloats(index, index + 1);
  c.Expect(c.shape(index)[2] != 0, index, "there must be a class");
}

int64_t Linear(int64_t size, int64_t factor, int64_t addend) {
  return IsKnown(size) && IsKnown(addend) ? size * factor + addend : kUnknown;
}

void CtcShape(ShapeContext& c) {
  ExpectBatch(c, 0, 3);
  ExpectBatch(c, 2, 2);
  const Shape& x = c.shape(0);
  const int64_t blank = c.attrs.Int("blank");
  c.Expect(blank >= 0 && (!IsKnown(x[2]) || blank < x[2]), 0,
           StrCat("the blank, ", blank, ", must be one of its classes"));
  c.Add(c.dtype(0), {x[0]});
  c.Add(c.dtype(0), x);
  c.Add(DType::kFloat64, {x[0], Linear(x[1], 1, 1), Linear(c.shape(2)[1], 2, 1)});
}

const Shape& ExpectChain(const ShapeContext& c) {
  ExpectBatch(c, 0, 3);
  const Shape& x = c.shape(0);
  c.Expect(c.dtype(2) == c.dtype(0) && MayEqual(c.shape(2), {x[2], x[2]}), 0, 2,
           "there must be a transition between any two tags, of the same dtype");
  return x;
}

void CrfShape(ShapeContext& c) {
  const Shape& x = ExpectChain(c);
  c.Add(c.dtype(0), {x[0]});
  c.Add(c.dtype(0), x);
  c.Add(c.dtype(0), {x[0], x[2], x[2]});
  c.Add(DType::kFloat64, {x[0], Linear(x[1], 2, Linear(x[2], 1, 2)), x[2]});
}

void ViterbiShape(ShapeContext& c) {
  const Shape& x = ExpectChain(c);
  c.Add(c.dtype(0), {x[0]});
  c.Add(DType::kInt64, {x[0], x[1]});
  c.Add(c.dtype(0), x);
}

void EditDistanceShape(ShapeContext& c) {
  ExpectBatch(c, 0, 2);
  ExpectBatch(c, 2, 2);
  c.Add(DType::kInt64, {c.shape(0)[0]});
  c.Add(DType::kInt64, {c.shape(0)[0], Linear(c.shape(2)[1], 1, 1)});
}

// The kernel's gradient for each sequence, times that of the sequence's result.
Value* Weighted(GradientContext& c, int output) {
  for (int i = 1; i < std::ssize(c.node.outputs); ++i) {
    if (c.gradient(i) != nullptr)
      Fail(ErrorCode::kUnsupported, "the gradient of this loss cannot be differentiated again");
  }
  Value* weights = Reshape(c.b, c.gradient(), {c.b.SizeOf(c.input(0), 0), {1}, {1}});
  return Expr(c.b, c.node.outputs[output]) * weights;
}

void CtcGradient(GradientContext& c) { c.Set(0, Weighted(c, 1)); }

void CrfGradient(GradientContext& c) {
  c.Set(0, Weighted(c, 1));
  c.Set(2,
        Reshape(c.b, Reduce(c.b, Weighted(c, 2), Reduction::kSum, {0}), c.b.ShapeOf(c.input(2))));
}

void NoGradient(GradientContext& /*c*/) {}

}  // namespace

const OpDef kCtc = {"ctc", CtcShape, CtcGradient};
const OpDef kCrf = {"crf", CrfShape, CrfGradient};
const OpDef kViterbi = {"viterbi", ViterbiShape, NoGradient};
const OpDef kEditDistance = {"edit_distance", EditDistanceShape};

}  // namespace plc
