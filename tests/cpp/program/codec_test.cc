#include <random>

#include "framework/program/blocks.h"
#include "framework/program/call_stack.h"
#include "framework/program/program_codec.h"
#include "framework/program/prune.h"
#include "tests/cpp/program/scratch.h"

namespace plc {
namespace {

using namespace std::string_literals;

ProgramData Sample() {
  ProgramData program;
  program.SetVar(0, {"ids", VarKind::kTensor, DType::kInt64, {-1, 1}, 1, false, false, true, true});
  program.SetVar(0, {"table", VarKind::kSparseRows, DType::kFloat32, {10, 4}, 0, true, true});
  program.SetVar(program.AddBlock(0), {"queue", VarKind::kReader});
  program.AddBlock(1);
  program.MutableOps(0).push_back({"anything",
                                   {{"X", {"ids", "table"}}, {"Absent", {}}},
                                   {{"Out", {"ids"}}},
                                   {{"a", true},
                                    {"b", -3},
                                    {"c", int64_t{1} << 40},
                                    {"d", 0.5F},
                                    {"e", 0.1},
                                    {"f", "\xff\0x"s},
                                    {"g", std::vector<bool>{true, false}},
                                    {"h", std::vector<int32_t>{}},
                                    {"i", std::vector<int64_t>{-1}},
                                    {"j", std::vector<float>{1, 2}},
                                    {"k", std::vector<double>{3}},
                                    {"l", std::vector<std::string>{"", "x"}},
                                    {"m", BlockRef{1}},
                                    {"n", std::vector<BlockRef>{{2}}},
                                    {"o", VarRefs{{"ids"}, false}},
                                    {"p", VarRefs{{"ids"}, true}}},
                                   "my: folder/train.py:41"});
  return program;
}

TEST(Codec, KeepsEveryKindOfAttributeAndVariable) {
  const ProgramData original = Sample();
  const ProgramData decoded = DecodeProgram(EncodeProgram(original));
  const OpSpec& op = decoded.block(0).ops.at(0);
  EXPECT_TRUE(op.attrs == original.block(0).ops[0].attrs);
  EXPECT_EQ(op.inputs, original.block(0).ops[0].inputs);
  EXPECT_EQ(op.source, "my: folder/train.py:41");
  const VarSpec& ids = decoded.Var(2, "ids");
  EXPECT_TRUE(ids.shape == Shape({-1, 1}) && ids.dtype == DType::kInt64 && ids.lod_level == 1);
  EXPECT_TRUE(ids.stop_gradient && ids.check_feed && !ids.persistable && !ids.is_parameter);
  EXPECT_TRUE(IsTable(decoded.Var(0, "table")));
  EXPECT_EQ(decoded.Var(1, "queue").kind, VarKind::kReader);
}

TEST(Codec, ReadsEveryProgramThatPaddleWrote) {
  const std::string models = PLC_SOURCE_DIR "/../shared/models/";
  if (!std::filesystem::exists(models)) GTEST_SKIP() << "there is no folder " << models;
  for (const char* name :
       {"custom_op/custom_gap.pdmodel", "ocr_cls/inference.pdmodel", "ocr_det_v3/inference.pdmodel",
        "uci_housing/__model__", "resnet_training/startup.desc", "resnet_training/main.desc"}) {
    const std::string bytes = EncodeProgram(DecodeProgram(ReadFile(models + name)));
    EXPECT_TRUE(EncodeProgram(DecodeProgram(bytes)) == bytes) << name;
  }
  const ProgramData resnet = DecodeProgram(ReadFile(models + "resnet_training/main.desc"));
  EXPECT_EQ(resnet.block_count(), 8);
  const ProgramData test = ForTest(resnet);
  EXPECT_EQ(test.block_count(), 1);
  for (const OpSpec& op : test.block(0).ops) EXPECT_FALSE(op.type.ends_with("_grad")) << op.type;
  EXPECT_THAT([&] { DecodeProgram(ReadFile(models + "pir_mlp/model.json")); }, FailsWith("PIR"));
  EXPECT_THAT([&] { DecodeProgram(ReadFile(models + "pir_mlp/model.pdiparams")); },
              FailsWith(".pdiparams"));
}

TEST(Codec, NamesOtherFormats) {
  for (const auto& [start, kind] : std::map<std::string, std::string>{
           {"", "empty"},
           {"\x08\x07\x12\x07pytorch", "ONNX"},
           {"PK\x03\x04....", "zip"},
           {"\x80\x04}.", "pickle"},
           {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
           {"<html>Not found</html>", "text"}}) {
    const std::string& bytes = start;
    EXPECT_THAT([&] { DecodeProgram(bytes); }, FailsWith(kind));
  }
}

TEST(Codec, RefusesBlocksThatRunThemselvesOrNestTooDeep) {
  const auto running = [](const std::vector<BlockRef>& blocks) {
    ProgramData program;
    program.AddBlock(0);
    program.MutableOps(0).push_back({.type = "while", .attrs = {{"blocks", blocks}}});
    return [bytes = EncodeProgram(program)] { DecodeProgram(bytes); };
  };
  EXPECT_THAT(running({{0}}), FailsWith("runs block 0"));
  EXPECT_THAT(running({{2}}), FailsWith("runs block 2"));
  EXPECT_THAT(running({{1}, {1}}), FailsWith("more than one op"));

  ProgramData deep;
  for (int block = 0; block < kMaxBlockDepth; ++block) deep.AddBlock(block);
  EXPECT_EQ(DecodeProgram(EncodeProgram(deep)).block_count(), kMaxBlockDepth + 1);
  deep.AddBlock(kMaxBlockDepth);
  EXPECT_THAT([&] { DecodeProgram(EncodeProgram(deep)); }, FailsWith("at most 64 deep"));
}

TEST(Codec, RefusesAnImpossibleSizeByTheVariablesName) {
  ProgramData program;
  program.SetVar(0, {.name = "huge", .shape = {INT64_MAX, -1, 4}});
  EXPECT_THAT([&] { DecodeProgram(EncodeProgram(program)); }, FailsWith("'huge'", "1 TiB"));
}

TEST(Codec, AMutatedProgramIsAnErrorOrAProgram) {
  const std::string bytes = EncodeProgram(Sample());
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string mutated = bytes;
    for (int i = 0; i <= trial % 3; ++i) mutated[random() % bytes.size()] = random();
    try {
      ForTest(DecodeProgram(mutated));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(CallStack, GivesTheInnermostFrameOutsidePaddle) {
  EXPECT_EQ(SourceOfCallStack(
                {"  File \"train.py\", line 9, in <module>", "    main()",
                 "  File \"/home/paddle/net.py\", line 41, in build", "    y = fc(x)",
                 "  File \"/v/site-packages/decorator.py\", line 232, in fun", "    return f()",
                 "  File \"/v/site-packages/paddle/base/framework.py\", line 3, in f", "    g()"}),
            "/home/paddle/net.py:41");
  for (const char* source : {"a.py:1", "<stdin>", "12", "odd\", line 3:4"}) {
    EXPECT_EQ(SourceOfCallStack(CallStackOfSource(source)), source);
  }
}

}  // namespace
}  // namespace plc
