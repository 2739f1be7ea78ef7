// What a profiler collects, from spans of known length and from real steps.
#include "tests/cpp/api/click_model.h"
#include "tests/cpp/program/scratch.h"

namespace plc {
namespace {

using testing::HasSubstr;
using testing::Not;

void Add(Profiler& profiler, const SpanLabel& label, int begin_ms, int end_ms) {
  const Profiler::Clock::time_point start;
  profiler.Add(label, start + std::chrono::milliseconds(begin_ms),
               start + std::chrono::milliseconds(end_ms));
}

int64_t CallsOf(const Profiler& profiler, Activity activity) {
  int64_t calls = 0;
  for (const ProfileRow& row : profiler.Rows()) calls += row.activity == activity ? row.calls : 0;
  return calls;
}

TEST(Profiler, TheSummaryDividesTheTimeAndRanksTheKernels) {
  Profiler profiler;
  for (const int start : {0, 50}) {
    Add(profiler, {Activity::kWaiting, "wait"}, start, start + 30);
    Add(profiler, {Activity::kStep, "step"}, start + 30, start + 50);
    Add(profiler, {Activity::kCompute, "map", "relu", "a.py:2"}, start + 30, start + 34);
    Add(profiler, {Activity::kCompute, "matmul", "mul", "a.py:1"}, start + 34, start + 50);
  }
  EXPECT_EQ(profiler.Summary(),
            "2 step(s) in 100.000 ms: 40.0% running, 0.0% compiling, 60.0% waiting for input, "
            "0.0% between steps.\n"
            "Training is waiting for input. Give the reader more threads, or less to do.\n\n"
            "Share  Total, ms  Calls  Average    Most  Kernel  Op    Source\n"
            "80.0%     32.000      2   16.000  16.000  matmul  mul   a.py:1\n"
            "20.0%      8.000      2    4.000   4.000  map     relu  a.py:2\n");
  EXPECT_THAT(profiler.Summary({.rows = 1}), HasSubstr("4.000  1 more\n"));
}

TEST(Profiler, AFullTraceSaysSoAndTheTableGoesOnCounting) {
  Profiler profiler(2);
  for (int i = 0; i < 5; ++i) Add(profiler, {Activity::kStep, "step"}, i, i + 1);
  EXPECT_EQ(CallsOf(profiler, Activity::kStep), 5);
  EXPECT_THAT(profiler.Summary(), HasSubstr("The trace lacks the last 3 spans."));
  EXPECT_THAT(profiler.Summary(), Not(HasSubstr("Training is waiting")));
}

TEST(Profiler, ItSeesThePassesOfReplicasUntilItIsTakenAway) {
  const ClickModel model;
  Scope scope = model.Start();
  ParallelExecutor executor(2);
  const auto pass = [&] {
    BatchQueue queue(3);
    for (int64_t id = 0; id < 3; ++id) {
      queue.Push({TensorOf<int64_t>({2, 1}, {id, id}), TensorOf<float>({2, 2}, {1, 2, 3, 4}),
                  TensorOf<int64_t>({2, 1}, {0, 1})});
    }
    queue.Close();
    executor.RunPass(model.net.main(), scope, Reader({"id", "x", "label"}, queue));
  };
  const auto profiler = std::make_shared<Profiler>();
  executor.SetProfiler(profiler);
  pass();
  executor.SetProfiler(nullptr);
  pass();
  EXPECT_EQ(CallsOf(*profiler, Activity::kStep), 3);
  EXPECT_EQ(CallsOf(*profiler, Activity::kCompiling), 1);
  EXPECT_EQ(CallsOf(*profiler, Activity::kWaiting), 4);  // The last finds the end.
  EXPECT_EQ(CallsOf(*profiler, Activity::kReading), 2);  // The first batch came before the buffer.
  EXPECT_GE(CallsOf(*profiler, Activity::kCommunication), 6);
  EXPECT_GE(CallsOf(*profiler, Activity::kCompute), 6);
}

}  // namespace
}  // namespace plc
