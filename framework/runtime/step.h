// Runs a plan once on every replica, against a Scope's state: compute, then commit.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "framework/runtime/plan.h"
#include "framework/runtime/replicas.h"
#include "framework/runtime/runner.h"
#include "framework/runtime/shards.h"
#include "framework/runtime/state_store.h"

namespace plc {

class Step {
 public:
  // `replicas` must outlive the step.
  Step(std::shared_ptr<const Plan> plan, Replicas& replicas);

  // Fills in `fetched`, which is by replica and then by fetch. If it throws, no state has changed.
  void Run(const std::shared_ptr<StateStore>& store, const Shards& feeds,
           std::vector<std::vector<Tensor>>& fetched);

  const Plan& plan() const { return *plan_; }
  PlanReport Report() const;

 private:
  // One replica's part. The states are by port, and null where the port is not a state.
  struct Part {
    std::unique_ptr<Runner> runner;
    std::vector<State*> inputs = {};
    std::vector<State*> outputs = {};
    std::vector<State> pending = {};  // By output: new memory for a state that has changed type.
    std::vector<int64_t> votes = {};
  };

  void FindStates(StateStore& store);
  void CheckStates();
  void Bind(int rank, const std::vector<TensorView>& feeds);
  void Reserve(int rank, std::vector<Tensor>& fetched);
  void Agree(int rank);
  void Commit(int rank, std::vector<Tensor>& fetched) noexcept;
  void MakeTables(StateStore& store);

  std::shared_ptr<const Plan> plan_;
  Replicas& replicas_;
  std::vector<Part> parts_;
  uint64_t attachment_ = 0;
  std::vector<int> outdated_;  // The inputs whose copies must be broadcast again.
  std::vector<std::pair<State*, State>> new_tables_;
};

}  // namespace plc
