#include "operators/defs/softmax.h"

#include "framework/base/shape.h"
#include "framework/ir/autodiff.h"
#include "operators/defs/map.h"
#include "operators/defs/movement.h"
#include "operators/defs/reduce.h"

namespace plc {
namespace {

bool OverwritesAnyInput(const Node& /*node*/, int /*output*/, int /*input*/) { return true; }

Expr RowSums(Builder& b, Value* x) { return {b, Reduce(b, x, Reduction::kSum, {x->rank() - 1})}; }

void SoftmaxShape(ShapeContext& c) {
  c.ExpectFloats(0, static_cast<int>(c.inputs.size()));
  if (c.inputs.size() > 1)
    c.Expect(MayEqual(c.shape(0), c.shape(1)), 0, 1, "the shapes must match");
  c.Add(c.dtype(0), c.shape(0));
}

void SoftmaxGradient(GradientContext& c) {
  const Expr y(c.b, c.node.output());
  const Expr g(c.b, c.gradient());
  c.Set(0, c.node.attrs.Flag("log") ? (g - y.Then(MapOp::kExp) * RowSums(c.b, g)).value()
                                    : c.b.Add(kSoftmaxBack, {y, g}));
}

// softmax_back(y, g) is y * (g - sum(y * g)).
void SoftmaxBackGradient(GradientContext& c) {
  const Expr y(c.b, c.input(0));
  const Expr g(c.b, c.input(1));
  const Expr h(c.b, c.gradient());
  c.Set(0, h * (g - RowSums(c.b, y * g)) - g * RowSums(c.b, y * h));
  c.Set(1, c.b.Add(kSoftmaxBack, {y, h}));
}

// The shape with one element for each row of input 0, after checking the labels in input 1.
Shape OnePerRow(const ShapeContext& c) {
  c.ExpectFloats(0, 1);
  c.Expect(IsIndex(c.dtype(1)), 1, "labels must be int32 or int64");
  Shape rows = c.shape(0);
  rows[rows.rank() - 1] = 1;
  Shape labels = c.shape(1);
  if (labels.rank() < rows.rank()) labels.push_back(1);
  c.Expect(MayEqual(rows, labels), 0, 1, "there must be one label for each row");
  return rows;
}

void PickShape(ShapeContext& c) { c.Add(c.dtype(0), OnePerRow(c)); }

void PickGradient(GradientContext& c) {
  c.Set(0, c.b.Add(kUnpick, {c.gradient(), c.input(1)}, c.node.attrs, c.b.ShapeOf(c.input(0))));
}

void UnpickShape(ShapeContext& c) {
  Shape rows(c.sizes);
  rows[rows.rank() - 1] = 1;
  c.Expect(MayEqual(OnePerRow(c), rows) && MayEqual(c.shape(0), rows), 0, "the rows must match");
  c.Add(c.dtype(0), Shape(c.sizes));
}

void UnpickGradient(GradientContext& c) {
  c.Set(0, c.b.Add(kPick, {c.gradient(), c.input(1)}, c.node.attrs));
}

void SoftmaxLossShape(ShapeContext& c) {
  Shape shape = OnePerRow(c);
  c.Add(c.dtype(0), shape);
  shape[shape.rank() - 1] = 2;
  c.Add(c.dtype(0), shape);
}

void SoftmaxLossGradient(GradientContext& c) {
  c.Set(0, c.b.Add(kSoftmaxLossBack, {c.input(0), c.input(1), c.node.outputs[1], c.gradient()},
                   c.node.attrs));
}

void SoftmaxLossBackShape(ShapeContext& c) {
  c.Expect(MayEqual(OnePerRow(c), c.shape(3)), 0, 3, "there must be one gradient for each row");
  c.Add(c.dtype(0), c.shape(0));
}

// The op is g * (softmax(x) - one_hot(labels)) on the rows that count. The log sums depend on x
// alone, and their share is included in the gradient of x.
void SoftmaxLossBackGradient(GradientContext& c) {
  Value* labels = c.input(1);
  const Expr h(c.b, c.gradient());
  const Expr g(c.b, c.input(3));
  const Expr y(c.b, c.b.Add(kSoftmax, {c.input(0)}));
  const Expr wide_labels(c.b, Reshape(c.b, Cast(c.b, labels, DType::kInt64), c.b.ShapeOf(g)));
  const Expr counts = wide_labels.Then(MapOp::kNotEqual, 1.0 * c.node.attrs.Int("ignore"));
  c.Set(0, c.b.Add(kSoftmaxBack, {y, h * g.Where(counts)}));
  c.Set(3, RowSums(c.b, h * y).Where(counts) - c.b.Add(kPick, {h, labels}, c.node.attrs));
}

}  // namespace

const OpDef kSoftmax = {"softmax", SoftmaxShape, SoftmaxGradient, OverwritesAnyInput};
const OpDef kSoftmaxBack = {"softmax_back", SoftmaxShape, SoftmaxBackGradient, OverwritesAnyInput};
const OpDef kPick = {"pick", PickShape, PickGradient};
const OpDef kUnpick = {"unpick", UnpickShape, UnpickGradient};
const OpDef kSoftmaxLoss = {"softmax_loss", SoftmaxLossShape, SoftmaxLossGradient};
const OpDef kSoftmaxLossBack = {"softmax_loss_back", SoftmaxLossBackShape, SoftmaxLossBackGradient,
                                [](const Node&, int, int input) { return input == 0; }};

}  // namespace plc
