#include "paddle_lite_core/executor.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/team.h"
#include "operators/defs/collective.h"
#include "operators/defs/lookup.h"
#include "operators/defs/movement.h"
#include "operators/defs/push.h"
#include "paddle_lite_core/src/lookahead.h"
#include "paddle_lite_core/src/process_group_impl.h"
#include "paddle_lite_core/src/scope_impl.h"
#include "paddle_lite_core/src/step_cache.h"
#include "paddle_lite_core/worker.h"

namespace plc {
namespace {

constexpr int kMaxThreads = 1024;
using Fetched = Step::Fetched;

// Where a step's feeds came from, if it was a reader.
struct Origin {
  Reader* reader = nullptr;
  int batches = 0;          // How many it gave.
  bool is_of_pass = false;  // It is RunPass's reader, not that of a `read` op.
};

int ThreadsFor(int replicas, int threads) {
  Require(replicas >= 1 && threads >= 0 && int64_t{replicas} * std::max(threads, 1) <= kMaxThreads,
          "an executor cannot have ", replicas, " replicas of ", threads,
          " threads; it needs a replica, and may have ", kMaxThreads, " threads in all");
  return threads > 0 ? threads : std::max(PermittedCores() / replicas, 1);
}

// Synchronous workers are the processes of one group.
ExecutorOptions WithWorkers(ExecutorOptions options) {
  if (!options.worker) return options;
  Require(!options.processes ||
              (options.worker->options().sync && options.processes == options.worker->group()),
          "an executor cannot have both a worker and a group of other processes");
  if (options.worker->options().sync) options.processes = options.worker->group();
  return options;
}

void AppendFeeds(const std::vector<std::string>& names, const Batch& batch, bool empty,
                 std::vector<Feed>& feeds) {
  Require(names.size() == batch.size(), "the reader gave ", batch.size(), " tensors for ",
          names.size(), " variables");
  for (size_t i = 0; i < names.size(); ++i) {
    feeds.push_back({names[i], empty ? WithoutRows(batch[i].view()) : batch[i].view()});
  }
}

template <bool on_servers>
Activity ActivityOf(const Node& node) {
  if (IsCollective(node) || node.Is(kPush) || node.Is(kEndPush) || (on_servers && node.Is(kPull)))
    return Activity::kCommunication;
  return node.Is(kCopy) ? Activity::kCopy : Activity::kCompute;
}

// Regroups the values by fetch.
std::vector<std::vector<Tensor>> ByFetch(Fetched& fetched) {
  std::vector<std::vector<Tensor>> values(fetched[0].size());
  for (std::vector<Tensor>& replica : fetched) {
    for (size_t i = 0; i < values.size(); ++i) values[i].push_back(std::move(replica[i]));
  }
  return values;
}

}  // namespace

struct Executor::Impl {
  Impl(int count, const ExecutorOptions& options, bool joins)
      : poll(options.poll),
        joins(joins),
        checks_nan_inf(options.check_nan_inf),
        processes(options.processes && options.processes->size() > 1 ? options.processes : nullptr),
        worker(options.worker),
        builtins(options.build.tuned_kernels, !options.gpu.devices.empty()),
        replicas(count, ThreadsFor(count, options.threads), options, builtins.platform(),
                 processes ? &processes->impl().ranks : nullptr),
        cache(replicas, builtins, options.build, worker ? &worker->link() : nullptr),
        shards(count),
        lookahead(count),
        batches(count),
        fetched(count) {
    replicas.controls().activity_of = worker ? ActivityOf<true> : ActivityOf<false>;
  }

  // What SetProfiler was given last.
  const std::shared_ptr<Profiler>& CurrentProfiler() {
    if (has_new_profiler) {
      const std::lock_guard lock(profiler_mutex);
      replicas.controls().profiler = new_profiler;
      has_new_profiler = false;
    }
    return replicas.controls().profiler;
  }

  // Calls `job`. If it throws on one rank, it does on all.
  template <typename Job>
  void Together(const Job& job) {
    if (!processes) return job();
    processes->impl().ranks.Guard(job);
  }

  // Whether a batch is shared with other processes.
  bool is_joint() const { return processes && replicas.are_shards(); }

  // One step, into `fetched`. `feeds` has an entry for each replica, or one for all of them.
  void RunStep(const Program& program, Scope& scope, std::span<const std::span<const Feed>> feeds,
               std::span<const std::string> fetch, const std::stop_token& stop,
               const Origin& origin = {}, bool wants_fetches = true) {
    const std::shared_ptr<Profiler> profiler = CurrentProfiler();
    const ProfiledSpan span(profiler.get(), {Activity::kStep, "step"});
    if (replicas.is_disconnected()) {
      cache.Clear();
      replicas.Reconnect();
    }
    const Program adapted = scope.impl().moved_tables.Adapt(program, scope.store());
    StepControls& controls = replicas.controls();
    controls.stop = stop;
    controls.finds_nans = checks_nan_inf;
    StepCache::Entry& entry = cache.Find(adapted.data(), feeds[0], fetch, origin.is_of_pass);
    controls.step = *entry.steps + 1;
    for (int rank = 0; rank < std::ssize(feeds); ++rank) {
      std::vector<TensorView>& views = shards.views(rank);
      views.clear();
      for (const Signature::Feed& expected : entry.signature.feeds) {
        // Replicas may list their feeds in different orders.
        const auto from = feeds[rank].begin() + (rank == 0 ? views.size() : 0);
        const auto feed = std::find_if(from, feeds[rank].end(), [&](const Feed& candidate) {
          return rank == 0 || Matches(expected, candidate);
        });
        Require(feed != feeds[rank].end(), "replica ", rank, " has no feed '", expected.name,
                "' with the dtype, rank and LoD level of replica 0's");
        views.push_back(feed->value);
      }
    }
    if (std::ssize(feeds) == replicas.size()) {
      shards.Weigh(entry.batched);
    } else {
      shards.Split(entry.batched, entry.names);
    }
    for (std::vector<Tensor>& values : fetched) {
      values.resize(fetch.size());
      for (Tensor& value : values) value.offsets().clear();
    }
    const Shards* next = nullptr;
    shards.ticket = 0;
    if (origin.reader != nullptr && entry.step.plan().report.double_buffered) {
      origin.reader->DoubleBuffer();
      if (replicas.on_gpus() || entry.step.pulls_ahead()) {
        if (origin.reader->names().size() == feeds[0].size())
          shards.ticket = lookahead.TicketOf(origin.batches);
        next = lookahead.Peek(*origin.reader, origin.is_of_pass ? 1 : replicas.size(), entry);
      }
    }
    const std::shared_ptr<StateStore>& store = scope.impl().store;
    if (is_joint()) {
      if (!entry.joint)
        entry.joint.emplace(processes->impl(), program.data(), entry.step.plan(), &replicas);
      shards.set_share(0,
                       entry.joint->Open(program.data(), store, shards.Samples(0, entry.batched)));
    }
    entry.step.Run(store, shards, fetched, next, wants_fetches);
    ++*entry.steps;
    if (is_joint()) entry.joint->Close(*store);
    // Any other step has ended with a meeting already, after which no rank can fail.
    if (processes && !replicas.on_gpus() && !entry.step.plan().writes_state)
      processes->impl().ranks.Meet("the end of a step");
  }

  bool Take(Reader& reader, Batch& batch, size_t index, const std::stop_token& stop) {
    reader.SetProfiler(CurrentProfiler());
    const bool has_batch =
        !stop.stop_possible() ? reader.Next(batch, poll) : reader.Next(batch, [&] {
          ThrowIfStopped(stop);
          if (poll) poll();
        });
    if (has_batch) lookahead.Took(reader, index);
    if (!is_joint()) return has_batch;
    return AnyRankHasBatch(processes->impl(), has_batch, batch);
  }

  // The same, after adding the next batches if the program has a `read` op.
  void ReadAndRun(const Program& program, Scope& scope,
                  std::span<const std::span<const Feed>> feeds, std::span<const std::string> fetch,
                  const std::stop_token& stop) {
    ThrowIfStopped(stop);
    const std::optional<ReadOp> read = FindReadOp(program.data());
    const auto is_read = [&](const Feed& feed) {
      return read && feed.name == read->names->front();
    };
    if (!read || std::ranges::any_of(feeds[0], is_read)) {
      RunStep(program, scope, feeds, fetch, stop);
      return;
    }
    Reader reader = scope.impl().FindReader(read->binding.queue);
    int filled = 0;
    while (filled < replicas.size() && Take(reader, batches[filled], filled, stop)) ++filled;
    if (filled == 0 || (filled < replicas.size() && read->drop_last)) {
      const std::string message = "the reader has no more batches";
      if (is_joint()) processes->impl().ranks.FailEverywhere(ErrorCode::kEndOfData, message);
      Fail(ErrorCode::kEndOfData, message);
    }
    std::vector<std::vector<Feed>> all(replicas.size());
    for (int rank = 0; rank < replicas.size(); ++rank) {
      const std::span<const Feed> given = feeds[feeds.size() > 1 ? rank : 0];
      // The reader's come first, as a replica is weighted by the rows of its first feed.
      AppendFeeds(*read->names, batches[rank < filled ? rank : 0], rank >= filled, all[rank]);
      all[rank].insert(all[rank].end(), given.begin(), given.end());
    }
    const std::vector<std::span<const Feed>> spans(all.begin(), all.end());
    RunStep(program, scope, spans, fetch, {}, {&reader, filled});
  }

  // The last step's values, one for each fetch.
  std::vector<Tensor> TakeFetched() {
    if (!joins) return std::move(fetched[0]);
    std::vector<Tensor> joined;
    for (const std::vector<Tensor>& parts : ByFetch(fetched)) joined.push_back(JoinReplicas(parts));
    return joined;
  }

  Poll poll;
  bool joins;
  std::atomic<bool> checks_nan_inf;
  std::mutex profiler_mutex;
  std::shared_ptr<Profiler> new_profiler;
  std::atomic<bool> has_new_profiler = false;
  std::recursive_mutex turn;                // A callback may use the executor that called it.
  std::shared_ptr<ProcessGroup> processes;  // Null if there are no others.
  std::shared_ptr<Worker> worker;
  Builtins builtins;
  Replicas replicas;
  StepCache cache;
  Shards shards;
  Lookahead lookahead;
  std::vector<Batch> batches;
  Fetched fetched;
};

Executor::Executor(const ExecutorOptions& options)
    : impl_(std::make_unique<Impl>(1, WithWorkers(options), false)) {}
Executor::Executor(int replicas, const ExecutorOptions& options)
    : impl_(std::make_unique<Impl>(replicas, WithWorkers(options), true)) {}
Executor::Executor(Executor&&) noexcept = default;
Executor& Executor::operator=(Executor&&) noexcept = default;
Executor::~Executor() = default;

std::vector<Tensor> Executor::Run(const Program& program, Scope& scope, ListView<Feed> feeds,
                                  ListView<std::string> fetch, const RunOptions& options) try {
  const std::span<const Feed> all = feeds;
  const std::lock_guard lock(impl_->turn);
  impl_->Together([&] { impl_->ReadAndRun(program, scope, {&all, 1}, fetch, options.stop); });
  return impl_->TakeFetched();
} catch (const std::bad_alloc&) {
  RethrowAt({});
}

int64_t Executor::RunPass(const Program& program, Scope& scope, Reader reader,
                          const PassOptions& options) try {
  Require(options.period > 0, "the period of reports must be positive, not ", options.period);
  constexpr auto kPollEvery = std::chrono::milliseconds(50);
  auto next_poll = std::chrono::steady_clock::now() + kPollEvery;
  const std::lock_guard lock(impl_->turn);
  int64_t steps = 0;
  std::vector<Feed> feeds;
  impl_->Together([&] {
    ThrowIfStopped(options.stop);
    for (Batch batch; impl_->Take(reader, batch, 0, options.stop); ThrowIfStopped(options.stop)) {
      feeds.clear();
      AppendFeeds(reader.names(), batch, false, feeds);
      const std::span<const Feed> all = feeds;
      const bool reports = ++steps % options.period == 0 && options.report;
      impl_->RunStep(program, scope, {&all, 1}, options.fetch, {}, {&reader, 1, true}, reports);
      if (reports) options.report(steps, impl_->TakeFetched());
      if (impl_->poll && std::chrono::steady_clock::now() > next_poll) {
        impl_->poll();
        next_poll = std::chrono::steady_clock::now() + kPollEvery;
      }
    }
  });
  impl_->replicas.Finish();
  return steps;
} catch (const std::bad_alloc&) {
  RethrowAt({});
}

PlanReport Executor::Report() const {
  const std::lock_guard lock(impl_->turn);
  return impl_->cache.Report();
}

std::string Executor::GraphAsJson(const Program& program, ListView<std::string> feeds,
                                  ListView<std::string> fetch, GraphStage stage) try {
  const std::lock_guard lock(impl_->turn);
  return impl_->cache.GraphAsJson(program.data(), feeds, fetch, stage);
} catch (const std::bad_alloc&) {
  RethrowAt({});
}

void Executor::SetProfiler(std::shared_ptr<Profiler> profiler) {
  const std::lock_guard lock(impl_->profiler_mutex);
  impl_->new_profiler = std::move(profiler);
  impl_->has_new_profiler = true;
}

void Executor::SetCheckNanInf(bool check) { impl_->checks_nan_inf = check; }

ParallelExecutor::ParallelExecutor(int replicas, const ExecutorOptions& options)
    : Executor(replicas, options) {}

int ParallelExecutor::replicas() const { return impl_->replicas.size(); }

std::vector<std::vector<Tensor>> ParallelExecutor::RunReplicas(const Program& program, Scope& scope,
                                                               ListView<std::vector<Feed>> feeds,
                                                               ListView<std::string> fetch,
                                                               const RunOptions& options) try {
  Require(feeds.size() <= 1 || std::ssize(feeds) == replicas(), "there are feeds for ",
          feeds.size(), " replicas, but the executor has ", replicas());
  std::vector<std::span<const Feed>> spans(feeds.begin(), feeds.end());
  if (spans.empty()) spans.emplace_back();
  const std::lock_guard lock(impl_->turn);
  impl_->Together([&] { impl_->ReadAndRun(program, scope, spans, fetch, options.stop); });
  return ByFetch(impl_->fetched);
} catch (const std::bad_alloc&) {
  RethrowAt({});
}

Poll CancelOn(std::stop_token stop) {
  return [stop = std::move(stop)] { ThrowIfStopped(stop); };
}

Tensor JoinReplicas(std::span<const Tensor> parts) {
  Require(!parts.empty(), "there are no values to join");
  const auto rows_of = [](const Tensor& part) {
    return part.shape().rank() > 0 ? part.shape() : Shape{1};
  };
  Shape shape = rows_of(parts[0]);
  shape[0] = 0;
  Tensor joined(parts[0].dtype(), shape);
  for (const Tensor& part : parts) {
    Shape next = rows_of(part);
    const int64_t before = shape[0];
    shape[0] = next[0];
    Require(next == shape && part.dtype() == joined.dtype(), "the replicas' values ",
            parts[0].shape(), " and ", part.shape(),
            " cannot be joined along axis 0; fetch them unmerged");
    shape[0] += before;
    const size_t filled = joined.bytes().size();
    joined.Resize(joined.dtype(), shape);
    std::ranges::copy(part.bytes(), joined.bytes().begin() + filled);
    for (size_t i = joined.offsets().empty() ? 0 : 1; i < part.offsets().size(); ++i) {
      joined.offsets().push_back(before + part.offsets()[i]);
    }
  }
  return joined;
}

}  // namespace plc
