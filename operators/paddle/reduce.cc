// Reductions, over axes and over a stream of batches.
#include "operators/defs/reduce.h"

#include <algorithm>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "operators/defs/collective.h"
#include "operators/defs/metric.h"
#include "operators/defs/movement.h"
#include "operators/paddle/rules.h"

namespace plc {
namespace {

// Lowers an op with the attributes "dim", "reduce_all" and "keep_dim". No "dim" means every axis.
void ReduceWith(OpContext& c, Value* x, const std::function<Value*(const Ints&)>& reduce) {
  Ints listed = c.Flag("reduce_all") || x->rank() == 0 ? Ints{} : c.IntList("dim");
  for (int64_t& axis : listed) axis = NormalizeAxis(axis, x->rank());
  Ints axes;
  Sizes kept;
  for (int axis = 0; axis < x->rank(); ++axis) {
    if (listed.empty() || std::count(listed.begin(), listed.end(), axis) > 0) {
      axes.push_back(axis);
    } else {
      kept.push_back(c.b.SizeOf(x, axis));
    }
  }
  c.Set("Out", c.Flag("keep_dim") ? reduce(axes) : Reshape(c.b, reduce(axes), kept));
}

template <Reduction kind>
void ReduceOp(OpContext& c) {
  Value* x = c.In("X");
  const bool widens = kind == Reduction::kSum && !IsFloat(x->dtype());
  x = Cast(c.b, x, c.DTypeAttr("out_dtype", widens ? DType::kInt64 : x->dtype()));
  ReduceWith(c, x, [&](const Ints& axes) { return Reduce(c.b, x, kind, axes); });
}

void MeanOp(OpContext& c) {
  Value* x = c.In("X");
  ReduceWith(c, x, [&](const Ints& axes) { return Mean(c.b, x, axes); });
}

void ArgMax(OpContext& c) {
  Value* x = c.In("X");
  Sizes kept = c.b.ShapeOf(x);
  if (c.Flag("flatten") || x->rank() == 0) {
    kept.assign(kept.size(), {1});
    x = MergeAxes(c.b, x, 0, x->rank());
  } else {
    const int axis = c.Axis("axis", x->rank());
    kept[axis] = {1};
    x = MoveAxis(c.b, x, axis, x->rank() - 1);
  }
  Value* index = Cast(c.b, c.b.Add(kArgMax, {x}), c.DTypeAttr("dtype", DType::kInt64));
  c.Set("Out", c.Flag("keepdims") ? Reshape(c.b, index, kept) : index);
}

void Auc(OpContext& c) {
  c.RefuseInputs({"InsTagWeight"});
  c.Refuse(c.Text("curve", "ROC") != "ROC", "a curve other than ROC");
  constexpr int64_t kLimit = 1 << 24;
  const int64_t thresholds = c.Int("num_thresholds", 4095);
  const int64_t steps = c.Int("slide_steps", 1);
  Require(thresholds > 0 && thresholds < kLimit && steps >= 0 && steps < kLimit,
          "num_thresholds must be positive, slide_steps must not be negative, and both must be ",
          "below ", kLimit);
  const int64_t buckets = thresholds + 1;
  const Node& batch =
      *c.b.AddNode(kHistogram, {c.In("Predict"), c.In("Label")}, {{"buckets", buckets}});
  Values states;
  for (const std::string slot : {"StatPos", "StatNeg"}) {
    const Expr old = c.In(slot);
    Value* counts = c.b.Add(kCombine, {batch.outputs[states.size()]});
    states.push_back(steps == 0 ? (old + Reshape(c.b, counts, c.b.ShapeOf(old))).value()
                                : c.b.Add(kSlideWindow, {old, counts}, {{"steps", steps}}));
    c.Set(slot + "Out", states.back());
  }
  c.Set("AUC",
        c.b.Add(kAreaUnderCurve, states, {{"buckets", buckets}, {"offset", steps * buckets}}));
}

constexpr RuleEntry kRules[] = {
    {"reduce_sum", ReduceOp<Reduction::kSum>},
    {"reduce_max", ReduceOp<Reduction::kMax>},
    {"reduce_min", ReduceOp<Reduction::kMin>},
    {"reduce_mean", MeanOp},
    {"mean", MeanOp},
    {"arg_max", ArgMax},
    {"auc", Auc},
};

}  // namespace

Rules ReduceRules() { return kRules; }

}  // namespace plc
