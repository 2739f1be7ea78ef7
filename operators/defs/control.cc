#include "operators/defs/control.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "framework/ir/autodiff.h"
#include "operators/defs/gather.h"
#include "operators/defs/lookup.h"
#include "operators/defs/map.h"
#include "operators/defs/movement.h"
#include "operators/defs/source.h"

namespace plc {
namespace {

Type Outside(const Value& inner) { return {inner.dtype(), WithoutSymbols(inner.shape())}; }

void ExpectCondition(const ShapeContext& c) {
  c.Expect(c.dtype(0) == DType::kBool && MayEqual(ProductOf(c.shape(0)), 1), 0,
           "a condition must be one bool");
}

void RefuseTable(const Value& value) {
  if (!value.type.is_table) return;
  Fail(ErrorCode::kUnsupported, "the sparse table ", Label(value),
       " cannot be trained inside cond or while_loop; look it up outside");
}

// The gradients of `sources`, given those of `outputs`. The region computes its forward values
// again.
Values PullBack(Graph& region, const Site& site, const Values& outputs, const Values& seeds,
                const Values& sources) {
  const GradientRequest request{
      .targets = outputs, .seeds = seeds, .sources = sources, .sum = SumGradients};
  Builder b(region, site);
  Values gradients = Differentiate(b, request);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (gradients[i] == nullptr) gradients[i] = FullLike(b, sources[i], 0);
  }
  return gradients;
}

void IfShape(ShapeContext& c) {
  ExpectCondition(c);
  const Values& yes = c.node.regions[0]->outputs();
  const Values& no = c.node.regions[1]->outputs();
  for (size_t i = 0; i < yes.size(); ++i) c.outputs.push_back(Join(*yes[i], *no[i]));
}

void IfGradient(GradientContext& c) {
  Values arguments(c.node.inputs.begin() + 1, c.node.inputs.end());
  std::vector<int> needed;
  for (int i = 1; i < std::ssize(c.node.inputs); ++i) {
    if (!c.Needs(i)) continue;
    RefuseTable(*c.input(i));
    needed.push_back(i);
  }
  std::vector<std::unique_ptr<Graph>> regions;
  for (const auto& forward : c.node.regions) {
    Graph& region = *regions.emplace_back(forward->Clone());
    Values outputs;
    Values seeds;
    for (const Value* output : c.node.outputs) {
      if (c.gradient(output->index) == nullptr) continue;
      outputs.push_back(region.outputs()[output->index]);
      seeds.push_back(region.AddInput(outputs.back()->type));
    }
    Values sources;
    for (int i : needed) sources.push_back(region.inputs()[i - 1]);
    region.outputs() = PullBack(region, c.node.site, outputs, seeds, sources);
    region.Tidy();
  }
  for (const Value* output : c.node.outputs) {
    if (Value* gradient = c.gradient(output->index)) arguments.push_back(gradient);
  }
  const Node* back = If(c.b, c.input(0), arguments, std::move(regions[0]), std::move(regions[1]));
  for (Value* gradient : back->outputs) c.Set(needed[gradient->index], gradient);
}

void WhileShape(ShapeContext& c) {
  ExpectCondition(c);
  const Graph& body = *c.node.regions[0];
  for (size_t i = 0; i < body.outputs().size(); ++i)
    c.outputs.push_back(Outside(*body.inputs()[i]));
  c.Add(DType::kUInt8, {kUnknown});
}

// The one axis on which `node` picks parts of its first input, at places that are computed.
std::optional<int> PickedAxis(const Node& node) {
  if (node.Is(kGather) && !node.attrs.Flag("along")) return Indexing::From(node.attrs).axis;
  if (!node.Is(kSlice)) return std::nullopt;
  std::optional<int> picked;
  for (int axis = 0; axis < node.output()->rank(); ++axis) {
    const Size& start = node.sizes[2 * axis];
    const Size& end = node.sizes[2 * axis + 1];
    if (start == Size{0} && end == Size{kToTheEnd}) continue;
    if (picked || start.source == nullptr || end.source == nullptr) return std::nullopt;
    picked = axis;
  }
  return picked;
}

// The nodes that read `capture`, if each only picks parts of it; otherwise none.
std::vector<Node*> PicksOf(const Users& users, const Value* capture) {
  std::vector<Node*> picks;
  for (Node* node : users.Of(capture)) {
    if (node == nullptr) return {};
    if (!picks.empty() && picks.back() == node) continue;
    if (std::ranges::count(node->Reads(), capture) == 0) continue;
    if (!PickedAxis(*node)) return {};
    picks.push_back(node);
  }
  return picks;
}

// `count` rows of `x`, after `skipped` others from its start, or from its end.
Value* RowsOf(Builder& b, Value* x, Size skipped, Size count, bool from_end) {
  const auto number = [&](Size size) { return Expr(b, SizeValue(b, size)); };
  const Expr start =
      from_end ? number(b.SizeOf(x, 0)) - number(skipped) - number(count) : number(skipped);
  Sizes bounds = {SizeFrom(start, 0), SizeFrom(start + number(count), 0)};
  for (int axis = 1; axis < x->rank(); ++axis) bounds.insert(bounds.end(), {{0}, {kToTheEnd}});
  return b.Add(kSlice, {x}, {}, bounds);
}

// The backward loop of a `while`. Its state is the gradient of each carried float, and the running
// total of the gradient of each capture that needs one.
//
// No iteration handles the whole of a value that has a part for each iteration. The gradient of a
// value that the loop appends to is read in slices. The gradients of the parts that the loop picks
// from a capture are collected with their positions, and added up at the end.
class BackwardLoop {
 public:
  explicit BackwardLoop(GradientContext& c)
      : c_(c),
        body_(c.node.regions[0]->Clone()),
        b_(*body_, c.node.site),
        carried_(static_cast<int>(body_->outputs().size())),
        captures_(c.node.inputs.begin() + carried_, c.node.inputs.end()) {}

  void Build() {
    const Users users(*body_);
    for (int i = 0; i < std::ssize(c_.node.inputs); ++i) {
      if (i < carried_ ? !IsFloat(c_.input(i)->dtype()) : !c_.Needs(i)) continue;
      RefuseTable(*c_.input(i));
      if (i >= carried_) {
        PlanCapture(i, PicksOf(users, body_->inputs()[i]));
      } else if (AppendsOf(c_.node, i) == Appends::kNever) {
        wholes_.push_back(i);
      } else if (c_.gradient(i) != nullptr) {
        SeedPiece(i);
      }
    }
    if (wholes_.empty() && picks_.empty()) return;
    AddSteps();
    Finish();
  }

 private:
  struct Pick {
    int input;
    Node* node;
    int axis;
    Value* positions;  // In the body: a vector.
  };

  Value* Capture(Value* outer) {
    captures_.push_back(outer);
    return body_->AddInput(outer->type);
  }

  void SeedPiece(int i) {
    const bool in_front = AppendsOf(c_.node, i) == Appends::kInFront;
    Value* piece = body_->outputs()[i];
    Value* rows = RowsOf(b_, Capture(c_.gradient(i)), b_.SizeOf(body_->inputs()[i], 0),
                         b_.SizeOf(piece, 0), in_front);
    targets_.push_back(piece);
    seeds_.push_back(Reshape(b_, rows, b_.ShapeOf(piece)));
    Value* first = RowsOf(c_.b, c_.gradient(i), {0}, c_.b.SizeOf(c_.input(i), 0), in_front);
    c_.Set(i, Reshape(c_.b, first, c_.b.ShapeOf(c_.input(i))));
  }

  void PlanCapture(int i, const std::vector<Node*>& nodes) {
    if (nodes.empty()) wholes_.push_back(i);
    for (Node* node : nodes) {
      const int axis = PickedAxis(*node).value_or(0);
      Value* positions = nullptr;
      if (node->Is(kGather)) {
        Value* index = Cast(b_, node->inputs[1], DType::kInt64);
        positions = MergeAxes(b_, index, 0, index->rank());
      } else {
        Value* all = Capture(Positions(c_.b, c_.b.SizeOf(c_.input(i), axis)));
        positions = b_.Add(kSlice, {all}, {}, {node->sizes[2 * axis], node->sizes[2 * axis + 1]});
      }
      picks_.push_back({i, node, axis, positions});
    }
  }

  // Adds a part of the state, whose type is that of the body's input `like`, or else its own.
  Value* AddState(Value* start, const Type& type, Appends appends, const Value* like = nullptr) {
    Value* input = body_->AddInput(type);
    starts_.push_back(start);
    appends_.push_back(Code(appends));
    types_.push_back((like != nullptr ? like : input)->index);
    return input;
  }

  void AddSteps() {
    Values sources;
    Values states;
    for (const int i : wholes_) {
      const bool is_carried = i < carried_;
      Value* start = is_carried ? c_.gradient(i) : nullptr;
      if (start == nullptr)
        start = FullLike(c_.b, is_carried ? c_.node.outputs[i] : c_.input(i), 0);
      sources.push_back(body_->inputs()[i]);
      Value* end = is_carried ? body_->outputs()[i] : sources.back();
      states.push_back(AddState(start, end->type, Appends::kNever, sources.back()));
      if (!is_carried) continue;
      targets_.push_back(end);
      seeds_.push_back(states.back());
    }
    for (const Pick& pick : picks_) sources.push_back(pick.node->output());
    const Values gradients = PullBack(*body_, c_.node.site, targets_, seeds_, sources);
    Values next;
    for (size_t k = 0; k < wholes_.size(); ++k)
      next.push_back(wholes_[k] < carried_ ? gradients[k] : Expr(b_, states[k]) + gradients[k]);
    for (size_t k = 0; k < picks_.size(); ++k)
      Collect(picks_[k], gradients[wholes_.size() + k], next);
    body_->outputs() = next;
    body_->Tidy();
  }

  // Adds two parts to the state: rows of `gradient`, and their positions.
  void Collect(const Pick& pick, Value* gradient, Values& next) {
    Value* whole = c_.input(pick.input);
    const int last = pick.axis + 1 + gradient->rank() - whole->rank();
    next.push_back(MoveAxis(b_, MergeAxes(b_, gradient, pick.axis, last), pick.axis, 0));
    next.push_back(pick.positions);
    Sizes shape = c_.b.ShapeOf(whole);
    shape.erase(shape.begin() + pick.axis);
    shape.insert(shape.begin(), {0});
    for (Value* none : {BroadcastTo(c_.b, Scalar(c_.b, 0, whole->dtype()), shape),
                        BroadcastTo(c_.b, IntScalar(c_.b, 0), {{0}})}) {
      Type type = none->type;
      type.shape[0] = kUnknown;
      AddState(none, type, Appends::kAtEnd);
    }
  }

  void Finish() {
    c_.node.attrs.Set("record", 1);
    Node replay{&kReplay, {c_.node.outputs.back()}};
    replay.inputs.insert(replay.inputs.end(), starts_.begin(), starts_.end());
    replay.inputs.insert(replay.inputs.end(), captures_.begin(), captures_.end());
    replay.attrs = {{"carried", carried_}, {"sources", types_}, {"appends", appends_}};
    replay.regions.push_back(std::move(body_));
    auto result = c_.b.Add(std::move(replay))->outputs.begin();
    for (const int i : wholes_) c_.Set(i, *result++);
    for (const Pick& pick : picks_) {
      Value* whole = c_.input(pick.input);
      Value* sums = AddAt(c_.b, result[0], result[1], 0, c_.b.SizeOf(whole, pick.axis));
      result += 2;
      sums = Reshape(c_.b, MoveAxis(c_.b, sums, 0, pick.axis), c_.b.ShapeOf(whole));
      Value* earlier = c_.results()[pick.input];
      c_.Set(pick.input, earlier == nullptr ? sums : Expr(c_.b, earlier) + sums);
    }
  }

  GradientContext& c_;
  std::unique_ptr<Graph> body_;
  Builder b_;
  int carried_;
  Values captures_;
  std::vector<int> wholes_;  // The inputs whose whole gradient is in the state.
  std::vector<Pick> picks_;
  Values targets_;
  Values seeds_;
  // For each part of the state.
  Values starts_;
  Ints appends_;
  Ints types_;
};

void WhileGradient(GradientContext& c) { BackwardLoop(c).Build(); }

void ReplayShape(ShapeContext& c) {
  for (int64_t source : c.attrs.List("sources")) {
    c.outputs.push_back(Outside(*c.node.regions[0]->inputs()[source]));
  }
}

void GradientsShape(ShapeContext& c) {
  const int targets = c.attrs.Int("targets");
  for (int i = 0; i < targets; ++i) {
    c.Expect(IsFloat(c.dtype(i)), i, "it must be of a float type");
    c.Expect(c.dtype(i) == c.dtype(targets + i) && MayEqual(c.shape(i), c.shape(targets + i)), i,
             targets + i, "a gradient must have its variable's dtype and shape");
  }
  for (size_t i = 0; i < c.attrs.List("shared").size(); ++i) {
    c.Add(c.dtype(2 * targets + i), c.shape(2 * targets + i));
  }
}

}  // namespace

const OpDef kIf = {"if", IfShape, IfGradient, nullptr, OpKind::kLate};
const OpDef kWhile = {"while", WhileShape, WhileGradient, nullptr, OpKind::kLate};
const OpDef kReplay = {.name = "replay", .shape = ReplayShape, .kind = OpKind::kLate};
const OpDef kGradients = {"gradients", GradientsShape};

Appends AppendsOf(const Node& loop, size_t index) {
  const Ints& list = loop.attrs.List("appends");
  return index < list.size() ? static_cast<Appends>(list[index]) : Appends::kNever;
}

Node* If(Builder& b, Value* condition, const Values& arguments, std::unique_ptr<Graph> yes,
         std::unique_ptr<Graph> no) {
  Node node{&kIf, {condition}};
  node.inputs.insert(node.inputs.end(), arguments.begin(), arguments.end());
  node.regions.push_back(std::move(yes));
  node.regions.push_back(std::move(no));
  return b.Add(std::move(node));
}

std::unique_ptr<Graph> RegionOver(const Values& arguments) {
  auto region = std::make_unique<Graph>();
  for (const Value* argument : arguments) region->AddInput(argument->type, argument->name);
  return region;
}

Type Join(const Value& a, const Value& b) {
  if (a.type.is_table || b.type.is_table) RefuseTable(a.type.is_table ? a : b);
  if (a.dtype() != b.dtype() || a.rank() != b.rank()) {
    Fail(ErrorCode::kInvalidArgument, Label(a), " is ", a.dtype(), ' ', a.shape(),
         " on one path but ", Label(b), " is ", b.dtype(), ' ', b.shape(),
         " on the other; the dtypes and ranks must match");
  }
  Type type = Outside(a);
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] != b.shape()[axis]) type.shape[axis] = kUnknown;
  }
  return type;
}

}  // namespace plc
