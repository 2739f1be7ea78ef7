// Every op case, with its gradients, on GPUs and on the CPU.
#include <set>

#include "framework/base/error.h"
#include "paddle_lite_core/training.h"
#include "tests/cpp/core/expect_close.h"
#include "tests/cpp/core/op_cases.h"
#include "tests/cpp/gpu/gpu_test.h"

namespace plc {
namespace {

using Names = std::vector<std::string>;

constexpr int64_t kFewRows = 7;

double ToleranceFor(DType real, int64_t rows) {
  return real == DType::kFloat64 ? 1e-11 : rows > 100 ? 1e-4 : 1e-5;
}

// The results of `run`, or its error.
struct Outcome {
  std::vector<Tensor> results;
  std::string error;

  template <typename Run>
  explicit Outcome(const Run& run) {
    try {
      results = run();
    } catch (const Error& thrown) {
      error = thrown.what();
    }
  }
};

class EachOp : public GpuTest, public testing::WithParamInterface<size_t> {
 protected:
  void ExpectAsOnTheCpu(DType real, int64_t rows, const BuildOptions& build) const {
    SCOPED_TRACE(StrCat(real, ", ", rows, " rows, ", build.in_place ? "optimised" : "reference"));
    // With no rows some ops have no answer, so the program is made for a few, and given none.
    CaseProgram made(op_, real, rows == 0 ? kFewRows : rows);
    const Names fetch = made.ValuesAndGradients(rows == 0);
    if (rows == 0) made.feeds = FeedsFor(made, real, 0, 0);
    Executor cpu({.build = BuildOptions::Reference()});
    Executor gpu({.build = build, .gpu = {.devices = {0}}});
    const Outcome expected([&] { return made.Run(cpu, fetch); });
    const Outcome actual([&] { return made.Run(gpu, fetch); });
    EXPECT_TRUE(rows == 0 || expected.error.empty()) << expected.error;
    ASSERT_EQ(actual.error, expected.error);
    ExpectClose(actual.results, expected.results, ToleranceFor(real, rows));
  }

  // Other feeds for `made`. If the op refuses them, the loss keeps its weights.
  std::map<std::string, Tensor> FeedsFor(const CaseProgram& made, DType real, int64_t rows,
                                         uint64_t seed) const {
    CaseProgram other(op_, real, rows, seed);
    try {
      other.Differentiate();
    } catch (const Error&) {
      other.feeds.insert(made.feeds.begin(), made.feeds.end());
    }
    return other.feeds;
  }

  const OpCase& op_ = OpCases()[GetParam()];
};

TEST_P(EachOp, OneGpuMatchesTheCpu) {
  for (const DType real : {DType::kFloat32, DType::kFloat64}) {
    for (const BuildOptions& build : {BuildOptions(), BuildOptions::Reference()}) {
      for (const int64_t rows : {int64_t{0}, kFewRows}) ExpectAsOnTheCpu(real, rows, build);
    }
  }
}

TEST_P(EachOp, ManyRowsMatchTheCpu) {
  ExpectAsOnTheCpu(DType::kFloat32, 301, {});
  if (!RunsFullTests()) return;
  const int64_t rows = op_.type.ends_with("conv2d") ? 301 : 6001;
  for (const DType real : {DType::kFloat32, DType::kFloat64}) {
    for (const BuildOptions& build : {BuildOptions(), BuildOptions::Reference()})
      ExpectAsOnTheCpu(real, rows, build);
  }
}

TEST_P(EachOp, AReplayedGraphSeesNewFeeds) {
  CaseProgram made(op_, DType::kFloat32, kFewRows);
  const Names fetch = made.ValuesAndGradients(true);
  Executor cpu({.build = BuildOptions::Reference()});
  Executor gpu({.gpu = {.devices = {0}}});
  uint64_t seed = 0;
  for (const int64_t rows : {7, 7, 7, 7, 7, 7, 4, 7}) {
    SCOPED_TRACE(StrCat("step ", seed));
    made.feeds = FeedsFor(made, DType::kFloat32, rows, seed++);
    ExpectClose(made.Run(gpu, fetch), made.Run(cpu, fetch), 1e-5);
  }
  // The host waits for a size that depends on data, so such a step cannot be captured.
  const std::set<std::string> sized_by_data = {
      "segment_pool", "masked_select",      "where_index",
      "unique",       "unique_consecutive", "range",
      "linspace",     "sequence_pad",       "gru",
      "lstm",         "linear_chain_crf",   "crf_decoding"};
  const bool waits = sized_by_data.contains(op_.type) ||
                     (op_.type == "rnn" && op_.inputs[0].shape[0] < 0) ||
                     (op_.type == "sequence_expand" && op_.inputs[0].kind == CaseInput::kSequences);
  EXPECT_EQ(gpu.Report().replays == 0, waits);
}

class OnReplicas : public EachOp {
 protected:
  // The inputs that have no rows become parameters, so their gradients are combined and applied.
  // Each step returns every replica's values and gradients, and the new parameters.
  std::vector<Tensor> Train(int replicas, const ExecutorOptions& options) const {
    CaseProgram made(op_, DType::kFloat32, kFewRows);
    Names fetch = made.ValuesAndGradients(true);
    Scope scope;
    Names parameters;
    for (const std::string& name : made.sources) {
      const Tensor& value = made.feeds[name];
      if (CaseProgram(op_, DType::kFloat32, 0).feeds[name].shape() != value.shape()) continue;
      made.program.SetVar({.name = name, .shape = value.shape(), .persistable = true});
      scope.Set(name, value.view());
      parameters.push_back(name);
    }
    ParallelExecutor executor(replicas, options);
    if (!made.loss.empty() && !parameters.empty()) {
      Program startup;
      AppendOptimizer(made.program, startup, AppendBackward(made.program, made.loss, parameters),
                      {.learning_rate = 0.002});
      executor.Run(startup, scope);
      fetch.insert(fetch.end(), parameters.begin(), parameters.end());
    }
    std::vector<Tensor> results;
    for (int step = 0; step < 2; ++step) {
      std::vector<std::map<std::string, Tensor>> shards(replicas);
      std::vector<std::vector<Feed>> feeds(replicas);
      for (int rank = 0; rank < replicas; ++rank) {
        shards[rank] = FeedsFor(made, DType::kFloat32, 2 + rank + step, replicas * step + rank);
        for (const std::string& name : parameters) shards[rank].erase(name);
        for (const auto& [name, value] : shards[rank]) feeds[rank].push_back({name, value.view()});
      }
      for (const auto& parts : executor.RunReplicas(made.program, scope, feeds, fetch))
        results.insert(results.end(), parts.begin(), parts.end());
    }
    return results;
  }

  // Where there are too few GPUs, replicas share them.
  void ExpectAsOnCpuReplicas(int replicas) const {
    std::vector<int> devices;
    for (int rank = 0; rank < replicas; ++rank) devices.push_back(rank % Gpus().size());
    ExpectClose(Train(replicas, {.gpu = {.devices = devices}}),
                Train(replicas, {.build = BuildOptions::Reference()}), 1e-5);
  }
};

TEST_P(OnReplicas, TwoGpusMatchTwoCpuReplicas) { ExpectAsOnCpuReplicas(2); }
TEST_P(OnReplicas, FourGpusMatchFourCpuReplicas) { ExpectAsOnCpuReplicas(4); }

std::string CaseName(const testing::TestParamInfo<size_t>& info) {
  return StrCat(OpCases()[info.param].type, '_', info.param);
}

INSTANTIATE_TEST_SUITE_P(, EachOp, testing::Range<size_t>(0, OpCases().size()), CaseName);
// On real GPUs each of these sets up NCCL anew, so the quick part is one case in five.
INSTANTIATE_TEST_SUITE_P(, OnReplicas,
                         testing::Range<size_t>(0, OpCases().size(), RunsFullTests() ? 1 : 5),
                         CaseName);

}  // namespace
}  // namespace plc
