// The library as a guest in someone else's process.
#include <glog/logging.h>
#include <google/protobuf/timestamp.pb.h>
#include <xmmintrin.h>

#include <atomic>
#include <cfenv>
#include <clocale>
#include <csignal>
#include <set>
#include <thread>

#include "tests/cpp/api/click_model.h"
#include "tests/cpp/program/scratch.h"

namespace plc {
namespace {

// Reads through a pipe, trains on several threads, saves, loads and tears everything down.
void UseTheLibrary() {
  const ScratchFolder folder;
  std::string lines;
  for (int i = 0; i < 4096; ++i) lines += "1 " + std::to_string(i % 50) + " 2 0.5 1e-40 1 1\n";
  WriteFile(folder / "slots", lines);
  const ClickModel model(256);
  Scope scope = model.Start();
  const Dataset dataset({{folder / "slots"}, model.net.Specs({"id", "x", "label"}), "cat"});
  EXPECT_EQ(Executor({.threads = 2}).RunPass(model.net.main(), scope, dataset.Read({1024})), 4);
  EXPECT_EQ(ParallelExecutor(2).RunPass(model.net.main(), scope, dataset.Read({1024})), 4);
  SaveInferenceModel({model.test, {"id", "x"}, {model.click}}, scope, folder / "model");
  LoadInferenceModel(scope, folder / "model");
}

std::vector<void (*)(int)> SignalHandlers() {
  std::vector<void (*)(int)> handlers;
  for (int signal = 1; signal < SIGSYS; ++signal) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

std::vector<int> BlockedSignals() {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  std::vector<int> blocked;
  for (int signal = 1; signal < SIGSYS; ++signal) {
    if (sigismember(&mask, signal) == 1) blocked.push_back(signal);
  }
  return blocked;
}

// Without the flags that record past exceptions.
unsigned FloatingPointMode() { return _mm_getcsr() & ~_MM_EXCEPT_MASK; }

TEST(Host, KeepsItsSignalsLocaleAndFloatingPointMode) {
  EXPECT_EQ(FloatingPointMode(), _MM_MASK_MASK);  // As at the start of any process.
  ASSERT_NE(std::setlocale(LC_ALL, "C.UTF-8"), nullptr);
  std::fesetround(FE_TOWARDZERO);
  const auto handlers = SignalHandlers();
  const auto blocked = BlockedSignals();
  const unsigned mode = FloatingPointMode();
  UseTheLibrary();
  EXPECT_EQ(SignalHandlers(), handlers);
  EXPECT_EQ(BlockedSignals(), blocked);
  EXPECT_EQ(FloatingPointMode(), mode);
  EXPECT_STREQ(std::setlocale(LC_ALL, nullptr), "C.UTF-8");
  std::fesetround(FE_TONEAREST);
  std::setlocale(LC_ALL, "C");
}

TEST(Host, UsesItsOwnGlogAndProtobuf) {
  google::InitGoogleLogging("host");  // Aborts if it has been done before.
  google::protobuf::Timestamp message;
  message.set_seconds(42);
  UseTheLibrary();
  EXPECT_EQ(message.ShortDebugString(), "seconds: 42");
  google::ShutdownGoogleLogging();
}

TEST(Threads, EightCreateRunAndDestroyExecutorsWithSerialResults) {
  const ClickModel model;
  const auto work = [&](int seed) {
    Scope scope = model.Start(seed);
    for (int round = 0; round < 10; ++round)
      model.Train(scope, seed + 3 * round, seed + 3 * round + 3);
    return Contents(scope);
  };
  std::vector<std::map<std::string, std::string>> results(8);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 8; ++i) threads.emplace_back([&, i] { results[i] = work(i); });
  }
  for (int i = 0; i < 8; ++i) EXPECT_EQ(results[i], work(i));
}

TEST(Threads, APredictionDuringTrainingSeesAWholeStep) {
  constexpr int kSteps = 300;
  constexpr int kQuery = 1000;
  const ClickModel model;
  Executor executor;
  std::set<std::vector<float>> possible;
  Scope serial = model.Start();
  for (int step = 0; step <= kSteps; ++step) {
    possible.insert(model.Run(executor, model.test, serial, kQuery));
    if (step < kSteps) model.Run(executor, model.net.main(), serial, step);
  }

  Scope shared = model.Start();
  std::atomic<int> predictions = 0;
  const auto predict = [&](const std::stop_token& stop) {
    for (Executor own; !stop.stop_requested(); ++predictions) {
      EXPECT_TRUE(possible.contains(model.Run(own, model.test, shared, kQuery)));
    }
  };
  const std::jthread first(predict);
  const std::jthread second(predict);
  for (int step = 0; step < kSteps; ++step) {
    while (predictions < 2 * step) std::this_thread::yield();
    model.Run(executor, model.net.main(), shared, step);
  }
  EXPECT_EQ(Contents(shared), Contents(serial));
}

}  // namespace
}  // namespace plc
