#include "framework/program/prune.h"

#include <string>
#include <vector>

#include "framework/program/blocks.h"
#include "tests/cpp/program/scratch.h"

namespace plc {
namespace {

using Names = std::vector<std::string>;
using testing::ElementsAre;

class Prune : public testing::Test {
 protected:
  // Declares new names in block 0; those that start with a capital letter persist.
  OpSpec& Add(const std::string& type, const Names& inputs, const Names& outputs, int block = 0) {
    for (const Names& names : {inputs, outputs}) {
      for (const std::string& name : names) {
        program_.SetVar(0, {.name = name, .persistable = name[0] < 'a'});
      }
    }
    return program_.MutableOps(block).emplace_back(
        OpSpec{type, {{"X", inputs}}, {{"Out", outputs}}});
  }

  static Names Types(const ProgramData& program, int block = 0) {
    Names types;
    for (const OpSpec& op : program.block(block).ops) types.push_back(op.type);
    return types;
  }

  ProgramData program_;
};

TEST_F(Prune, TestCopyDropsTrainingAndWhatDependsOnIt) {
  Add("conditional_block", {}, {"Rate"}).attrs = {{"op_role", kRoleRateSchedule},
                                                  {"sub_block", BlockRef{program_.AddBlock(0)}}};
  Add("assign", {"Steps"}, {"Rate"}, 1);
  Add("while", {"x"}, {"y"}).attrs = {{"sub_block", BlockRef{program_.AddBlock(0)}}};
  Add("dropout", {"x"}, {"y"}, 2);
  Add("custom", {"y", "W"}, {"loss"}).attrs = {{"is_test", false}, {"op_role", 256}};
  Add("gradients", {"loss", "W"}, {"grad"}).attrs = {{"op_role", kRoleBackward}};
  Add("mean", {"grad"}, {"norm"});
  Add("adam", {"W", "grad", "Moment", "Rate"}, {"W", "Moment"}).attrs = {
      {"op_role", kRoleOptimize}};
  Add("relu", {"W"}, {"after"});

  const ProgramData test = ForTest(program_);
  EXPECT_THAT(Types(test), ElementsAre("while", "custom", "relu"));
  EXPECT_THAT(SubBlocks(test.block(0).ops[0]), ElementsAre(1));
  EXPECT_TRUE(HasFlag(test.block(1).ops.at(0), "is_test"));
  EXPECT_TRUE(HasFlag(test.block(0).ops[1], "is_test"));
  for (const char* name : {"Moment", "Rate", "Steps", "grad", "norm"}) {
    EXPECT_EQ(test.FindVar(0, name), nullptr) << name;
  }
  EXPECT_FALSE(HasFlag(program_.block(2).ops[0], "is_test"));
}

TEST_F(Prune, InferenceKeepsOnlyWhatTheFetchesNeed) {
  Add("stale", {"label"}, {"h"});
  Add("mul", {"x", "W"}, {"h"});
  Add("relu", {"h"}, {"y"});
  Add("loss", {"y", "label", "Counts"}, {"loss", "Counts"});
  Add("later", {"label"}, {"h"});
  const ProgramData model = ForInference(program_, Names{"x", "label"}, Names{"y"});
  EXPECT_THAT(Types(model), ElementsAre("feed", "feed", "mul", "relu", "fetch"));
  EXPECT_EQ(model.FindVar(0, "Counts"), nullptr);
  EXPECT_THAT([&] { ForInference(program_, Names{}, Names{"loss"}); }, FailsWith("'label', 'x'"));
  // Pruning again replaces the feed and fetch ops.
  EXPECT_THAT(Types(ForInference(model, Names{"h"}, Names{"y"})),
              ElementsAre("feed", "relu", "fetch"));
}

TEST_F(Prune, AFedIntermediateIsNotOverwritten) {
  Add("split", {"x"}, {"a", "b"});
  Add("add", {"a", "b"}, {"y"});
  const ProgramData model = ForInference(program_, Names{"x", "a"}, Names{"y"});
  EXPECT_THAT(OutputNames(model.block(0).ops.at(2)), ElementsAre(testing::Ne("a"), "b"));
}

TEST_F(Prune, TowersThatShareBatchNormAreExportedApart) {
  Add("batch_norm", {"left", "Mean"}, {"a", "Mean"});
  Add("batch_norm", {"right", "Mean"}, {"b", "Mean"});
  EXPECT_THAT(Types(ForInference(program_, Names{"right"}, Names{"b"})),
              ElementsAre("feed", "batch_norm", "fetch"));
}

TEST_F(Prune, ALoopKeepsWhatFeedsItsNextTurn) {
  for (const char* name : {"go", "sum", "step", "noise"}) Add("fill", {}, {name});
  OpSpec& loop =
      Add("while", {"sum", "step", "x", "noise", "label"}, {"sum", "step", "noise", "go"});
  loop.inputs["Condition"] = {"go"};
  loop.attrs["sub_block"] = BlockRef{program_.AddBlock(0)};
  Add("add", {"sum", "step"}, {"sum"}, 1);
  Add("unused", {"noise", "label"}, {"noise"}, 1);
  Add("grow", {"step", "x"}, {"step"}, 1);
  Add("less", {"step"}, {"go"}, 1);

  const ProgramData model = ForInference(program_, Names{"x"}, Names{"sum"});
  EXPECT_THAT(Types(model), ElementsAre("feed", "fill", "fill", "fill", "while", "fetch"));
  EXPECT_THAT(Types(model, 1), ElementsAre("add", "grow", "less"));
  EXPECT_THAT(model.block(0).ops[4].inputs.at("X"), ElementsAre("sum", "step", "x"));
}

}  // namespace
}  // namespace plc
