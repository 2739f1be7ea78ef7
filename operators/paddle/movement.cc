// Ops that reshape, reorder, join or cut tensors.
#include "operators/defs/movement.h"

#include <algorithm>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "operators/paddle/rules.h"

namespace plc {
namespace {

void ReshapeOp(OpContext& c) {
  Value* x = c.In("X");
  Sizes shape = c.SizeList("shape", c.Has("ShapeTensor") ? "" : "Shape", "ShapeTensor");
  for (int axis = 0; axis < std::min<int>(shape.size(), x->rank()); ++axis) {
    if (shape[axis] == Size{0}) shape[axis] = c.b.SizeOf(x, axis);
  }
  c.Set("Out", Reshape(c.b, x, shape));
}

void TransposeOp(OpContext& c) {
  Value* x = c.In("X");
  Ints order = c.IntList("axis");
  for (int64_t& axis : order) axis = NormalizeAxis(axis, x->rank());
  c.Set("Out", Transpose(c.b, x, order));
}

void Flatten(OpContext& c) {
  Value* x = c.In("X");
  if (x->rank() == 0) return c.Set("Out", Reshape(c.b, x, {{1}}));
  const int first = c.Axis("start_axis", x->rank(), 1);
  const int last = c.Axis("stop_axis", x->rank(), 1);
  Require(first <= last, "start_axis ", first, " is after stop_axis ", last);
  c.Set("Out", MergeAxes(c.b, x, first, last + 1));
}

Value* DropAxes(Builder& b, Value* x, const std::function<bool(int)>& drops) {
  Sizes shape;
  for (int axis = 0; axis < x->rank(); ++axis) {
    if (!drops(axis)) shape.push_back(b.SizeOf(x, axis));
  }
  return Reshape(b, x, shape);
}

bool Lists(const Ints& axes, int axis, int rank) {
  return std::ranges::any_of(axes,
                             [&](int64_t listed) { return NormalizeAxis(listed, rank) == axis; });
}

// A listed axis of unknown size is taken to be 1, as the rank cannot wait until the program runs.
void Squeeze(OpContext& c) {
  Value* x = c.In("X");
  const Ints axes = c.IntList("axes");
  c.Set("Out", DropAxes(c.b, x, [&](int axis) {
          const int64_t size = x->shape()[axis];
          return axes.empty() ? size == 1 : Lists(axes, axis, x->rank()) && MayEqual(size, 1);
        }));
}

Value* InsertAxes(Builder& b, Value* x, const Ints& axes) {
  Sizes shape = b.ShapeOf(x);
  for (int64_t axis : axes) {
    shape.insert(shape.begin() + NormalizeAxis(axis, static_cast<int>(shape.size()) + 1), Size{1});
  }
  return Reshape(b, x, shape);
}

void Unsqueeze(OpContext& c) {
  c.RefuseInputs({"AxesTensor", "AxesTensorList"});
  c.Set("Out", InsertAxes(c.b, c.In("X"), c.IntList("axes")));
}

void ConcatOp(OpContext& c) {
  c.RefuseInputs({"AxisTensor"});
  const Values parts = c.Ins("X");
  const int axis = c.Axis("axis", parts[0]->rank());
  if (axis != 0) c.KeepsRows();
  c.Set("Out", Concat(c.b, parts, axis));
}

void Stack(OpContext& c) {
  Values parts = c.Ins("X");
  const int axis = c.Axis("axis", parts[0]->rank() + 1);
  for (Value*& part : parts) part = InsertAxes(c.b, part, {axis});
  c.Set("Y", Concat(c.b, parts, axis));
}

void Split(OpContext& c) {
  c.RefuseInputs({"AxisTensor"});
  Value* x = c.In("X");
  Sizes pieces = c.SizeList("sections", "", "SectionsTensorList");
  const bool even = pieces.empty();
  if (even) pieces.resize(c.OutputNames("Out").size());
  Require(!pieces.empty(), "there must be at least one piece");
  const Attrs attrs = {{"axis", c.Axis("axis", x->rank())}, {"even", even}};
  c.SetAll("Out", c.b.AddNode(kSplit, {x}, attrs, pieces)->outputs);
}

void Slice(OpContext& c) {
  Value* x = c.In("Input");
  const Ints axes = c.IntList("axes");
  const Sizes starts = c.SizeList("starts", "StartsTensor", "StartsTensorList");
  const Sizes ends = c.SizeList("ends", "EndsTensor", "EndsTensorList");
  Require(starts.size() == axes.size() && ends.size() == axes.size(),
          "axes, starts and ends must have the same length");
  Sizes bounds;
  for (int axis = 0; axis < x->rank(); ++axis) bounds.insert(bounds.end(), {{0}, {kToTheEnd}});
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = NormalizeAxis(axes[i], x->rank());
    bounds[2 * axis] = starts[i];
    // Paddle writes an open end as the largest int32.
    if (ends[i] != Size{std::numeric_limits<int32_t>::max()}) bounds[2 * axis + 1] = ends[i];
  }
  Ints dropped = c.IntList("decrease_axis");
  for (int64_t& axis : dropped) {  // x[-1] arrives as x[-1:0].
    axis = NormalizeAxis(axis, x->rank());
    Size& end = bounds[2 * axis + 1];
    if (end == Size{0} && bounds[2 * axis] == Size{-1}) end = {kToTheEnd};
  }
  Value* part = c.b.Add(kSlice, {x}, {{"indexed", dropped}}, bounds);
  c.Set("Out", DropAxes(c.b, part, [&](int axis) { return Lists(dropped, axis, x->rank()); }));
}

void Expand(OpContext& c) {
  Value* x = c.In("X");
  Sizes shape = c.SizeList("shape", "Shape", "expand_shapes_tensor");
  const int extra = static_cast<int>(shape.size()) - x->rank();
  for (int axis = std::max(extra, 0); axis < std::ssize(shape); ++axis) {
    if (shape[axis] == Size{-1}) shape[axis] = c.b.SizeOf(x, axis - extra);
  }
  c.Set("Out", BroadcastTo(c.b, x, shape));
}

constexpr RuleEntry kRules[] = {
    {"reshape2", ReshapeOp},
    {"transpose2", TransposeOp},
    {"flatten_contiguous_range", Flatten},
    {"squeeze2", Squeeze},
    {"unsqueeze2", Unsqueeze},
    {"concat", ConcatOp},
    {"stack", Stack},
    {"split", Split},
    {"slice", Slice},
    {"expand_v2", Expand},
};

}  // namespace

Rules MovementRules() { return kRules; }

}  // namespace plc
