#include "framework/runtime/memory_plan.h"

#include <gtest/gtest.h>

#include "framework/ir/verify.h"
#include "framework/passes/inplace.h"
#include "operators/defs/map.h"
#include "operators/defs/movement.h"
#include "tests/cpp/program/scratch.h"

namespace plc {
namespace {

// a = exp(x); b = tanh(a); c = abs(b); return c + a, where the second use of a is through a view.
class Chain : public testing::Test {
 protected:
  Chain() {
    Builder builder(graph_, ErrorSite{});
    const Expr a = Expr(builder, graph_.AddInput({DType::kFloat32, {16}})).Then(MapOp::kExp);
    Value* view = builder.Add(kIdentity, {a});
    b_ = a.Then(MapOp::kTanh);
    graph_.outputs() = {Expr(builder, b_).Then(MapOp::kAbs) + view};
    a_ = a;
    a_->name = "a";
    graph_.Tidy();
  }

  size_t CheckedBytes(const GraphPlan& plan) const {
    const ArenaLayout layout = LayOutArena(plan, capacities_);
    CheckArena(plan, capacities_, layout);
    return layout.bytes;
  }

  Graph graph_;
  Value* a_;
  Value* b_;
  std::vector<size_t> capacities_ = std::vector<size_t>(5, 64);
};

TEST_F(Chain, ReuseAndInPlaceEachSaveASlot) {
  EXPECT_EQ(CheckedBytes(GraphPlan(graph_, false)), 4 * 64);
  EXPECT_EQ(CheckedBytes(GraphPlan(graph_, true)), 3 * 64);
  EXPECT_EQ(PlaceInPlace(graph_), 2);  // Not exp, over a feed, and not tanh, as a is still needed.
  EXPECT_EQ(CheckedBytes(GraphPlan(graph_, true)), 2 * 64);
}

TEST_F(Chain, TheCheckerCatchesOverlappingSlots) {
  const GraphPlan plan(graph_, false);
  ArenaLayout layout = LayOutArena(plan, capacities_);
  layout.offsets[plan.storage_of[b_->id]] = layout.offsets[plan.storage_of[a_->id]] + 32;
  EXPECT_THAT([&] { CheckArena(plan, capacities_, layout); }, FailsWith("overwrites 'a'"));
}

TEST_F(Chain, TheCheckerCatchesAnInPlaceOpOverALiveValue) {
  b_->producer->overwrites = {0};
  EXPECT_THAT([&] { CheckedBytes(GraphPlan(graph_, true)); }, FailsWith("overwrites", "'a'"));
}

TEST_F(Chain, TheVerifierCatchesAUseBeforeItsDefinition) {
  a_->producer->inputs[0] = b_;
  EXPECT_THAT([&] { Verify(graph_, "planted"); }, FailsWith("planted", "before it is defined"));
}

}  // namespace
}  // namespace plc
