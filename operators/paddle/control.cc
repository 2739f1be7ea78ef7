// Branches and loops. A sub-block reads and writes the variables around it by name; its region
// gets the first as inputs and returns the second.
#include "operators/defs/control.h"

#include <algorithm>

#include "framework/base/error.h"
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

// The reverse of Pair: writes a node's outputs to the variables.
void WriteBack(OpContext& c, const Node& node, const std::vector<std::string>& names,
               const std::vector<bool>& has_lod) {
  auto output = node.outputs.begin();
  for (size_t i = 0; i < names.size(); ++i) {
    Binding binding{*output++};
    if (has_lod[i]) binding.offsets = *output++;
    c.frame.Write(c.b, names[i], binding);
  }
}

// A region over `arguments` that returns `count` of them, from `first` on.
std::unique_ptr<Graph> Returning(const Values& arguments, size_t first, size_t count) {
  std::unique_ptr<Graph> region = RegionOver(arguments);
  const auto begin = region->inputs().begin() + first;
  region->outputs().assign(begin, begin + count);
  return region;
}

void ConditionalBlock(OpContext& c) {
  c.Refuse(!c.Flag("is_scalar_condition"), "a condition that is not a scalar");
  Value* condition = c.In("Cond");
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
  std::string name;
  Binding start;
  Type type;  // Covers every iteration.
};

// Widens `carried` to cover what the body left in the variables. False if it already did.
bool Widen(OpContext& c, Frame& body, const Values& at_entry, std::vector<Carried>& carried) {
  bool changed = false;
  for (size_t i = 0; i < carried.size(); ++i) {
    const Binding end = body.Read(carried[i].name);
    const Type type = Join(*at_entry[i], *end.data);
    const bool loses_lod = carried[i].start.offsets != nullptr && end.offsets == nullptr;
    changed |= type != carried[i].type || loses_lod;
    carried[i].type = type;
    if (loses_lod) carried[i].start.offsets = nullptr;
  }
  for (const std::string& name : Escaping(body)) {
    if (std::ranges::count(carried, name, &Carried::name) > 0) continue;
    const Binding start = Otherwise(c, name, body.Read(name));
    carried.push_back({name, start, Join(*start.data, *body.Read(name).data)});
    changed = true;
  }
  return changed;
}

// The body is lowered again until the set of carried variables and their types stop changing.
void While(OpContext& c) {
  std::vector<Carried> carried;
  std::vector<std::string> names = {c.InputName("Condition")};
  names.insert(names.end(), c.OutputNames("Out").begin(), c.OutputNames("Out").end());
  for (const std::string& name : names) {
    const bool is_condition = carried.empty();
    if (std::ranges::count(carried, name, &Carried::name) > 0) continue;
    if (!is_condition && !c.frame.Has(name)) continue;
    const Binding start = c.frame.Read(name);
    carried.push_back({name, start, Join(*start.data, *start.data)});
  }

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
    body.LowerOps();
    if (Widen(c, body, at_entry, carried)) continue;
    Require(std::ranges::count(body.written(), carried[0].name) > 0,
            "the loop never changes its condition '", carried[0].name, "'");

    names.clear();
    std::vector<bool> has_lod;
    for (const Carried& variable : carried) {
      names.push_back(variable.name);
      Pair(variable.start, body.Read(variable.name), loop.inputs, region.outputs(), has_lod);
    }
    loop.inputs.insert(loop.inputs.end(), body.captures().begin(), body.captures().end());
    region.Tidy();
    return WriteBack(c, *c.b.Add(std::move(loop)), names, has_lod);
  }
}

constexpr RuleEntry kRules[] = {
    {"conditional_block", ConditionalBlock}, {"select_input", SelectInput}, {"while", While}};

}  // namespace

Rules ControlRules() { return kRules; }

}  // namespace plc
