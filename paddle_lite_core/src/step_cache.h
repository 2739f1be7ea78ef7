// An executor's compiled programs.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "framework/runtime/step.h"
#include "operators/paddle/lower.h"
#include "paddle_lite_core/executor.h"
#include "paddle_lite_core/src/builtins.h"
#include "paddle_lite_core/src/joint_step.h"

namespace plc {

class StepCache {
 public:
  struct Entry {
    Entry(std::weak_ptr<const int> version, Signature signature, std::shared_ptr<const Plan> plan,
          Replicas& replicas, ServerLink* servers)
        : version(std::move(version)),
          signature(std::move(signature)),
          step(std::move(plan), replicas, servers),
          may_record(replicas.records()) {}
    std::weak_ptr<const int> version;  // Of the program.
    Signature signature;
    Step step;
    bool may_record;
    // By feed.
    std::vector<std::string> names = {};
    std::vector<bool> batched = {};       // Has a row for each sample, and is used.
    std::optional<JointStep> joint = {};  // Once it has been run with other processes.
    int64_t* steps = nullptr;             // Completed of the program, by any of its entries.
  };

  // `replicas`, `builtins` and `servers`, which may be null, must outlive the cache.
  StepCache(Replicas& replicas, Builtins& builtins, const BuildOptions& options,
            ServerLink* servers)
      : replicas_(replicas), builtins_(builtins), options_(options), servers_(servers) {}

  // Compiles if need be, and drops the entry that has gone unused longest if there are too many.
  Entry& Find(const ProgramData& program, std::span<const Feed> feeds,
              std::span<const std::string> fetch, bool from_reader);

  void Clear() { entries_.clear(); }

  // See Executor::GraphAsJson. It caches nothing.
  std::string GraphAsJson(const ProgramData& program, std::span<const std::string> feeds,
                          std::span<const std::string> fetch, GraphStage stage);

  // Of the entry that was found last.
  PlanReport Report() const;

 private:
  Replicas& replicas_;
  Builtins& builtins_;
  BuildOptions options_;
  ServerLink* servers_;
  std::list<Entry> entries_;  // The most recent first.
  int64_t compilations_ = 0;
  std::map<std::weak_ptr<const int>, int64_t, std::owner_less<>> steps_;  // By version.
};

// Whether a feed has this name, dtype and rank, and LoD if this one does.
bool Matches(const Signature::Feed& expected, const Feed& feed);

}  // namespace plc
