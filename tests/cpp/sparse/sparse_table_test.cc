#include "framework/sparse/sparse_table.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "framework/sparse/table_file.h"
#include "tests/cpp/program/scratch.h"
#include "tests/cpp/sparse/table_steps.h"

namespace plc {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Key;

TEST(Admission, ParsesPaddlesEntries) {
  EXPECT_EQ(Admission::Parse("none").kind, Admission::kAlways);
  EXPECT_EQ(Admission::Parse("count_filter_entry:10").count, 10);
  EXPECT_EQ(Admission::Parse("probability_entry:1e-05").probability, 1e-5);
  const Admission policy = Admission::Parse("show_click_entry:shows:clicks");
  EXPECT_EQ(policy.show, "shows");
  EXPECT_EQ(policy.click, "clicks");
}

TEST(Admission, RefusesMalformedEntriesByName) {
  for (const char* entry :
       {"count_filter_entry", "count_filter_entry:-1", "count_filter_entry:2x",
        "count_filter_entry:16777217", "probability_entry:1", "probability_entry:nan",
        "show_click_entry:show", "show_click_entry:show:", "lru:3"}) {
    EXPECT_THAT([&] { Admission::Parse(entry); }, FailsWith(entry));
  }
}

TEST(Admission, TakesTheSettingsOfAScore) {
  const Admission policy =
      Admission::Parse("show_click_entry:s:c;click_coeff=3;embedx_threshold=7;nonclk_coeff=0.5");
  EXPECT_EQ(policy.click, "c");
  SparseTable table(kSevens);
  // Scores of 0.5 * 2 + 3 * 2 = 7, of 6.5, and of nothing.
  Step(table, policy, {Ids{1, 2, 3}, Ids{1, 1, 1}, Floats{4, 3, -9}, Floats{2, 2, 0}});
  EXPECT_THAT(Pull(table, {1, 2}, &policy), ElementsAre(7, 7, 0, 0));
  EXPECT_THAT(Contents(table)[3], ElementsAre(0, 0));
  for (const std::string setting : {"click_coeff", "click_coeff=-1", "nonclk_coeff=nan", "lr"}) {
    EXPECT_THAT([&] { Admission::Parse("show_click_entry:s:c;" + setting); }, FailsWith(setting));
  }
}

TEST(SparseTable, ThresholdThreeDropsTwoPushesAndThenGivesTheInitialValue) {
  SparseTable table(kSevens);
  const Admission policy = Admission::Parse("count_filter_entry:3");
  EXPECT_THAT(Step(table, policy, Ids{5}, 1), Each(0));
  EXPECT_THAT(Step(table, policy, Ids{5}, 1), Each(0));
  EXPECT_EQ(table.waiting(), 1);
  EXPECT_THAT(Pull(table, {5}), Each(0));
  EXPECT_THAT(Step(table, policy, Ids{5}, 1), Each(7));
  EXPECT_THAT(Pull(table, {5}), Each(8));
  EXPECT_EQ(table.waiting(), 0);
  EXPECT_EQ(table.rows(), 1);
}

TEST(SparseTable, RepeatsWithinAStepCountFromTheNextStep) {
  SparseTable table(kSevens);
  const Admission policy = Admission::Parse("count_filter_entry:3");
  EXPECT_THAT(Step(table, policy, Sightings{Ids{5}, Ids{4}}), Each(0));
  EXPECT_THAT(Step(table, policy, Ids{5}), Each(7));
}

TEST(SparseTable, PullingAndReservingChangeNothing) {
  SparseTable table(kSevens);
  const Admission policy;
  const Ids ids = IdRange(0, 1000);
  EXPECT_THAT(Pull(table, ids, &policy), Each(7));
  table.Reserve({ids, ids}, policy);
  EXPECT_THAT(Pull(table, ids), Each(0));
  EXPECT_EQ(table.rows() + table.waiting() + table.history().steps, 0);
}

TEST(SparseTable, ProbabilityAdmitsItsShareAtEachStep) {
  SparseTable table(kSevens);
  const Admission policy = Admission::Parse("probability_entry:0.1");
  const Ids ids = IdRange(0, 20000);
  const Floats pulled = Step(table, policy, ids);
  EXPECT_EQ(pulled, Pull(table, ids));
  EXPECT_NEAR(table.rows(), 2000, 170);  // Four deviations.
  Step(table, policy, ids);
  EXPECT_NEAR(table.rows(), 3800, 220);
}

TEST(SparseTable, HintsSurviveGrowthButNotASave) {
  SparseTable table(kSevens);
  const Admission always;
  const auto hints = [&] {
    Floats rows(6);
    Ids found(3);
    table.Pull(Ids{11, 10, -5}, &always, rows.data(), found.data());
    return found;
  };
  Step(table, always, Ids{10, 11});
  Step(table, always, IdRange(100, 5000));
  EXPECT_THAT(hints(), ElementsAre(1, 0, -1));
  table.BeginSave({1});
  EXPECT_THAT(hints(), Each(-1));
}

TEST(SparseTable, AdmitGivesHintsToTheIdsThatHaveRows) {
  SparseTable table(kSevens);
  const Admission policy = Admission::Parse("count_filter_entry:2");
  Step(table, policy, Ids{10, 11});
  Step(table, policy, Ids{11});
  const Ids ids = {12, 10, 11};
  const Ids counts = {1, 1, 1};
  Ids hints = {-1, -1, -1};
  const Sightings seen{.ids = ids, .counts = counts, .hints = hints.data()};
  table.Reserve(seen, policy);
  table.Admit(seen, policy);
  EXPECT_THAT(hints, ElementsAre(-1, 1, 0));
}

TEST(SparseTable, ShowClickAdmitsOnceTheScoreIsTen) {
  SparseTable table(kSevens);
  const Admission policy = Admission::Parse("show_click_entry:s:c");
  const Ids ids = {1, 2};
  const Ids counts = {1, 1};
  const Floats shows = {1, 1};
  const Floats clicks = {0, 1};  // Scores of 0.1 and 1 a step.
  for (int step = 0; step <= 100; ++step) {
    const Floats pulled = Step(table, policy, {ids, counts, shows, clicks});
    EXPECT_EQ(pulled[0], step >= 100 ? 7 : 0) << step;
    EXPECT_EQ(pulled[2], step >= 10 ? 7 : 0) << step;
  }
}

TEST(SparseTable, AnIdsFirstRowDependsOnlyOnTheKey) {
  SparseTable first(kUniformRows);
  SparseTable second(kUniformRows);
  SparseTable other({kUniformRows.width, kUniformRows.initial, 100});
  Step(first, {}, Ids{0, -1, INT64_MIN, INT64_MAX});
  for (const int64_t id : Ids{INT64_MAX, 12, INT64_MIN, -1, 0}) Step(second, {}, Ids{id});
  const Ids ids = {0, -1, INT64_MIN, INT64_MAX};
  const Floats rows = Pull(first, ids);
  EXPECT_EQ(rows, Pull(second, ids));
  EXPECT_NE(rows, Step(other, {}, ids));
  EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), rows.size());
  EXPECT_THAT(rows, Each(testing::AllOf(testing::Ge(1), testing::Le(2))));
}

TEST(SparseTable, ANewOptimizerKeepsWeightsAndReservedRoom) {
  SparseTable table(kSevens);
  table.UseOptimizer("adagrad", Floats{0.5F});
  Step(table, {}, Ids{1}, 1);
  table.UseOptimizer("adagrad", Floats{0.5F});
  EXPECT_THAT(Contents(table)[1], ElementsAre(0, 0, 8, 8, 1.5F, 1.5F));
  const Ids ids = IdRange(2, 5000);
  const Ids counts(ids.size(), 1);
  table.Reserve({ids, counts}, {});
  table.UseOptimizer("adam", Floats{2, 3});
  table.Admit({ids, counts}, {});
  EXPECT_THAT(Contents(table)[1], ElementsAre(0, 0, 8, 8, 2, 2, 3, 3));
  EXPECT_THAT(Contents(table)[5001], ElementsAre(0, 0, 7, 7, 2, 2, 3, 3));
}

TEST(SparseTable, AgreesWithAMapThroughGrowth) {
  constexpr int kWidth = 300;  // Wide enough for the rows to fill several chunks.
  SparseTable table({kWidth, {Distribution::kConstant, 7}, 3});
  const Admission policy = Admission::Parse("count_filter_entry:2");
  std::map<int64_t, int> seen;
  std::mt19937_64 random(1);
  for (int step = 0; step < 60; ++step) {
    std::set<int64_t> distinct;
    for (int i = random() % 2000; i > 0; --i) distinct.insert(random() % 30000 << 49);
    const Ids ids(distinct.begin(), distinct.end());
    const Floats pulled = Step(table, policy, ids, 1);
    for (size_t i = 0; i < ids.size(); ++i) {
      const int before = seen[ids[i]]++;
      ASSERT_EQ(pulled[i * kWidth + i % kWidth], before == 0 ? 0 : 6 + before);
    }
  }
  EXPECT_EQ(table.rows(), std::ranges::count_if(seen, [](auto id) { return id.second > 1; }));
  EXPECT_EQ(table.rows() + table.waiting(), seen.size());
}

TEST(SparseTable, MemoryStaysWithinItsBudget) {
  SparseTable waiting({16});
  SparseTable admitted({16});
  for (int64_t count = 0; count < 600000;) {
    const Ids ids = IdRange(count, 1000);
    count += 1000;
    Step(waiting, Admission::Parse("count_filter_entry:2"), ids);
    Step(admitted, {}, ids);
    if (count < 100000) continue;
    ASSERT_LE(waiting.bytes(), 24 * count);
    // Rows that are not yet in use take address space, but no memory.
    ASSERT_LE(admitted.bytes(), (64 + 24) * count + (8 << 20));
  }
}

TEST(Shrink, DeletesRowsAndWaitingIdsThatReachTheAge) {
  SparseTable table(kSevens);
  const Admission policy = Admission::Parse("count_filter_entry:2");
  Step(table, policy, Ids{1, 2, 3, 4});
  Step(table, policy, Ids{1, 2}, 1);
  EXPECT_EQ(table.Shrink({2}), 0);
  Step(table, policy, Ids{1});
  Pull(table, {2, 3});  // A test-mode pull keeps nothing young.
  EXPECT_EQ(table.Shrink({2}), 3);
  EXPECT_THAT(Contents(table), ElementsAre(Key(1)));
  EXPECT_THAT(Step(table, policy, Ids{1, 2, 3}), ElementsAre(8, 8, 0, 0, 0, 0));
  EXPECT_THAT(Step(table, policy, Ids{2}), Each(7));
}

TEST(Shrink, DecaysScoresAndDeletesTheLowOnes) {
  SparseTable table(kSevens);
  const Admission policy = Admission::Parse("show_click_entry:s:c;embedx_threshold=2");
  const Ids ids = {1, 2, 3};
  Step(table, policy, {ids, ids, Floats{40, 16, 15}, Floats(3)});
  Step(table, policy, {ids, ids, Floats(3), Floats(3)});
  ASSERT_EQ(table.rows(), 1);
  const ShrinkRule halve{.decay = 0.5, .min_score = 0.8};
  EXPECT_EQ(table.Shrink(halve), 1);  // The scores are 2, 0.8 and 0.75.
  EXPECT_THAT(Contents(table)[1], ElementsAre(1, 20, 7, 7));
  EXPECT_THAT(Contents(table)[2], ElementsAre(1, 8));
  EXPECT_EQ(table.Shrink(halve), 1);
  EXPECT_EQ(table.Shrink(halve), 1);
  EXPECT_EQ(table.rows() + table.waiting(), 0);
}

TEST(Shrink, RefusesARuleOutOfRange) {
  SparseTable table(kSevens);
  Step(table, {}, Ids{1});
  EXPECT_THAT([&] { table.Shrink({0}); }, FailsWith("from 1 to 255"));
  EXPECT_THAT([&] { table.Shrink({256}); }, FailsWith("not 256"));
  EXPECT_THAT([&] { table.Shrink({.decay = 1.5}); }, FailsWith("1.5"));
  EXPECT_THAT([&] { table.Shrink({.min_score = NAN}); }, FailsWith("nan"));
  for (int age = 1; age < 255; ++age) ASSERT_EQ(table.Shrink({255}), 0);
  EXPECT_EQ(table.Shrink({255}), 1);
}

TEST(Shrink, AgreesWithAMapAndReusesMemory) {
  struct Known {
    int seen = 0;
    int age = 0;
  };
  SparseTable table(kSevens);
  const Admission policy = Admission::Parse("count_filter_entry:2");
  std::map<int64_t, Known> known;
  std::mt19937_64 random(2);
  int64_t early_bytes = 0;
  for (int step = 0; step < 200; ++step) {
    std::set<int64_t> distinct;
    for (int i = 0; i < 300; ++i) distinct.insert(step * 200 + random() % 1500);
    const Ids ids(distinct.begin(), distinct.end());
    const Floats pulled = Step(table, policy, ids, 1);
    for (size_t i = 0; i < ids.size(); ++i) {
      const int before = known[ids[i]].seen;
      ASSERT_EQ(pulled[2 * i], before == 0 ? 0 : 6 + before);
      known[ids[i]] = {before + 1};
    }
    if (step % 50 == 25) table.UseOptimizer(std::to_string(step), {});
    if (step % 2 == 0) continue;
    for (auto& [id, entry] : known) ++entry.age;
    ASSERT_EQ(table.Shrink({3}), std::erase_if(known, [](auto id) { return id.second.age >= 3; }));
    if (step < 30) early_bytes = table.bytes();
    ASSERT_LE(table.bytes(), early_bytes * 5 / 4);
  }
  EXPECT_EQ(table.rows(), std::ranges::count_if(known, [](auto id) { return id.second.seen > 1; }));
}

TEST(Shrink, GivesBackTheMemoryOfWaitingIds) {
  SparseTable table(kSevens);
  const Admission policy = Admission::Parse("count_filter_entry:9");
  for (int first = 0; first < 60000; first += 500) {
    if (first == 50000) table.Shrink({2});
    Step(table, policy, IdRange(first, 500));
  }
  table.Shrink({2});
  EXPECT_EQ(table.waiting(), 10000);
  EXPECT_LE(table.bytes(), 24 * 10000);
}

class TableFile : public testing::Test {
 protected:
  TableFile() {
    table_.UseOptimizer("adam", Floats{0, 0.25F});
    Step(table_, policy_, Ids{1, 2, -3});
    Step(table_, policy_, Ids{1, 2, -3, 4});
    Step(table_, policy_, Ids{1, -3}, 0.5F);
    table_.Shrink({});
  }

  std::string Write(SaveMode mode = SaveMode::kFull) {
    std::filesystem::remove(path_);
    OutputFile file(path_);
    WriteTables(file, std::vector{SourceOf("a", empty_, mode), SourceOf("t", table_, mode)});
    file.Sync();
    return ReadFile(path_);
  }

  std::unique_ptr<SparseTable> Read(std::string_view bytes) {
    WriteFile(path_, bytes);
    InputFile file = InputFile::Open(path_).value();
    auto tables = ReadTables(file, [](const std::string& name) { return name == "t"; });
    EXPECT_EQ(tables.size(), 1);
    return std::move(tables["t"]);
  }

  ScratchFolder folder_;
  std::string path_ = folder_ / "tables";
  Admission policy_ = Admission::Parse("count_filter_entry:3");
  SparseTable empty_{kSevens};
  SparseTable table_{kUniformRows};
};

TEST_F(TableFile, RestoresEveryRecordExactly) {
  for (int step = 0; step < 4; ++step) Step(table_, policy_, IdRange(step * 9000, 40000), 0.125F);
  const auto loaded = Read(Write());
  EXPECT_EQ(Contents(*loaded), Contents(table_));
  EXPECT_EQ(loaded->history().steps, 7);
  EXPECT_EQ(loaded->history().optimizer, "adam");
  EXPECT_THAT(loaded->history().initial_state, ElementsAre(0, 0.25F));
}

TEST_F(TableFile, AnIdSeenTwiceIsAdmittedByTheFirstPullAfterLoading) {
  const auto loaded = Read(Write());
  const Floats pulled = Step(*loaded, policy_, Ids{2, 4});
  EXPECT_GE(pulled[0], 1);
  EXPECT_EQ(pulled[3], 0);
  EXPECT_EQ(pulled, Step(table_, policy_, Ids{2, 4}));
}

TEST_F(TableFile, WeightsAloneLeaveOutWaitingIdsAndOptimizerState) {
  const auto loaded = Read(Write(SaveMode::kWeights));
  EXPECT_EQ(Pull(*loaded, {1, 2, -3}), Pull(table_, {1, 2, -3}));
  EXPECT_EQ(loaded->waiting(), 0);
  EXPECT_TRUE(loaded->history().initial_state.empty());
}

TEST_F(TableFile, EveryCutAndEveryChangedByteIsAnError) {
  const std::string bytes = Write();
  for (size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_THROW(Read(bytes.substr(0, at)), Error) << at;
    std::string changed = bytes;
    changed[at] ^= 1 << at % 8;
    EXPECT_THROW(Read(changed), Error) << at;
  }
  EXPECT_THROW(Read(bytes + "x"), Error);
}

TEST_F(TableFile, ALaterVersionIsRefusedByNumber) {
  std::string bytes = Write();
  bytes[8] = 2;
  EXPECT_THAT([&] { Read(bytes); }, FailsWith("version 2"));
}

}  // namespace
}  // namespace plc
