#include "operators/defs/movement.h"

#include <algorithm>
#include <numeric>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "framework/ir/autodiff.h"
#include "operators/defs/reduce.h"
#include "operators/defs/source.h"

namespace plc {
namespace {

void SameShape(ShapeContext& c) { c.outputs.push_back(*c.inputs[0]); }

void IdentityGradient(GradientContext& c) {
  if (!c.node.attrs.Flag("stop")) c.Set(0, c.gradient());
}

// Sets to 1 each symbol or zero that both shapes have, so that the rest can be compared. That is
// how an empty [0, 4, 5] reshapes to [0, -1].
void CancelCommonSizes(Shape& a, Shape& b) {
  for (int i = 0; i < a.rank(); ++i) {
    if (a[i] != 0 && (IsKnown(a[i]) || a[i] == kUnknown)) continue;
    const auto* twin = std::find(b.begin(), b.end(), a[i]);
    if (twin != b.end()) a[i] = b[static_cast<int>(twin - b.begin())] = 1;
  }
}

// `have` / `want` as a number, a symbol or kUnknown, if `want` is known and divides `have`.
int64_t MissingSize(const Shape& have, int64_t want) {
  if (!IsKnown(want) || want == 0) return kUnknown;
  if (IsKnown(ProductOf(have))) return ProductOf(have) % want == 0 ? ProductOf(have) / want : -1;
  Shape numbers;
  Shape symbols;
  for (int64_t size : have) (IsKnown(size) ? numbers : symbols).push_back(size);
  return ProductOf(numbers) == want ? ProductOf(symbols) : kUnknown;
}

void ReshapeShape(ShapeContext& c) {
  Shape shape(c.sizes);
  const int missing = static_cast<int>(std::find(shape.begin(), shape.end(), -1) - shape.begin());
  if (missing < shape.rank()) shape[missing] = 1;
  bool fits =
      std::none_of(shape.begin(), shape.end(), [](int64_t n) { return IsKnown(n) && n < 0; });
  if (fits && missing == shape.rank()) {
    fits = MayEqual(ProductOf(c.shape(0)), ProductOf(shape));
  } else if (fits) {
    Shape have = c.shape(0);
    Shape want = shape;
    CancelCommonSizes(have, want);
    shape[missing] = MissingSize(have, ProductOf(want));
    fits = shape[missing] != -1 && ProductOf(want) != 0;
  }
  if (!fits) {
    std::vector<std::string> asked;
    for (int64_t size : c.sizes) asked.push_back(IsKnown(size) ? StrCat(size) : "?");
    c.Expect(false, 0, StrCat("it cannot take the shape [", StrJoin(asked), "]"));
  }
  c.Add(c.dtype(0), shape);
}

void ReshapeGradient(GradientContext& c) {
  c.Set(0, Reshape(c.b, c.gradient(), c.b.ShapeOf(c.input(0))));
}

void BroadcastShape(ShapeContext& c) {
  const Shape shape = ShapeFromSizes(c.sizes);
  const int extra = shape.rank() - c.shape(0).rank();
  bool fits = extra >= 0;
  for (int i = 0; fits && i < c.shape(0).rank(); ++i) {
    fits = MayEqual(c.shape(0)[i], 1) || MayEqual(c.shape(0)[i], shape[extra + i]);
  }
  if (!fits) c.Expect(false, 0, StrCat("it cannot be broadcast to ", shape));
  c.Add(c.dtype(0), shape);
}

void BroadcastGradient(GradientContext& c) { c.Set(0, SumLike(c.b, c.gradient(), c.input(0))); }

void TransposeShape(ShapeContext& c) {
  const Ints& order = c.attrs.List("order");
  bool valid = std::ssize(order) == c.shape(0).rank();
  for (int axis = 0; valid && axis < c.shape(0).rank(); ++axis) {
    valid = std::find(order.begin(), order.end(), axis) != order.end();
  }
  if (!valid) c.Expect(false, 0, StrCat("[", StrJoin(order), "] is not an order of its axes"));
  Shape shape;
  for (int64_t axis : order) shape.push_back(c.shape(0)[axis]);
  c.Add(c.dtype(0), shape);
}

void TransposeGradient(GradientContext& c) {
  c.Set(0, Transpose(c.b, c.gradient(), InverseOrder(c.node.attrs.List("order"))));
}

void ConcatShape(ShapeContext& c) {
  const int axis = c.attrs.Int("axis");
  Shape shape = c.shape(0);
  for (int i = 1; i < std::ssize(c.inputs); ++i) {
    c.Expect(c.dtype(i) == c.dtype(0), 0, i, "the dtypes must match");
    c.Expect(c.shape(i).rank() == shape.rank(), 0, i, "the ranks must match");
    for (int d = 0; d < shape.rank(); ++d) {
      const int64_t size = c.shape(i)[d];
      if (d == axis) {
        shape[d] = IsKnown(shape[d]) && IsKnown(size) ? shape[d] + size : kUnknown;
      } else {
        c.Expect(MayEqual(shape[d], size), 0, i, "the sizes must match on the other axes");
        shape[d] = Unify(shape[d], size);
      }
    }
  }
  c.Add(c.dtype(0), shape);
}

void ConcatGradient(GradientContext& c) {
  const int axis = c.node.attrs.Int("axis");
  Sizes extents;
  for (Value* input : c.node.inputs) extents.push_back(c.b.SizeOf(input, axis));
  for (Value* piece : c.b.AddNode(kSplit, {c.gradient()}, {{"axis", axis}}, extents)->outputs) {
    c.Set(piece->index, piece);
  }
}

void SplitShape(ShapeContext& c) {
  const int axis = c.attrs.Int("axis");
  const bool even = c.attrs.Flag("even");
  const int64_t whole = c.shape(0)[axis];
  const int64_t missing =
      even ? std::ssize(c.sizes) : std::count(c.sizes.begin(), c.sizes.end(), -1);
  int64_t rest = IsKnown(whole) ? whole : kUnknown;
  for (int64_t size : even ? c.sizes.first(0) : c.sizes) {
    c.Expect(!IsKnown(size) || size >= -1, 0, "the size of a piece must not be negative");
    if (size != -1)
      rest = IsKnown(rest) && IsKnown(size) ? std::max<int64_t>(rest - size, -1) : kUnknown;
  }
  c.Expect(even || missing <= 1, 0, "only one piece may have the size -1");
  c.Expect(!IsKnown(rest) || (missing == 0 ? rest == 0 : rest >= 0 && rest % missing == 0), 0,
           "the pieces must add up to its size on that axis");
  for (int64_t size : c.sizes) {
    Shape shape = c.shape(0);
    shape[axis] = !even && size != -1 ? size : IsKnown(rest) ? rest / missing : kUnknown;
    c.Add(c.dtype(0), shape);
  }
}

void SplitGradient(GradientContext& c) {
  Values parts;
  for (Value* piece : c.node.outputs) {
    Value* gradient = c.gradient(piece->index);
    parts.push_back(gradient != nullptr ? gradient : FullLike(c.b, piece, 0));
  }
  c.Set(0, Concat(c.b, parts, c.node.attrs.Int("axis")));
}

Shape SlicedShape(Shape shape, std::span<const int64_t> bounds) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t start = bounds[2 * axis];
    const int64_t end = bounds[2 * axis + 1];
    if (start == 0 && end == kToTheEnd) continue;
    const bool known = IsKnown(start) && IsKnown(end) && IsKnown(shape[axis]);
    shape[axis] = known ? ClampSlice(start, end, shape[axis]).length : kUnknown;
  }
  return shape;
}

void SliceShape(ShapeContext& c) {
  const Shape shape = SlicedShape(c.shape(0), c.sizes);
  for (const int64_t axis : c.attrs.List("indexed")) {
    if (MayEqual(shape[axis], 1)) continue;
    c.Expect(false, 0, StrCat("the index ", c.sizes[2 * axis], " is out of range on axis ", axis));
  }
  c.Add(c.dtype(0), shape);
}

void SliceGradient(GradientContext& c) {
  Sizes sizes = c.node.sizes;
  for (const Size& size : c.b.ShapeOf(c.input(0))) sizes.push_back(size);
  c.Set(0, c.b.Add(kUnslice, {c.gradient()}, {}, sizes));
}

void UnsliceShape(ShapeContext& c) {
  const Shape whole(c.sizes.last(c.shape(0).rank()));
  c.Expect(MayEqual(SlicedShape(whole, c.sizes), c.shape(0)), 0, "that is not the slice's shape");
  c.Add(c.dtype(0), whole);
}

void UnsliceGradient(GradientContext& c) {
  const Sizes bounds(c.node.sizes.begin(), c.node.sizes.end() - c.input(0)->rank());
  c.Set(0, c.b.Add(kSlice, {c.gradient()}, {}, bounds));
}

}  // namespace

const OpDef kIdentity = {"identity", SameShape, IdentityGradient, nullptr, OpKind::kView};
const OpDef kCopy = {"copy", SameShape, IdentityGradient};
const OpDef kReshape = {"reshape", ReshapeShape, ReshapeGradient, nullptr, OpKind::kView};
const OpDef kBroadcast = {"broadcast", BroadcastShape, BroadcastGradient};
const OpDef kTranspose = {"transpose", TransposeShape, TransposeGradient};
const OpDef kConcat = {"concat", ConcatShape, ConcatGradient};
const OpDef kSplit = {"split", SplitShape, SplitGradient};
const OpDef kSlice = {"slice", SliceShape, SliceGradient};
const OpDef kUnslice = {"unslice", UnsliceShape, UnsliceGradient};

Shape ShapeFromSizes(std::span<const int64_t> sizes) {
  for (int64_t size : sizes) {
    Require(!IsKnown(size) || size >= 0, "a size of ", size, " is not valid here");
  }
  return Shape(sizes);
}

Interval ClampSlice(int64_t start, int64_t end, int64_t size) {
  const auto clamp = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size);
  };
  return {clamp(start), std::max<int64_t>(clamp(end) - clamp(start), 0)};
}

Value* Reshape(Builder& b, Value* x, const Sizes& shape) {
  return shape == b.ShapeOf(x) ? x : b.Add(kReshape, {x}, {}, shape);
}

Value* BroadcastTo(Builder& b, Value* x, const Sizes& shape) {
  return shape == b.ShapeOf(x) ? x : b.Add(kBroadcast, {x}, {}, shape);
}

Value* Transpose(Builder& b, Value* x, const Ints& order) {
  Ints same(x->rank());
  std::iota(same.begin(), same.end(), 0);
  return order == same ? x : b.Add(kTranspose, {x}, {{"order", order}});
}

Value* MoveAxis(Builder& b, Value* x, int from, int to) {
  Ints order(x->rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return Transpose(b, x, order);
}

Value* MergeAxes(Builder& b, Value* x, int first, int last) {
  Sizes shape = b.ShapeOf(x);
  const int64_t product = ProductOf(x->shape(), first, last);
  const Size merged = last - first == 1 ? shape[first] : Size{IsKnown(product) ? product : -1};
  shape.erase(shape.begin() + first, shape.begin() + last);
  shape.insert(shape.begin() + first, merged);
  return Reshape(b, x, shape);
}

Value* Flatten2d(Builder& b, Value* x, int axis) {
  return MergeAxes(b, MergeAxes(b, x, axis, x->rank()), 0, axis);
}

Value* Concat(Builder& b, const Values& parts, int axis) {
  return parts.size() == 1 ? parts[0] : b.Add(kConcat, parts, {{"axis", axis}});
}

Ints InverseOrder(const Ints& order) {
  Ints inverse(order.size());
  for (int i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

}  // namespace plc
