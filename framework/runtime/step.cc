#include "framework/runtime/step.h"

#include <optional>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/random.h"
#include "framework/runtime/server_link.h"

namespace plc {
namespace {

// One number may be stored in any shape, as scripts set a rate as [] or as [1].
bool Fits(const Shape& stored, const Shape& declared) {
  return MayEqual(stored, declared) || (stored.elements() == 1 && ProductOf(declared) == 1);
}

void CheckState(const State& state, const Value& value) {
  if (!state.has_value()) {
    Fail(ErrorCode::kNotFound, "'", value.name,
         "' has no value in the scope; run the startup program, or load it");
  }
  if (value.type.is_table) {
    Require(state.is_table() && state.table_spec().width == value.shape()[1], "'", value.name,
            "' is declared as a sparse table of width ", value.shape()[1],
            ", but the scope holds something else");
    return;
  }
  Require(!state.is_table(), "'", value.name,
          "' is declared as a tensor, but the scope holds a table");
  Require(state.dtype == value.dtype() && Fits(state.shape, value.shape()), "'", value.name,
          "' is declared as ", value.dtype(), ' ', value.shape(), ", but the scope holds ",
          state.dtype, ' ', state.shape);
}

}  // namespace

Step::Step(std::shared_ptr<const Plan> plan, Replicas& replicas, ServerLink* servers)
    : plan_(std::move(plan)), replicas_(replicas), servers_(servers) {
  for (int rank = 0; rank < replicas.size(); ++rank) {
    const auto add = [&] { parts_.emplace_back(*plan_, replicas[rank]); };
    if (DeviceStream* gpu = AsDeviceStream(replicas[rank].stream)) {
      gpu->WhileCurrent(add);
      drivers_.emplace_back(parts_.back(), rank, replicas.records());
    } else {
      add();
    }
    // A recording is made whole, or not at all.
    Runner& runner = parts_.back().runner();
    if (!replicas.records() || runner.Waits()) runner.Obey(replicas.controls());
  }
  if (plan_->pulled_ids && servers->prefetches()) {
    pulled_ids_.emplace(*plan_->pulled_ids, replicas.on_gpus() ? *replicas[0].host : replicas[0]);
    pulled_ids_->runner().Obey(replicas.controls());
  }
}

void Step::Run(const std::shared_ptr<StateStore>& store, const Shards& feeds, Fetched& fetched,
               const Shards* next, bool wants_fetches) {
  if (const uint64_t attachment = replicas_.Attach(store); attachment != attachment_) {
    FindStates(*store);
    attachment_ = attachment;
  }
  const auto run = [&] { RunLocked(*store, feeds, fetched, next, wants_fetches); };
  if (servers_ == nullptr || !plan_->writes_state) return run();
  servers_->Train(*store, std::cref(run));
}

void Step::RunLocked(StateStore& store, const Shards& feeds, Fetched& fetched, const Shards* next,
                     bool wants_fetches) {
  std::optional<StateStore::ReadLock> reading;
  std::optional<StateStore::WriteLock> writing;
  if (plan_->writes_state) {
    writing.emplace(store, &replicas_);
  } else {
    reading.emplace(store, &replicas_);
  }
  CheckStates();
  CheckTrainedTables();
  MakeTables(store);
  if (next != nullptr && pulls_ahead()) PrefetchRows(store, *next);

  const StepCall call{store, writing ? &*writing : nullptr, feeds, next, wants_fetches};
  try {
    RunParts(call, fetched);
  } catch (const DeviceFault&) {
    RunCarefully(call, fetched);
  }
  if (writing) Publish(store);
}

void Step::PrefetchRows(StateStore& store, const Shards& next) {
  const std::vector<Port>& ports = plan_->pulled_ids->module.outputs;
  Runner& runner = pulled_ids_->runner();
  const KernelFloatMode mode;
  for (int rank = 0; rank < replicas_.size(); ++rank) {
    try {
      const auto pieces = pulled_ids_->CheckFeeds(next.views(rank));
      pulled_ids_->BindFeeds(next.views(rank),
                             [&](size_t i) { return std::pair(pieces[i].data(), nullptr); });
      runner.Compute();
    } catch (const Error&) {
      return;  // The step that those feeds are for will say so.
    }
    for (size_t i = 0; i < ports.size(); i += 2) {
      const std::span<const int64_t> ids(runner.output(i).as<int64_t>(),
                                         *runner.output(i + 1).as<int64_t>());
      if (const auto& table = store.Slot(ports[i].name).remote) table->Prefetch(ids);
    }
  }
}

void Step::RunParts(const StepCall& call, Fetched& fetched) {
  replicas_.Run([&](int rank) {
    replicas_[rank].share = call.feeds.share(rank);
    parts_[rank].BindStates(call.store, parts_[0], outdated_);
    if (drivers_.empty()) return RunOnCpu(rank, call, fetched[rank]);
    replicas_[rank].host->share = call.feeds.share(rank);
    drivers_[rank].Run(call, fetched[rank]);
  });
}

// The step that faulted has changed nothing, so running it again meets the same data. This time
// the CPU's kernels check it, and throw the error that they would have thrown on the CPU.
void Step::RunCarefully(const StepCall& call, Fetched& fetched) {
  const auto set_careful = [&](bool careful) {
    for (int rank = 0; rank < replicas_.size(); ++rank)
      replicas_[rank].careful = replicas_[rank].host->careful = careful;
  };
  set_careful(true);
  try {
    RunParts(call, fetched);
  } catch (const DeviceFault&) {
    set_careful(false);
    Fail(ErrorCode::kInternal, "a GPU kernel reported bad data that the CPU's kernels accept");
  } catch (...) {
    set_careful(false);
    throw;
  }
  set_careful(false);
}

void Step::RunOnCpu(int rank, const StepCall& call, std::vector<Tensor>& fetched) {
  StepPart& part = parts_[rank];
  const std::vector<TensorView>& feeds = call.feeds.views(rank);
  const auto pieces = part.CheckFeeds(feeds);
  part.BindFeeds(feeds, [&](size_t piece) { return std::pair(pieces[piece].data(), nullptr); });
  part.runner().Compute();
  part.Reserve(call.store, fetched);
  if (call.writing != nullptr) {
    part.Agree();  // No replica still reads a table, so replica 0 may make room in it.
    if (rank == 0) call.writing->Exclude();
    part.runner().Reserve();
    part.Agree();  // Nothing has failed, and now nothing can.
  }
  part.runner().Commit();
  const ProfiledSpan span(replicas_.controls().profiler.get(),
                          {Activity::kCopy, "copy results", {}, {}, replicas_[rank].rank});
  for (const auto copies : {part.stores(), part.fetches()}) {
    for (const auto& [to, from, bytes] : copies) replicas_[rank].stream.Copy(to, from, bytes);
  }
}

void Step::Publish(StateStore& store) noexcept {
  for (StepPart& part : parts_) part.Adopt();
  for (auto& [state, table] : new_tables_) state->Replace(std::move(table));
  for (size_t port = 0; port < parts_[0].outputs.size(); ++port) {
    if (parts_[0].outputs[port] == nullptr) continue;
    const uint64_t version = parts_[0].outputs[port]->version + 1;
    for (StepPart& part : parts_) part.outputs[port]->version = version;
  }
  if (!drivers_.empty()) store.SetUnfinished(drivers_[0].unfinished(), &replicas_);
}

void Step::FindStates(StateStore& store) {
  const Module& module = plan_->module;
  for (int rank = 0; rank < replicas_.size(); ++rank) {
    const auto find = [&](const Port& port, bool used) {
      return used && port.kind == Port::kState ? &replicas_.StateOf(rank, store, port.name)
                                               : nullptr;
    };
    StepPart& part = parts_[rank];
    part.inputs.clear();
    part.outputs.clear();
    for (const Port& port : module.inputs) {
      part.inputs.push_back(find(port, plan_->uses_input[part.inputs.size()]));
    }
    for (const Port& port : module.outputs) part.outputs.push_back(find(port, true));
  }
}

void Step::CheckStates() {
  const Graph& graph = *plan_->module.graph;
  outdated_.clear();
  for (const Value* input : graph.inputs()) {
    const State* state = parts_[0].inputs[input->index];
    if (state == nullptr) continue;
    try {
      CheckState(*state, *input);
    } catch (...) {
      RethrowAt(plan_->module.inputs[input->index].site);
    }
    const auto is_outdated = [&](const StepPart& part) {
      return part.inputs[input->index]->version != state->version;
    };
    if (!state->is_table() && std::ranges::any_of(parts_, is_outdated))
      outdated_.push_back(input->index);
  }
}

void Step::CheckTrainedTables() {
  const Module& module = plan_->module;
  for (size_t port = 0; port < module.outputs.size(); ++port) {
    const State* state = parts_[0].outputs[port];
    if (state == nullptr || !module.graph->outputs()[port]->type.is_table) continue;
    const std::string& name = module.outputs[port].name;
    if (!state->remote) {
      Require(servers_ == nullptr, "the executor trains on servers, but the table '", name,
              "' is in this process; start the worker (fleet.init_worker) first");
    } else {
      Require(servers_ != nullptr && &servers_->client() == &state->remote->client(), "the table '",
              name, "' is on servers, so only an executor that has their worker ",
              "can train it; to evaluate, clone the program for testing");
    }
  }
}

void Step::MakeTables(StateStore& store) {
  new_tables_.clear();
  for (const NewTable& table : plan_->module.new_tables) {
    Require(!store.Slot(table.name).remote, "the table '", table.name,
            "' is on servers already; run the startup program before the worker starts");
    replicas_.Finish();
    const Tensor random_state = store.Find(kRandomState)->ToHost();
    const int64_t* random = random_state.values<int64_t>().data();
    TableSpec spec{table.width, table.initial,
                   RandomBits(table.seed != 0 ? table.seed : random[0], HashText(table.name))};
    if (const auto dense = plan_->dense_origins.find(table.name);
        dense != plan_->dense_origins.end()) {
      spec.key = dense->second.key(random);
      spec.dense_rows = dense->second.rows;
    }
    new_tables_.emplace_back(&store.Slot(table.name),
                             State{.table = std::make_unique<SparseTable>(spec)});
  }
}

PlanReport Step::Report() const {
  PlanReport report = plan_->report;
  parts_[0].runner().Describe(report);
  if (!drivers_.empty()) report.replays = drivers_[0].replays();
  return report;
}

}  // namespace plc
