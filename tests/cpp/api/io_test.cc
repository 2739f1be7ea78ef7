#include <atomic>
#include <thread>

#include "tests/cpp/api/click_model.h"
#include "tests/cpp/program/scratch.h"

namespace plc {
namespace {

class Files : public testing::Test {
 protected:
  Files() {
    model_.Train(scope_, 0, 5);
    Save(model_.net.main(), scope_, state_);
    SaveInferenceModel({model_.net.main(), {"id", "x"}, {model_.click}}, scope_, served_);
  }

  // Each loads into a scope that an error must leave empty.
  static auto Loading(const std::function<void(Scope&)>& load) {
    return [load] {
      Scope scope;
      try {
        load(scope);
      } catch (const Error&) {
        EXPECT_THAT(scope.Names(), testing::IsEmpty());
        throw;
      }
    };
  }
  auto LoadingState(const Program& program) {
    return Loading([=, this](Scope& scope) { Load(program, scope, state_); });
  }
  auto LoadingModel() {
    return Loading([this](Scope& scope) { LoadInferenceModel(scope, served_); });
  }

  ScratchFolder folder_;
  std::string state_ = folder_ / "new/folders/state";
  std::string served_ = folder_ / "model";
  ClickModel model_;
  Scope scope_ = model_.Start();
};

TEST_F(Files, ResumingEqualsNotStopping) {
  for (const Entry& entry : {Entry(CountFilterEntry{3}), Entry(ProbabilityEntry{0.3})}) {
    const ClickModel model(4, entry);
    Scope straight = model.Start();
    model.Train(straight, 0, 5);
    Save(model.net.main(), straight, state_);
    model.Train(straight, 5, 10);
    Scope resumed;
    Load(model.net.main(), resumed, state_);
    model.Train(resumed, 5, 10);
    EXPECT_EQ(Contents(resumed), Contents(straight));
  }
}

TEST_F(Files, ALoadTakesEffectInAnExecutorThatHasAlreadyRun) {
  ParallelExecutor executor(2);
  const auto first = model_.Run(executor, model_.net.main(), scope_, 5);
  const auto after = Contents(scope_);
  Load(model_.net.main(), scope_, state_);
  EXPECT_EQ(model_.Run(executor, model_.net.main(), scope_, 5), first);
  EXPECT_EQ(Contents(scope_), after);
}

TEST_F(Files, AnInferenceModelPredictsAsTheTestProgramDoes) {
  Scope served;
  const InferenceModel model = LoadInferenceModel(served, served_);
  EXPECT_THAT(served.Names(),
              testing::ElementsAre("fc_0.b_0", "fc_0.w_0", "fc_1.b_0", "fc_1.w_0", "table"));
  Executor executor;
  EXPECT_EQ(model_.Run(executor, model.program, served, 7),
            model_.Run(executor, model_.test, scope_, 7));
}

TEST_F(Files, MissingFilesAreErrors) {
  std::filesystem::remove(state_ + ".plctables");
  EXPECT_THAT(LoadingState(model_.test), FailsWith("the table 'table' is missing"));
  std::filesystem::remove(state_ + ".pdparams");
  EXPECT_THAT(LoadingState(model_.test), FailsWith("no file", "state.pdparams"));
  for (const char* suffix : {".pdiparams", ".pdmodel"}) {
    std::filesystem::remove(served_ + suffix);
    EXPECT_THAT(LoadingModel(), FailsWith("no file", suffix));
  }
}

TEST_F(Files, AMismatchListsEveryDifference) {
  ClickModel wider(6);
  wider.net.Parameter("extra", {1});
  wider.net.SparseEmbedding("id", 2, {"other"});
  EXPECT_THAT(LoadingState(wider.net.main()),
              FailsWith("'fc_0.w_0' is float32 [5, 4], but the program declares float32 [5, 6]",
                        "'fc_0.b_0'", "'fc_1.w_0_moment2_0'", "'extra' is missing", "'other'"));
}

TEST_F(Files, SavingBeforeStartupIsAnErrorThatKeepsTheOldSave) {
  EXPECT_THAT([&] { Save(model_.net.main(), Scope(), state_); }, FailsWith("startup", "'table'"));
  EXPECT_THAT([&] { Save(model_.net.main(), scope_, folder_ / ""); }, FailsWith("folder/model"));
  Scope loaded;
  Load(model_.net.main(), loaded, state_);
  EXPECT_EQ(Contents(loaded), Contents(scope_));
}

TEST_F(Files, AWrongParameterFileNamesTheVariable) {
  const std::string path = served_ + ".pdiparams";
  const std::string bytes = ReadFile(path);
  // A 20-byte start, a header of 2 bytes and 2 for each axis, and the elements.
  const std::map<size_t, std::string> ends = {
      {40, "'fc_0.b_0'"}, {146, "'fc_0.w_0'"}, {174, "'fc_1.b_0'"}, {216, "'fc_1.w_0'"}};
  ASSERT_EQ(bytes.size(), 216);
  for (size_t size = 0; size < bytes.size(); ++size) {
    WriteFile(path, bytes.substr(0, size));
    EXPECT_THAT(LoadingModel(), FailsWith(ends.upper_bound(size)->second)) << size;
  }
  WriteFile(path, bytes + bytes.substr(0, 40));
  EXPECT_THAT(LoadingModel(), FailsWith("more tensors", "'fc_1.w_0'"));
  WriteFile(path, bytes.substr(146, 28) + bytes.substr(40));
  EXPECT_THAT(LoadingModel(), FailsWith("'fc_0.b_0' is float32 [1]", "[4]"));
}

TEST_F(Files, ACutPickleNamesTheVariable) {
  const std::string bytes = ReadFile(state_ + ".pdparams");
  std::string variable;
  for (size_t size = 0; size < bytes.size(); ++size) {
    const std::string cut = bytes.substr(0, size);
    for (const char* name : {"fc_0.b_0", "fc_0.w_0", "fc_1.b_0", "fc_1.w_0"}) {
      if (cut.ends_with(name)) variable = name;
    }
    WriteFile(state_ + ".pdparams", cut);
    EXPECT_THAT(LoadingState(model_.test), FailsWith("state.pdparams", variable)) << size;
  }
}

TEST_F(Files, ATensorLargerThanItsFileIsRefusedBeforeItIsAllocated) {
  using namespace std::string_literals;
  const std::string header = "\x08\x05\x10\x80\x80\x80\x80\x80\x04";  // float32 [2^37]
  WriteFile(served_ + ".pdiparams", std::string(16, '\0') + "\x09\0\0\0"s + header);
  EXPECT_THAT(LoadingModel(), FailsWith("'fc_0.b_0'", "cut short"));
}

TEST_F(Files, CutAndMutatedFilesLoadOrFailCleanly) {
  std::mt19937 random(1);
  for (const std::string& path :
       {served_ + ".pdmodel", served_ + ".pdiparams", state_ + ".pdparams", state_ + ".pdopt"}) {
    const std::string bytes = ReadFile(path);
    const auto load = path.starts_with(served_) ? LoadingModel() : LoadingState(model_.net.main());
    for (int trial = 0; trial < 600; ++trial) {
      std::string mutated = bytes;
      for (int i = 0; i <= trial % 3; ++i) mutated[random() % bytes.size()] = random();
      WriteFile(path, mutated);
      try {
        load();
      } catch (const Error& error) {
        EXPECT_NE(error.code(), ErrorCode::kOutOfMemory) << error.what();
      }
    }
    for (size_t size = 0; size < bytes.size(); size += 1 + size / 50) {
      WriteFile(path, bytes.substr(0, size));
      EXPECT_THROW(load(), Error) << path << " " << size;
    }
    WriteFile(path, bytes);
  }
}

TEST_F(Files, AMutatedModelThatLoadsPredictsOrFailsCleanly) {
  const std::string bytes = ReadFile(served_ + ".pdmodel");
  std::mt19937 random(2);
  int predicted = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    std::string mutated = bytes;
    mutated[random() % bytes.size()] ^= 1 << random() % 7;
    WriteFile(served_ + ".pdmodel", mutated);
    try {
      Scope scope;
      Executor executor;
      model_.Run(executor, LoadInferenceModel(scope, served_).program, scope, 1);
      ++predicted;
    } catch (const Error& error) {
      EXPECT_NE(error.code(), ErrorCode::kInternal) << error.what();
    }
  }
  EXPECT_GT(predicted, 100);
}

// Every step gives one new id the same gradient. Its row after that step, and after one more from
// the restored moments, can then be compared with those of any other id.
TEST(Tables, ASaveBesideFourTrainersHasWholeRowsWithTheirOptimizerState) {
  Net net;
  const auto ids = net.Data("ids", DType::kInt64, {-1, 1});
  const auto rows = net.SparseEmbedding(ids, 64, {"table", AlwaysEntry{}, Constant{8}});
  net.Minimize(net.Mean(rows), {Momentum{0.5F}, 64});  // A row goes from 8 to 7, then to 5.5.
  const auto step = [&](Executor& executor, Scope& scope, int64_t id) {
    executor.Run(net.main(), scope, {{{ids, {DType::kInt64, {1, 1}, &id}}}});
  };
  Scope scope;
  Executor().Run(net.startup(), scope);
  const ScratchFolder folder;
  std::atomic<int64_t> next = 0;
  {
    std::vector<std::jthread> trainers;
    for (int i = 0; i < 4; ++i) {
      trainers.emplace_back([&](const std::stop_token& stop) {
        Executor executor;
        while (!stop.stop_requested() && next < 20000) step(executor, scope, next++);
      });
    }
    while (next < 200) std::this_thread::yield();
    Save(net.main(), scope, folder / "state");
  }

  Scope restored;
  Load(net.main(), restored, folder / "state");
  const int64_t saved = restored.StatsOf("table").rows;
  Executor executor;
  int64_t found = 0;
  for (int64_t id = 0; id < next; ++id) {
    const auto row = [&] { return FloatsOf(restored.RowsOf("table", {&id, 1})); };
    if (row() == std::vector<float>(64, 0)) continue;
    ++found;
    ASSERT_EQ(row(), std::vector<float>(64, 7));
    step(executor, restored, id);
    ASSERT_EQ(row(), std::vector<float>(64, 5.5F));
  }
  EXPECT_EQ(found, saved);
  EXPECT_GT(found, 190);
}

}  // namespace
}  // namespace plc
