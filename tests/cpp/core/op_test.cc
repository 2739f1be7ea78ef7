#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "framework/base/error.h"
#include "tests/cpp/core/expect_close.h"
#include "tests/cpp/core/instruction_sets.h"
#include "tests/cpp/core/op_cases.h"

namespace plc {
namespace {

// Compares the gradients that the last Differentiate added with central differences of its loss.
void ExpectFiniteDifferences(CaseProgram& program, const BuildOptions& options) {
  constexpr double kStep = 1e-6;
  Executor executor({.build = options});
  for (size_t i = 0; i < program.values.size(); ++i) {
    const std::span<double> x = program.feeds[program.sources[i]].values<double>();
    const std::vector<double> gradient =
        program.values[i].empty() ? std::vector<double>(x.size())
                                  : Numbers(program.Run(executor, {program.values[i]})[0]);
    ASSERT_EQ(gradient.size(), x.size());
    for (size_t at = 0; at < x.size(); ++at) {
      const auto loss_at = [&](double value) {
        std::swap(x[at], value);
        const double loss = Numbers(program.Run(executor, {program.loss})[0])[0];
        x[at] = value;
        return loss;
      };
      const double expected = (loss_at(x[at] + kStep) - loss_at(x[at] - kStep)) / (2 * kStep);
      ASSERT_NEAR(gradient[at], expected, 1e-6 * (1 + std::abs(expected)))
          << "input " << i << ", element " << at;
    }
  }
}

// The op's outputs, then its gradients.
std::vector<Tensor> Results(const OpCase& op, DType real, int64_t rows,
                            const ExecutorOptions& options) {
  CaseProgram program(op, real, rows);
  const std::vector<std::string> fetch = program.ValuesAndGradients();
  Executor executor(options);
  return program.Run(executor, fetch);
}

void ExpectTunedEqualsReference(const OpCase& op, int64_t rows, int threads) {
  const std::vector<Tensor> expected =
      Results(op, DType::kFloat32, rows, {.build = BuildOptions::Reference()});
  const std::vector<Tensor> actual = Results(op, DType::kFloat32, rows, {.threads = threads});
  ExpectClose(actual, expected, rows > 100 ? 1e-4 : 1e-5);
}

class EachOp : public testing::TestWithParam<size_t> {
 protected:
  const OpCase& op_ = OpCases()[GetParam()];
};

TEST_P(EachOp, GradientsMatchFiniteDifferences) {
  CaseProgram program(op_, DType::kFloat64, 4);
  program.Differentiate();
  ExpectFiniteDifferences(program, BuildOptions::Reference());
  ExpectFiniteDifferences(program, {});
}

TEST_P(EachOp, SecondDerivativesMatchFiniteDifferencesOrAreRefused) {
  const std::set<std::string> first_order_only = {"lookup_table",
                                                  "lookup_table_v2",
                                                  "sequence_pool",
                                                  "sequence_expand",
                                                  "layer_norm",
                                                  "batch_norm",
                                                  "pool2d",
                                                  "group_norm",
                                                  "instance_norm",
                                                  "lrn",
                                                  "pool3d",
                                                  "rnn",
                                                  "gru",
                                                  "lstm",
                                                  "linear_chain_crf"};
  CaseProgram program(op_, DType::kFloat64, 2);
  program.Differentiate();
  program.Differentiate();
  try {
    ExpectFiniteDifferences(program, BuildOptions::Reference());
    ExpectFiniteDifferences(program, {});
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kUnsupported) << error.what();
    EXPECT_TRUE(first_order_only.contains(op_.type)) << error.what();
  }
}

TEST_P(EachOp, TunedKernelsMatchTheReferenceOnEveryInstructionSet) {
  ForEachInstructionSet([&] { ExpectTunedEqualsReference(op_, 7, 1); });
}

TEST_P(EachOp, ThreadsMatchTheReference) {
  ExpectTunedEqualsReference(op_, op_.type.starts_with("conv") || op_.type == "rnn" ? 301 : 6001,
                             3);
}

TEST_P(EachOp, NoRowsWorkOrAreRefusedWhereThereIsNoAnswer) {
  try {
    ExpectTunedEqualsReference(op_, 0, 1);
  } catch (const Error& error) {
    EXPECT_TRUE(op_.type == "reduce_max" || op_.type == "reduce_min") << error.what();
  }
}

INSTANTIATE_TEST_SUITE_P(, EachOp, testing::Range<size_t>(0, OpCases().size()),
                         [](const auto& info) {
                           return StrCat(OpCases()[info.param].type, '_', info.param);
                         });

}  // namespace
}  // namespace plc
