#include <algorithm>

#include "operators/defs/lookup.h"
#include "operators/defs/movement.h"
#include "operators/rewrites/rewrites.h"

namespace plc {
namespace {

// Whether a concat or a split is along the columns of these matrices, whose widths are known.
bool AreColumns(const Node& node, const Values& pieces) {
  return node.attrs.Int("axis") == 1 && std::ranges::all_of(pieces, [](const Value* piece) {
           return piece->rank() == 2 && IsKnown(piece->shape()[1]);
         });
}

// Whether a lookup or a merge has all its members side by side in one matrix, and nothing else.
bool IsOneMatrix(const Node& node) {
  const LookupLayout layout = LookupLayout::From(node.attrs);
  return layout.joined.size() == 1 && layout.joined[0] > 0 && layout.before + layout.after == 0;
}

// The node's attributes, with all the pieces but `middle` as margins.
Attrs WithMargins(const Node& node, const Values& pieces, size_t middle) {
  LookupLayout layout = LookupLayout::From(node.attrs);
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (i != middle) (i < middle ? layout.before : layout.after) += pieces[i]->shape()[1];
  }
  return layout.ToAttrs(node.attrs);
}

bool IsUsedOnce(const Users& users, const Value* value) { return users.Of(value).size() == 1; }

// The widest of the lookups that only the concat uses takes its other inputs.
void AbsorbConcat(Graph& graph, const Users& users, const Node& concat) {
  if (!AreColumns(concat, concat.inputs)) return;
  const auto saving = [&](const Value* piece) {
    const Node* lookup = piece->From(kLookup);
    return lookup != nullptr && IsOneMatrix(*lookup) && IsUsedOnce(users, piece) ? piece->shape()[1]
                                                                                 : 0;
  };
  const auto widest = std::ranges::max_element(concat.inputs, {}, saving);
  if (saving(*widest) == 0) return;
  const Node& lookup = *(*widest)->producer;
  Node wide{&kLookup, lookup.inputs};
  wide.inputs.insert(wide.inputs.end(), concat.inputs.begin(), widest);
  wide.inputs.insert(wide.inputs.end(), widest + 1, concat.inputs.end());
  wide.attrs = WithMargins(lookup, concat.inputs, widest - concat.inputs.begin());
  for (size_t member = 0; member + 1 < lookup.inputs.size(); ++member)
    wide.member_sites.push_back(lookup.SiteOf(member));
  Value* output = Builder(graph, concat).Add(std::move(wide))->output();
  output->type.shape = concat.output()->shape();  // Later nodes know these symbols.
  graph.Replace(concat.output(), output);
}

// The merge reads its columns where they are. The other pieces become slices, each a kernel of its
// own, so it is only done for a few.
void AbsorbSplit(Graph& graph, const Users& users, const Node& split) {
  constexpr int kMostSlices = 2;
  if (!AreColumns(split, split.outputs)) return;
  const auto merge_of = [&](const Value* piece) {
    Node* user = IsUsedOnce(users, piece) ? users.Of(piece)[0] : nullptr;
    return user != nullptr && user->Is(kMergeRows) && IsOneMatrix(*user) ? user : nullptr;
  };
  const auto is_sliced = [&](const Value* piece) {
    return !users.Of(piece).empty() && merge_of(piece) == nullptr;
  };
  if (std::ranges::none_of(split.outputs, merge_of) ||
      std::ranges::count_if(split.outputs, is_sliced) > kMostSlices) {
    return;
  }
  int64_t first = 0;
  for (Value* piece : split.outputs) {
    const int64_t end = first + piece->shape()[1];
    if (Node* merge = merge_of(piece)) {
      merge->attrs = WithMargins(*merge, split.outputs, piece->index);
      merge->inputs.back() = split.inputs[0];
      // De-duplicate before the lookup's output is freed, so that the merged rows fit its place.
      if (const Node* producer = split.inputs[0]->producer) {
        int& position = merge->inputs[0]->producer->position;
        position = std::min(position, producer->position);
      }
    } else if (is_sliced(piece)) {
      const Sizes bounds = {{0}, {kToTheEnd}, {first}, {end}};
      graph.Replace(piece, Builder(graph, split).Add(kSlice, {split.inputs[0]}, {}, bounds));
    }
    first = end;
  }
}

}  // namespace

void AbsorbConcats(Graph& graph) {
  const Users users(graph);
  graph.Rewrite([&](const Node& node) {
    if (node.Is(kConcat)) AbsorbConcat(graph, users, node);
    if (node.Is(kSplit)) AbsorbSplit(graph, users, node);
  });
}

}  // namespace plc
