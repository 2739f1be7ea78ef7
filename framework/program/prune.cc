#include "framework/program/prune.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/name_map.h"
#include "framework/program/blocks.h"

namespace plc {
namespace {

using OpSet = std::unordered_set<const OpSpec*>;

class Names {
 public:
  Names() = default;
  explicit Names(std::span<const std::string> names) { Insert(names); }

  bool contains(std::string_view name) const {
    const bool* is_in = members_.Find(name);
    return is_in != nullptr && *is_in;
  }
  // These two return whether the set has changed.
  bool insert(std::string_view name) { return !std::exchange(members_[name], true); }
  bool erase(std::string_view name) {
    bool* is_in = members_.Find(name);
    return is_in != nullptr && std::exchange(*is_in, false);
  }
  void Insert(std::span<const std::string> names) {
    for (const std::string& name : names) insert(name);
  }

  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (const auto& [name, is_in] : members_) {
      if (is_in) visit(name);
    }
  }

 private:
  NameMap<bool> members_;
};

bool AnyIn(const std::vector<std::string>& names, const Names& set) {
  return std::ranges::any_of(names, [&](const std::string& name) { return set.contains(name); });
}

// Adds the names that the `kept` ops of `block`, and of the blocks they run, read or write.
void CollectNames(const ProgramData& program, int block, const OpSet& kept, Names& names) {
  for (const OpSpec& op : program.block(block).ops) {
    if (!kept.contains(&op)) continue;
    names.Insert(InputNames(op));
    names.Insert(OutputNames(op));
    for (const int sub : SubBlocks(op)) CollectNames(program, sub, kept, names);
  }
}

// The ops of a const program are copied, and those of any other are moved out of it.
const std::vector<OpSpec>& OpsToTake(const ProgramData& program, int block) {
  return program.block(block).ops;
}
std::vector<OpSpec>& OpsToTake(ProgramData& program, int block) {
  return program.MutableOps(block);
}

// A program with only the `kept` ops, the blocks that they run and the variables in `names`.
template <typename Source>
ProgramData Extract(Source& program, const OpSet& kept, const Names& names) {
  const int count = program.block_count();
  std::vector<bool> is_run(count);
  std::vector<bool> is_needed(count);
  is_run[0] = true;
  for (int block = 0; block < count; ++block) {
    if (!is_run[block]) continue;
    for (int up = block; up >= 0; up = program.block(up).parent) is_needed[up] = true;
    for (const OpSpec& op : program.block(block).ops) {
      if (!kept.contains(&op)) continue;
      for (const int sub : SubBlocks(op)) is_run[sub] = true;
    }
  }

  ProgramData result;
  result.CopyCustomOps(program);
  std::vector<int> renumbered(count);
  for (int block = 1; block < count; ++block) {
    if (is_needed[block])
      renumbered[block] = result.AddBlock(renumbered[program.block(block).parent]);
  }
  for (int block = 0; block < count; ++block) {
    if (!is_needed[block]) continue;
    for (const VarSpec& var : program.block(block).vars) {
      if (names.contains(var.name)) result.SetVar(renumbered[block], var);
    }
    std::vector<OpSpec>& ops = result.MutableOps(renumbered[block]);
    for (auto& op : OpsToTake(program, block)) {
      if (!is_run[block] || !kept.contains(&op)) continue;
      for (auto& [name, value] : ops.emplace_back(std::move(op)).attrs) {
        if (auto* one = std::get_if<BlockRef>(&value)) one->index = renumbered[one->index];
        if (auto* list = std::get_if<std::vector<BlockRef>>(&value)) {
          for (BlockRef& sub : *list) sub.index = renumbered[sub.index];
        }
      }
    }
  }
  return result;
}

// Sorts ops into those that evaluate and those that train. An op that reads what only a training
// op computes, such as the norm of a gradient, belongs with the second kind.
struct TrainingFilter {
  const ProgramData& program;
  OpSet kept = {};
  Names computed = {};       // By a kept op.
  Names unavailable = {};    // Computed by dropped ops alone.
  Names dropped_names = {};  // Read or written by a dropped op.

  void Visit(int block, bool is_dropped) {
    for (const OpSpec& op : program.block(block).ops) {
      const std::vector<std::string> inputs = InputNames(op);
      const bool drop = is_dropped || !IsForward(op) || AnyIn(inputs, unavailable);
      for (const int sub : SubBlocks(op)) Visit(sub, drop);
      if (drop) {
        dropped_names.Insert(inputs);
      } else {
        kept.insert(&op);
      }
      for (const std::string& name : OutputNames(op)) {
        if (!drop) {
          computed.insert(name);
          unavailable.erase(name);
          continue;
        }
        dropped_names.insert(name);
        const VarSpec* var = program.FindVar(block, name);
        if (var && !var->persistable && !computed.contains(name)) unavailable.insert(name);
      }
    }
  }
};

void SetTestMode(OpSpec& op) {
  if (op.attrs.contains("is_test") || op.type == "dropout" || op.type == "batch_norm" ||
      op.type == "lookup_table" || op.type == "lookup_table_v2") {
    op.attrs["is_test"] = true;
  }
}

// These ops list what their block reads and writes in slots, which follow from the block's ops.
bool ListsCaptures(const OpSpec& op) {
  return op.type == "while" || op.type == "conditional_block";
}
bool IsCaptureSlot(std::string_view slot) {
  return slot == "X" || slot == "Input" || slot == "Out";
}

// Walks backwards from the fetches, keeping each op that writes a variable needed after it.
struct Slicer {
  const ProgramData& program;
  Names needed;
  OpSet kept = {};
  Names written = {};

  // In test mode an op leaves state alone, though batch_norm lists its statistics as outputs.
  std::vector<std::string> Writes(int block, const OpSpec& op) const {
    std::vector<std::string> names = OutputNames(op);
    if (!HasFlag(op, "is_test")) return names;
    std::erase_if(names, [&](const std::string& name) {
      const VarSpec* var = program.FindVar(block, name);
      return var != nullptr && var->persistable;
    });
    return names;
  }

  void Keep(int block, const OpSpec& op) {
    kept.insert(&op);
    for (const std::string& name : Writes(block, op)) {
      // A sub-block may not run, and an array keeps its other elements, so the value from before
      // is still needed.
      if (block == 0 && SubBlocks(op).empty() && op.type != "write_to_array") needed.erase(name);
      written.insert(name);
    }
    needed.Insert(InputNames(op));
    for (const int sub : SubBlocks(op)) {
      for (const OpSpec& inner : program.block(sub).ops) Keep(sub, inner);
    }
  }

  // Repeats until nothing is added, as a loop's body feeds itself.
  void VisitRegion(const OpSpec& op) {
    for (size_t before = SIZE_MAX; std::exchange(before, kept.size()) != kept.size();) {
      for (const int sub : SubBlocks(op)) {
        if (!Visit(sub) || !kept.insert(&op).second) continue;
        for (const auto& [slot, names] : op.inputs) {
          if (!IsCaptureSlot(slot)) needed.Insert(names);
        }
      }
    }
  }

  // Returns whether any op of the block is kept.
  bool Visit(int block) {
    const std::vector<OpSpec>& ops = program.block(block).ops;
    bool any = false;
    for (auto op = ops.rbegin(); op != ops.rend(); ++op) {
      if (ListsCaptures(*op)) {
        VisitRegion(*op);
      } else if (!kept.contains(&*op) && AnyIn(Writes(block, *op), needed)) {
        Keep(block, *op);
      }
      any |= kept.contains(&*op);
    }
    return any;
  }
};

// Takes the variables that are no longer used out of the capture slots, innermost blocks first.
void TrimCaptures(ProgramData& program, const OpSet& kept) {
  for (int block = program.block_count() - 1; block >= 0; --block) {
    for (OpSpec& op : program.MutableOps(block)) {
      if (!ListsCaptures(op)) continue;
      Names used;
      for (const int sub : SubBlocks(op)) CollectNames(program, sub, kept, used);
      for (Slots* slots : {&op.inputs, &op.outputs}) {
        for (auto& [slot, names] : *slots) {
          if (!IsCaptureSlot(slot)) continue;
          std::erase_if(names, [&](const std::string& name) { return !used.contains(name); });
        }
      }
    }
  }
}

// Removes the ops that feed, fetch or read batches. Where a feed is an intermediate variable, the
// op that computed it now writes to a spare one.
void CutAtFeeds(ProgramData& program, Names feeds) {
  const auto is_port = [&](const std::string& name) {
    const VarSpec* var = program.FindVar(0, name);
    return var != nullptr && (var->kind == VarKind::kReader || var->kind == VarKind::kFeedList ||
                              var->kind == VarKind::kFetchList);
  };
  std::vector<OpSpec>& ops = program.MutableOps(0);
  std::erase_if(ops, [&](const OpSpec& op) {
    return std::ranges::any_of(InputNames(op), is_port) ||
           std::ranges::any_of(OutputNames(op), is_port);
  });
  for (OpSpec& op : ops) {
    for (const std::string& name : InputNames(op)) feeds.erase(name);
    for (auto& [slot, names] : op.outputs) {
      for (std::string& name : names) {
        if (!feeds.erase(name)) continue;
        VarSpec spare = program.Var(0, name);
        spare.name = name += "@UNUSED";
        program.SetVar(0, spare);
      }
    }
  }
}

void AddPorts(ProgramData& program, std::span<const std::string> feeds,
              std::span<const std::string> fetches) {
  for (const char* name : {"feed", "fetch"}) {
    Require(!program.FindVar(0, name), "a saved model cannot have a variable named '", name, "'");
  }
  program.SetVar(0, {.name = "feed", .kind = VarKind::kFeedList, .persistable = true});
  program.SetVar(0, {.name = "fetch", .kind = VarKind::kFetchList, .persistable = true});
  const auto port = [](const char* type, const std::string& x, const std::string& out, int col) {
    return OpSpec{type, {{"X", {x}}}, {{"Out", {out}}}, {{"col", col}}};
  };
  std::vector<OpSpec> ops;
  ops.reserve(feeds.size() + program.block(0).ops.size() + fetches.size());
  for (int col = 0; col < feeds.size(); ++col) ops.push_back(port("feed", "feed", feeds[col], col));
  std::ranges::move(program.MutableOps(0), std::back_inserter(ops));
  for (int col = 0; col < fetches.size(); ++col) {
    ops.push_back(port("fetch", fetches[col], "fetch", col));
  }
  program.MutableOps(0) = std::move(ops);
}

}  // namespace

ProgramData ForTest(const ProgramData& program) {
  CheckBlocks(program);
  TrainingFilter filter{program};
  filter.Visit(0, false);
  Names names;
  CollectNames(program, 0, filter.kept, names);
  for (int block = 0; block < program.block_count(); ++block) {
    for (const VarSpec& var : program.block(block).vars) {
      const bool is_users = var.is_parameter || var.check_feed;
      if (is_users || !filter.dropped_names.contains(var.name)) names.insert(var.name);
    }
  }
  ProgramData result = Extract(program, filter.kept, names);
  for (int block = 0; block < result.block_count(); ++block) {
    std::ranges::for_each(result.MutableOps(block), SetTestMode);
  }
  return result;
}

ProgramData ForInference(const ProgramData& program, std::span<const std::string> feeds,
                         std::span<const std::string> fetches) {
  Require(!fetches.empty(), "an inference model needs at least one variable to fetch");
  ProgramData forward = ForTest(program);
  Names fed;
  for (const std::string& name : feeds) {
    Require(!forward.Var(0, name).persistable, "'", name,
            "' is persistable, so it cannot be a feed");
    Require(fed.insert(name), "'", name, "' is listed twice among the feeds");
  }
  for (const std::string& name : fetches) {
    Require(forward.FindVar(0, program.Var(0, name).name) != nullptr, "'", name,
            "' is computed only in training, so an inference model cannot fetch it");
  }
  CutAtFeeds(forward, fed);

  Slicer slicer{forward, Names(fetches)};
  slicer.Visit(0);
  std::vector<std::string> missing;
  slicer.needed.ForEach([&](const std::string& name) {
    const VarSpec* var = forward.FindVar(0, name);
    if (var && !var->persistable && !fed.contains(name) && !slicer.written.contains(name)) {
      missing.push_back(name);
    }
  });
  std::ranges::sort(missing);
  Require(missing.empty(), "the fetched variables also depend on '", StrJoin(missing, "', '"),
          "', which must be among the feeds");

  TrimCaptures(forward, slicer.kept);
  Names names = fed;
  names.Insert(fetches);
  CollectNames(forward, 0, slicer.kept, names);
  ProgramData result = Extract(forward, slicer.kept, names);
  AddPorts(result, feeds, fetches);
  return result;
}

}  // namespace plc
