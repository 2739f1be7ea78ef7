// Branches and loops. A sub-block reads and writes the variables around it by name; its region
// gets the first as inputs and returns the second.
#include "operators/defs/control.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "framework/program/blocks.h"
#include "operators/defs/gather.h"
#include "operators/defs/movement.h"
#include "operators/defs/source.h"
#include "operators/paddle/rules.h"

namespace plc {
namespace {

// The variables that `inner` wrote and that outlive it.
std::vector<std::string> Escaping(const Frame& inner) {
  std::vector<std::string> names;
  for (const std::string& name : inner.written()) {
    const bool is_local = inner.lowering().program.OwnerOf(inner.block(), name) == inner.block();
    if (is_local && inner.Declaration(name).persistable) {
      Fail(ErrorCode::kUnsupported, "the persistable '", name, "' must be in the global block");
    }
    if (!is_local) names.push_back(name);
  }
  return names;
}

// What a variable holds if the sub-block does not run: its old value, or else zeros like `inside`.
Binding Otherwise(OpContext& c, const std::string& name, const Binding& inside) {
  if (c.frame.Has(name)) return c.frame.Read(name);
  Sizes shape;
  for (int64_t size : inside.data->shape()) shape.push_back({IsKnown(size) ? size : 0});
  return {BroadcastTo(c.b, Scalar(c.b, 0, inside.data->dtype()), shape),
          inside.offsets == nullptr ? nullptr : BroadcastTo(c.b, IntScalar(c.b, 0), {{1}})};
}

// Lines up the values of two bindings of one variable. LoD is kept only if both have it.
void Pair(const Binding& a, const Binding& b, Values& as, Values& bs, std::vector<bool>& has_lod) {
  as.push_back(a.data);
  bs.push_back(b.data);
  has_lod.push_back(a.offsets != nullptr && b.offsets != nullptr);
  if (!has_lod.back()) return;
  as.push_back(a.offsets);
  bs.push_back(b.offsets);
}

// The reverse of Pair, for a node's outputs.
std::vector<Binding> Unpair(const Node& node, const std::vector<bool>& has_lod) {
  std::vector<Binding> bindings;
  auto output = node.outputs.begin();
  for (const bool with_offsets : has_lod) {
    bindings.push_back({*output++});
    if (with_offsets) bindings.back().offsets = *output++;
  }
  return bindings;
}

void WriteBack(OpContext& c, const Node& node, const std::vector<std::string>& names,
               const std::vector<bool>& has_lod) {
  const std::vector<Binding> results = Unpair(node, has_lod);
  for (size_t i = 0; i < names.size(); ++i) c.frame.Write(c.b, names[i], results[i]);
}

// A region over `arguments` that returns `count` of them, from `first` on.
std::unique_ptr<Graph> Returning(const Values& arguments, size_t first, size_t count) {
  std::unique_ptr<Graph> region = RegionOver(arguments);
  const auto begin = region->inputs().begin() + first;
  region->outputs().assign(begin, begin + count);
  return region;
}

void ConditionalBlock(OpContext& c) {
  Value* condition = c.In("Cond");
  if (!c.Flag("is_scalar_condition")) {  // Fluid's IfElse: the block runs if there are any rows.
    condition = Cast(c.b, CountOf(c.b, c.b.ShapeOf(condition), DType::kInt64), DType::kBool);
  }
  auto yes = std::make_unique<Graph>();
  Frame inner(c.frame, c.Block("sub_block"), *yes);
  inner.LowerOps();

  const std::vector<std::string> names = Escaping(inner);
  Values fallbacks;
  std::vector<bool> has_lod;
  for (const std::string& name : names) {
    const Binding inside = inner.Read(name);
    Pair(inside, Otherwise(c, name, inside), yes->outputs(), fallbacks, has_lod);
  }
  Values arguments = inner.captures();
  for (Value* fallback : fallbacks) {
    arguments.push_back(fallback);
    yes->AddInput(fallback->type);
  }
  yes->Tidy();
  auto no = Returning(arguments, inner.captures().size(), fallbacks.size());
  WriteBack(c, *If(c.b, condition, arguments, std::move(yes), std::move(no)), names, has_lod);
}

void SelectInput(OpContext& c) {
  const std::vector<std::string>& choices = c.InputNames("X");
  c.Refuse(choices.size() != 2, "choosing among more than two inputs");
  Require(c.OutputNames("Out").size() == 1, "the output Out must be one variable");
  Values arguments;
  Values others;
  std::vector<bool> has_lod;
  Pair(c.frame.Read(choices[1]), c.frame.Read(choices[0]), arguments, others, has_lod);
  const size_t count = others.size();
  arguments.insert(arguments.end(), others.begin(), others.end());
  const Node& node = *If(c.b, c.In("Mask").To(DType::kBool), arguments,
                         Returning(arguments, 0, count), Returning(arguments, count, count));
  WriteBack(c, node, c.OutputNames("Out"), has_lod);
}

// A variable that a loop carries from one iteration to the next.
struct Carried {
  Carried(std::string name, const Binding& start)
      : name(std::move(name)), start(start), type(Join(*start.data, *start.data)) {}

  std::string name;
  Binding start;
  Type type;  // Covers every iteration.
};

// Widens `carried` to cover what the body left in the variables. False if it already did.
bool Widen(OpContext& c, Frame& body, const Values& at_entry, std::vector<Carried>& carried) {
  bool changed = false;
  NameSet known;
  for (size_t i = 0; i < carried.size(); ++i) {
    known.insert(carried[i].name);
    const Binding end = body.Read(carried[i].name);
    const Type type = Join(*at_entry[i], *end.data);
    const bool loses_lod = carried[i].start.offsets != nullptr && end.offsets == nullptr;
    changed |= type != carried[i].type || loses_lod;
    carried[i].type = type;
    if (loses_lod) carried[i].start.offsets = nullptr;
  }
  for (const std::string& name : Escaping(body)) {
    if (known.contains(name)) continue;
    Carried& added = carried.emplace_back(name, Otherwise(c, name, body.Read(name)));
    added.type = Join(*added.start.data, *body.Read(name).data);
    changed = true;
  }
  return changed;
}

// Adds a loop over the sub-block, and returns the last value of each of `carried`, which starts
// with the condition and gains the variables that the block writes. The body is lowered again until
// that set and its types stop changing.
std::vector<Binding> Loop(OpContext& c, std::vector<Carried>& carried,
                          const std::function<void(Frame&)>& lower) {
  for (;;) {
    Node loop{&kWhile};
    Graph& region = *loop.regions.emplace_back(std::make_unique<Graph>());
    Frame body(c.frame, c.Block("sub_block"), region);
    Values at_entry;
    for (const auto& [name, start, type] : carried) {
      at_entry.push_back(region.AddInput(type, name));
      body.Bind(name, {at_entry.back(),
                       start.offsets == nullptr ? nullptr : region.AddInput(kOffsetsType)});
    }
    lower(body);
    if (Widen(c, body, at_entry, carried)) continue;

    std::vector<bool> has_lod;
    for (const Carried& variable : carried) {
      Pair(variable.start, body.Read(variable.name), loop.inputs, region.outputs(), has_lod);
    }
    loop.inputs.insert(loop.inputs.end(), body.captures().begin(), body.captures().end());
    region.Tidy();
    return Unpair(*c.b.Add(std::move(loop)), has_lod);
  }
}

void While(OpContext& c) {
  const std::string& condition = c.InputName("Condition");
  std::vector<Carried> carried = {{condition, c.frame.Read(condition)}};
  NameSet known = {condition};
  for (const std::string& name : c.OutputNames("Out")) {
    if (!known.insert(name).second || !c.frame.Has(name)) continue;
    carried.emplace_back(name, c.frame.Read(name));
  }
  const std::vector<Binding> results = Loop(c, carried, [&](Frame& body) {
    body.LowerOps();
    Require(std::ranges::count(body.written(), condition) > 0,
            "the loop never changes its condition '", condition, "'");
  });
  for (size_t i = 0; i < carried.size(); ++i) c.frame.Write(c.b, carried[i].name, results[i]);
}

// Fluid's StaticRNN runs its block for each row of the inputs. Inside, the name of an input or of
// an output means that row. Each of "ex_states" is what one of "states" was in the step before.
class Recurrent {
 public:
  explicit Recurrent(OpContext& c)
      : c_(c),
        inputs_(c.InputNames("inputs")),
        outputs_(c.OutputNames("outputs")),
        before_(Names("ex_states")),
        after_(Names("states")),
        reverse_(c.Flag("reverse")) {
    Require(!inputs_.empty(), "there must be at least one step input");
    Require(
        before_.size() == after_.size() && after_.size() == c.InputNames("initial_states").size(),
        "there must be one initial value and one update for each memory");
    for (const std::string& name : c.InputNames("initial_states")) {
      state_.push_back(c.frame.Read(name));
    }
  }

  void Lower() {
    for (const std::string& name : inputs_) {
      Value* x = wholes_.emplace_back(c_.frame.Read(name).data);
      Require(x->rank() > 0, Label(*x), " is a scalar, so it has no steps");
      Require(MayEqual(x->shape()[0], wholes_[0]->shape()[0]), Label(*x), " and ",
              Label(*wholes_[0]), " must have the same number of steps");
    }
    const int64_t steps = wholes_[0]->shape()[0];
    const bool unrolls = IsKnown(steps) && steps > 0 && steps <= kLongestUnrolled;
    const Values results = unrolls ? Unrolled(steps) : Looped();
    for (size_t i = 0; i < results.size(); ++i) c_.frame.Write(c_.b, outputs_[i], {results[i]});
  }

 private:
  static constexpr int64_t kLongestUnrolled = 128;

  std::vector<std::string> Names(std::string_view attribute) const {
    const auto found = c_.op.attrs.find(attribute);
    if (found == c_.op.attrs.end()) return {};
    const auto* names = std::get_if<std::vector<std::string>>(&found->second);
    return names != nullptr ? *names : std::vector<std::string>{};
  }

  // Lowers the block for `rows` of the inputs, and advances `state`. Returns the outputs' rows.
  Values Step(Frame& body, const Values& rows, std::vector<Binding>& state) const {
    for (size_t i = 0; i < rows.size(); ++i) body.Bind(inputs_[i], {rows[i]});
    for (size_t i = 0; i < state.size(); ++i) body.Bind(before_[i], state[i]);
    body.LowerOps();
    for (size_t i = 0; i < state.size(); ++i) state[i] = body.Read(after_[i]);
    Values results;
    for (const std::string& name : outputs_) results.push_back(body.Read(name).data);
    return results;
  }

  Values Unrolled(int64_t steps) {
    Builder& b = c_.b;
    std::vector<Values> rows(steps);
    for (Value* x : wholes_) {
      Sizes shape = b.ShapeOf(x);
      shape[0] = {steps};
      x = Reshape(b, x, shape);
      for (Value* row :
           b.AddNode(kSplit, {x}, {{"axis", 0}, {"even", true}}, Sizes(steps))->outputs) {
        rows[row->index].push_back(Reshape(b, row, Sizes(shape.begin() + 1, shape.end())));
      }
    }
    std::vector<Values> parts(outputs_.size(), Values(steps));
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t t = reverse_ ? steps - 1 - i : i;
      Frame body(c_.frame, c_.Block("sub_block"), c_.frame.graph());
      const Values results = Step(body, rows[t], state_);
      for (const std::string& name : Escaping(body)) c_.frame.Write(b, name, body.Read(name));
      for (size_t k = 0; k < results.size(); ++k) {
        Sizes shape = b.ShapeOf(results[k]);
        shape.insert(shape.begin(), Size{1});
        parts[k][t] = Reshape(b, results[k], shape);
      }
    }
    Values results;
    for (const Values& part : parts) results.push_back(Concat(b, part, 0));
    return results;
  }

  // The loop's own values have names that no program uses. An output grows as a flat vector, with
  // the shape of its latest row in the place of a LoD.
  Values Looped() {
    Builder& b = c_.b;
    const Size steps = b.SizeOf(wholes_[0], 0);
    const Expr count(b, SizeValue(b, steps));
    // Without any step, an open size of an output is taken to be the batch's.
    const Size batch = wholes_[0]->rank() > 1 ? b.SizeOf(wholes_[0], 1) : Size{0};
    Value* guess = BroadcastTo(b, SizeValue(b, batch), {{Shape::kMaxRank}});
    std::vector<Carried> carried = {{"@MORE", {count.Like(0) < count}}, {"@DONE", {count.Like(0)}}};
    for (size_t i = 0; i < outputs_.size(); ++i) {
      Value* none = BroadcastTo(b, Scalar(b, 0, c_.frame.Declaration(outputs_[i]).dtype), {{0}});
      carried.emplace_back(StrCat("@OUTPUT", i), Binding{none, guess});
    }
    for (size_t i = 0; i < state_.size(); ++i) carried.emplace_back(before_[i], state_[i]);
    const size_t own = carried.size();

    std::vector<Shape> row_shapes(outputs_.size());
    const std::vector<Binding> last =
        Loop(c_, carried, [&](Frame& body) { Iterate(body, row_shapes); });
    for (size_t i = own; i < carried.size(); ++i) c_.frame.Write(b, carried[i].name, last[i]);

    Values results;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      Sizes shape = {steps};
      for (int axis = 0; axis < row_shapes[i].rank(); ++axis) {
        const int64_t size = row_shapes[i][axis];
        shape.push_back(IsKnown(size) ? Size{size} : SizeFrom(last[2 + i].offsets, axis));
      }
      results.push_back(Reshape(b, last[2 + i].data, shape));
    }
    return results;
  }

  void Iterate(Frame& body, std::vector<Shape>& row_shapes) const {
    Builder b(body.graph(), c_.b.site());
    const Expr done(b, body.Read("@DONE").data);
    const Expr count(b, SizeValue(b, b.SizeOf(body.Read(inputs_[0]).data, 0)));
    const Expr t = reverse_ ? count - done - 1.0 : done;
    Values rows;
    for (const std::string& name : inputs_) rows.push_back(Take(b, body.Read(name).data, t, 0));
    std::vector<Binding> state;
    for (const std::string& name : before_) state.push_back(body.Read(name));
    const Values results = Step(body, rows, state);

    for (size_t i = 0; i < state.size(); ++i) body.Bind(before_[i], state[i]);
    for (size_t i = 0; i < results.size(); ++i) {
      const std::string name = StrCat("@OUTPUT", i);
      Value* earlier = body.Read(name).data;
      Value* row = MergeAxes(b, results[i], 0, results[i]->rank());
      body.Bind(name, {Concat(b, reverse_ ? Values{row, earlier} : Values{earlier, row}, 0),
                       b.Add(kSizes, {}, {}, b.ShapeOf(results[i]))});
      row_shapes[i] = results[i]->shape();
    }
    body.Bind("@DONE", {done + 1.0});
    body.Bind("@MORE", {done + 1.0 < count});
  }

  OpContext& c_;
  const std::vector<std::string>& inputs_;
  const std::vector<std::string>& outputs_;
  std::vector<std::string> before_;
  std::vector<std::string> after_;
  bool reverse_;
  std::vector<Binding> state_;
  Values wholes_;  // The inputs, the first of which decides the number of steps.
};

constexpr RuleEntry kRules[] = {
    {"conditional_block", ConditionalBlock},
    {"recurrent", [](OpContext& c) { Recurrent(c).Lower(); }},
    {"select_input", SelectInput},
    {"while", While},
};

}  // namespace

Rules ControlRules() { return kRules; }

}  // namespace plc
