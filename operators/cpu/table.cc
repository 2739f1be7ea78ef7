// Reading a sparse table, and recording in it, or sending to its servers, what a step saw. A
// table's `data` is its State.
#include <algorithm>
#include <optional>

#include "framework/base/error.h"
#include "framework/runtime/remote_table.h"
#include "framework/runtime/state.h"
#include "operators/cpu/cpu_kernel.h"
#include "operators/cpu/kernels.h"
#include "operators/defs/lookup.h"
#include "operators/defs/push.h"
#include "operators/defs/update_step.h"

namespace plc {
namespace {

State& TableOf(const KernelContext& c) { return *c.in(0).as<State>(); }

// The live ids of the inputs (ids, count) from `at` on.
std::span<const int64_t> LiveIds(const KernelContext& c, size_t at = 1) {
  return {c.in(at).as<int64_t>(), static_cast<size_t>(*c.in(at + 1).as<int64_t>())};
}

// Gives the error of a lookup in a dense table of `rows` rows.
void CheckRange(const KernelContext& c, int64_t rows) {
  constexpr size_t kPlaces = 3;
  const std::span<const int64_t> ids = LiveIds(c);
  const auto bad = std::ranges::find_if(ids, [&](int64_t id) { return id < 0 || id >= rows; });
  if (bad == ids.end()) return;
  for (size_t input = kPlaces; input < c.inputs.size(); ++input) {
    const std::span places(c.in(input).as<int32_t>(), c.in(input).elements());
    const auto place = std::ranges::find(places, bad - ids.begin());
    if (place == places.end()) continue;
    const Value& member = *c.node.inputs[input];
    ErrorSite site = c.node.SiteOf(input - kPlaces);
    if (!member.name.empty()) site.variable = member.name;
    FailAt(site, ErrorCode::kInvalidArgument, "the id ", *bad, " at position ",
           place - places.begin(), " of ", Label(member), " is out of range; ",
           Label(*c.node.inputs[0]), " has ", rows, " rows");
  }
}

std::unique_ptr<Kernel> MakePull(const Node& node, bool /*tuned*/) {
  std::optional<Admission> policy;
  if (node.attrs.Flag("training")) policy = Admission::Parse(node.attrs.Text("entry"));
  return KernelOf([policy, dense_rows = node.attrs.Int("dense_rows")](const KernelContext& c) {
    if (dense_rows > 0) CheckRange(c, dense_rows);
    const std::span<const int64_t> ids = LiveIds(c);
    const State& state = TableOf(c);
    auto* rows = c.out().as<float>();
    if (state.remote)
      return policy ? state.remote->Pull(ids, *policy, rows) : state.remote->Read(ids, rows);
    const int64_t width = c.out().shape[1];
    RowHint* hints = c.outputs.size() > 1 ? c.out(1).as<RowHint>() : nullptr;
    Cpu(c).For(std::ssize(ids), 64 + width, [&](Range range) {
      state.table->Pull(ids.subspan(range.begin, range.size()), policy ? &*policy : nullptr,
                        rows + range.begin * width,
                        hints != nullptr ? hints + range.begin : nullptr);
    });
  });
}

// The sightings of a node whose inputs start as those of `admit` do.
class SightingsOfStep {
 public:
  explicit SightingsOfStep(const Node& node)
      : policy_(Admission::Parse(node.attrs.Text("entry"))) {}

  const Admission& policy() const { return policy_; }

  // They stay valid for as long as the inputs do.
  Sightings Read(const KernelContext& c) {
    const auto* occurrences = c.in(3).as<double>();
    counts_.assign(occurrences, occurrences + LiveIds(c).size());
    if (policy_.kind != Admission::kShowClick) return {LiveIds(c), counts_};
    return {LiveIds(c),
            counts_,
            {c.in(4).as<float>(), counts_.size()},
            {c.in(5).as<float>(), counts_.size()}};
  }

 private:
  Admission policy_;
  std::vector<int64_t> counts_;
};

// The replicas of a process share a table and have gathered the same totals, so one of them writes.
class AdmitKernel final : public Kernel {
 public:
  AdmitKernel(const Node& node, bool /*tuned*/)
      : sightings_(node), has_hints_(node.attrs.Flag("hints")) {}

  void Reserve(const KernelContext& c) override {
    if (!c.replica.writes_tables) return;
    seen_ = sightings_.Read(c);
    // Only the table's update reads them after this, and gains from those that Admit adds.
    if (has_hints_) seen_.hints = c.inputs.back()->as<RowHint>();
    TableOf(c).table->Reserve(seen_, sightings_.policy());
  }

  void Run(const KernelContext& c) override {
    if (c.replica.writes_tables)
      TableOf(c).table->Admit(seen_, sightings_.policy(), &Cpu(c).team());
  }

 private:
  SightingsOfStep sightings_;
  bool has_hints_;
  Sightings seen_ = {};
};

class PushKernel final : public Kernel {
 public:
  PushKernel(const Node& node, bool /*tuned*/)
      : sightings_(node),
        rule_(UpdateRule::From(node.attrs)),
        gradient_(node.attrs.Int("gradient")),
        sees_(node.attrs.Flag("sees")),
        has_own_part_(node.attrs.Flag("own_part")),
        has_own_gradient_(node.attrs.Flag("own_gradient")),
        weighted_(node.attrs.Flag("weighted")) {}

  void Run(const KernelContext& c) override {
    // A careful run repeats a step that has failed, only to find out why.
    if (c.replica.careful || (!has_own_part_ && c.replica.rank != 0)) return;
    TablePush push{.part = c.replica.rank};
    if (sees_) {
      push.policy = &sightings_.policy();
      push.seen = sightings_.Read(c);
    }
    const std::optional<RowUpdate> update = UpdateOf(c);
    if (update) {
      push.update = &*update;
      push.ids = LiveIds(c, gradient_);
      push.rows = c.in(gradient_ + 2).as<float>();
      push.weight = WeightOf(c.replica);
    }
    const RemoteTable& table = *TableOf(c).remote;
    table.client().Push(table.name(), push);
  }

 private:
  static float NumberIn(const TensorRef& x) {
    return x.dtype == DType::kFloat32 ? *x.as<float>() : static_cast<float>(*x.as<double>());
  }

  // Nothing if the table is not trained, or the step is skipped.
  std::optional<RowUpdate> UpdateOf(const KernelContext& c) const {
    const size_t rate = gradient_ + 3;
    if (gradient_ == 0 || (rule_.gated && *c.in(rate + 1).as<bool>())) return std::nullopt;
    auto step = UpdateStep<float>::Of(rule_);
    step.SetRate(NumberIn(c.in(rate)));
    if (rule_.kind == UpdateRule::kAdam)
      step.CorrectBias(NumberIn(c.in(c.inputs.size() - 2)), NumberIn(*c.inputs.back()));
    return RowUpdate::Of(step, rule_.initial_moment);
  }

  float WeightOf(const Replica& replica) const {
    if (!has_own_gradient_) return replica.rank == 0 ? 1 : 0;
    return weighted_ ? static_cast<float>(replica.share) : 1;
  }

  SightingsOfStep sightings_;
  UpdateRule rule_;
  size_t gradient_;
  bool sees_;
  bool has_own_part_;
  bool has_own_gradient_;
  bool weighted_;
};

class EndPushKernel final : public Kernel {
 public:
  EndPushKernel(const Node& /*node*/, bool /*tuned*/) {}

  void Reserve(const KernelContext& c) override {
    Client& client = TableOf(c).remote->client();
    if (client.options().sync) client.Flush();
  }
  void Run(const KernelContext& /*context*/) override {}
};

}  // namespace

void AddTableKernels(KernelRegistry& kernels) {
  kernels.Add(kPull.name, MakePull);
  kernels.Add(kAdmit.name, FromClass<AdmitKernel>);
  kernels.Add(kPush.name, FromClass<PushKernel>);
  kernels.Add(kEndPush.name, FromClass<EndPushKernel>);
}

}  // namespace plc
