#include "paddle_lite_core/src/step_cache.h"

#include <algorithm>

#include "framework/ir/print.h"
#include "framework/runtime/server_link.h"
#include "paddle_lite_core/src/compile.h"
#include "paddle_lite_core/src/dense_tables.h"
#include "paddle_lite_core/src/graph_json.h"

namespace plc {
namespace {

constexpr size_t kMaxEntries = 16;

TablePlace PlaceOfTables(const ServerLink* servers) {
  if (servers == nullptr) return TablePlace::kHere;
  return servers->is_sync() ? TablePlace::kSyncServers : TablePlace::kAsyncServers;
}

// No optional pass may merge ops or drop variables, if each is to be checked and named.
BuildOptions Unfused(const BuildOptions& options) {
  BuildOptions unfused = BuildOptions::Reference();
  unfused.double_buffer = options.double_buffer;
  unfused.in_place = options.in_place;
  unfused.reuse_memory = options.reuse_memory;
  unfused.tuned_kernels = options.tuned_kernels;
  unfused.gradient_scale = options.gradient_scale;
  return unfused;
}

}  // namespace

bool Matches(const Signature::Feed& expected, const Feed& feed) {
  return expected.name == feed.name && expected.dtype == feed.value.dtype &&
         expected.rank == feed.value.shape.rank() &&
         expected.has_offsets != feed.value.offsets.empty();
}

StepCache::Entry& StepCache::Find(const ProgramData& program, std::span<const Feed> feeds,
                                  std::span<const std::string> fetch, bool from_reader) {
  const bool finds_nans = replicas_.controls().finds_nans;
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return !entry.version.owner_before(program.version()) &&
           !program.version().owner_before(entry.version) &&
           entry.signature.from_reader == from_reader && entry.signature.finds_nans == finds_nans &&
           entry.may_record == replicas_.records() &&
           std::ranges::equal(entry.signature.fetches, fetch) &&
           std::ranges::equal(entry.signature.feeds, feeds, Matches);
  });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    return entries_.front();
  }

  const ProfiledSpan span(replicas_.controls().profiler.get(), {Activity::kCompiling, "compile"});
  if (servers_ != nullptr) servers_->RequireExchanged(TrainedParameters(program));
  Signature signature{
      {}, {fetch.begin(), fetch.end()}, from_reader, replicas_.are_shards(), finds_nans};
  for (const auto& [name, value] : feeds) {
    signature.feeds.push_back(
        {std::string(name), value.dtype, value.shape.rank(), !value.offsets.empty()});
  }
  const std::shared_ptr<const Plan> plan =
      Compile(program, signature, finds_nans ? Unfused(options_) : options_, replicas_[0],
              replicas_.combines(), PlaceOfTables(servers_));
  builtins_.LoadBackendsFor(*plan->module.graph);
  std::list<Entry> made;
  Entry& entry = made.emplace_back(program.version(), signature, plan, replicas_, servers_);
  for (const Signature::Feed& feed : signature.feeds) entry.names.push_back(feed.name);
  entry.batched.resize(feeds.size());
  for (const Value* input : plan->module.graph->inputs()) {
    const Port& port = plan->module.inputs[input->index];
    if (port.kind == Port::kState || !plan->uses_input[input->index]) continue;
    entry.batched[port.slot] = input->rank() > 0 && !program.Var(0, port.name).persistable;
  }

  std::erase_if(entries_, [](const Entry& old) { return old.version.expired(); });
  std::erase_if(steps_, [](const auto& old) { return old.first.expired(); });
  entry.steps = &steps_[entry.version];
  if (entries_.size() == kMaxEntries) entries_.pop_back();
  ++compilations_;
  entries_.splice(entries_.begin(), made);
  return entry;
}

std::string StepCache::GraphAsJson(const ProgramData& program, std::span<const std::string> feeds,
                                   std::span<const std::string> fetch, GraphStage stage) {
  Signature signature{.fetches = {fetch.begin(), fetch.end()}, .sharded = replicas_.are_shards()};
  std::vector<std::string> names(feeds.begin(), feeds.end());
  const std::optional<ReadOp> read = FindReadOp(program);
  if (read && std::ranges::count(names, read->names->front()) == 0)
    names.insert(names.begin(), read->names->begin(), read->names->end());
  for (const std::string& name : names) {
    if (const VarSpec* var = program.FindVar(0, name))
      signature.feeds.push_back({name, var->dtype, var->shape.rank(), var->lod_level > 0});
  }
  if (stage == GraphStage::kLowered) return ToJson(Lower(program, signature));
  return ToJson(Compile(program, signature, options_, replicas_[0], replicas_.combines(),
                        PlaceOfTables(servers_))
                    ->module);
}

PlanReport StepCache::Report() const {
  if (entries_.empty()) return {};
  const Step& step = entries_.front().step;
  PlanReport report = step.Report();
  report.compilations = compilations_;
  report.graph = Print(*step.plan().module.graph);
  return report;
}

}  // namespace plc
