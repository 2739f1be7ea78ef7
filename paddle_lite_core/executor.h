// Runs programs, on one replica or on several.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "paddle_lite_core/build_options.h"
#include "paddle_lite_core/error.h"
#include "paddle_lite_core/export.h"
#include "paddle_lite_core/non_finite.h"
#include "paddle_lite_core/program.h"
#include "paddle_lite_core/reader.h"
#include "paddle_lite_core/scope.h"
#include "paddle_lite_core/tensor.h"
#include "paddle_lite_core/views.h"

namespace plc {

class ProcessGroup;
class Profiler;
class Worker;

// A value for a variable, borrowed for the length of one call and never written to.
struct Feed {
  std::string_view name;
  TensorView value;
};

struct GpuOptions {
  // When a step whose shapes stay the same is captured as a CUDA graph and replayed.
  enum class Graphs { kOnOneReplica, kAlways, kNever };
  // How replicas exchange data. kAuto is NCCL, unless two share a GPU, which NCCL does not allow.
  // Naming one also makes a ParallelExecutor of a single replica use it.
  enum class Collectives { kAuto, kNccl, kInProcess };

  // The GPU of each replica, as ordinals into Gpus(). Empty: the executor runs on the CPU.
  std::vector<int> devices = {};
  // Lets float32 products and convolutions round their operands to 10 bits, on tensor cores.
  bool tf32 = false;
  Graphs graphs = Graphs::kOnOneReplica;
  Collectives collectives = Collectives::kAuto;
};

// Answers the op `py_func`, for bindings to another language; C++ has CustomOp. `function` is the
// op's "forward_callable_id", from the inputs X to the outputs Out, or its "backward_callable_id",
// from X, Out and the gradients of Out to the gradients of X. The rules of a CustomOp's functions
// apply, but that the forward one is called at every step, in the order of the program.
using HostFunctions = std::function<std::vector<Tensor>(int64_t function, std::vector<Tensor>)>;

struct ExecutorOptions {
  // For each replica. 0: the cores that this process may use, divided among the replicas.
  int threads = 1;
  BuildOptions build = {};
  // How long one replica waits for another.
  std::chrono::milliseconds timeout = std::chrono::minutes(30);
  // Called while waiting for a reader, and between the steps of RunPass.
  Poll poll = {};
  GpuOptions gpu = {};
  // The processes whose replicas take each step together with this executor's. Null: there are
  // none.
  std::shared_ptr<ProcessGroup> processes = {};
  // The link to the parameter servers that this executor trains against. Null: there are none.
  std::shared_ptr<Worker> worker = {};
  // Ends a step with a NonFiniteError at the first variable or gradient that has a NaN or an
  // infinity. Steps are then compiled without fusion, and are much slower.
  bool check_nan_inf = CheckNanInfFromEnvironment();
  HostFunctions host_functions = {};
};

struct RunOptions {
  // Once a stop is requested, from any thread, the call throws kCancelled after its present kernel.
  // It completes instead if it has begun to commit, has taken a batch from a reader, or is on a GPU
  // that has been handed the whole step.
  std::stop_token stop = {};
};

// For the calls that take a Poll: one that throws kCancelled once a stop is requested.
PLC_API Poll CancelOn(std::stop_token stop);

struct PassOptions {
  std::vector<std::string> fetch = {};
  // `report` is called after every `period`-th step, with the count so far and the fetched values.
  int64_t period = 100;
  std::function<void(int64_t steps, const std::vector<Tensor>& fetched)> report = {};
  // Once a stop is requested, from any thread, the pass throws kCancelled in place of taking the
  // next batch. Each batch that it took has been trained on, so another pass can go on from there.
  std::stop_token stop = {};
};

enum class GraphStage {
  kLowered,    // Primitives, before any pass.
  kOptimized,  // What a step runs.
};

// Compiles a program the first time that it is run with given feeds and fetches, and keeps the
// most recently used plans. Feed sizes may change freely between steps. Calls on one executor
// take turns; to run in parallel, give each thread its own. They may share programs and scopes.
class PLC_API Executor {
 public:
  explicit Executor(const ExecutorOptions& options = {});
  Executor(Executor&&) noexcept;
  Executor& operator=(Executor&&) noexcept;
  virtual ~Executor();

  // One step: every write to the scope happens, or, after an Error, none. Persistable variables
  // are fetched as the step leaves them. A program with a `read` op takes its next batch, and
  // throws kEndOfData when there is none.
  std::vector<Tensor> Run(const Program& program, Scope& scope, ListView<Feed> feeds = {},
                          ListView<std::string> fetch = {}, const RunOptions& options = {});

  // One step for each remaining batch of `reader`. Returns how many there were. After an Error, the
  // scope is as the last step that succeeded left it.
  int64_t RunPass(const Program& program, Scope& scope, Reader reader,
                  const PassOptions& options = {});

  PlanReport Report() const;

  // The graph that this executor makes of a program, for feeds as they are declared. Nothing is
  // run. It is for `plc graph` and `plc export`, and its layout may change in any release.
  std::string GraphAsJson(const Program& program, ListView<std::string> feeds,
                          ListView<std::string> fetch, GraphStage stage);

  // Later steps, and the readers that they take batches from, report to `profiler`. Null ends that.
  void SetProfiler(std::shared_ptr<Profiler> profiler);

  // Changes ExecutorOptions::check_nan_inf for later steps. It does not wait for its turn.
  void SetCheckNanInf(bool check);

 private:
  friend class ParallelExecutor;
  struct Impl;
  Executor(int replicas, const ExecutorOptions& options);
  std::unique_ptr<Impl> impl_;
};

// Runs each step on several replicas and combines their gradients. Run and RunPass split a batch
// evenly along axis 0 (by sequence, if it has LoD) and join each fetch along axis 0, a scalar
// counting as one row. Scalar feeds go whole to every replica. With a `read` op, each replica
// takes a batch of its own, and an empty one when the reader ends in mid-step; feeds
// given beside it are not split.
class PLC_API ParallelExecutor final : public Executor {
 public:
  explicit ParallelExecutor(int replicas, const ExecutorOptions& options = {});

  int replicas() const;

  // `feeds` has one entry for each replica, or a single entry to be split, or none.
  // The result is indexed by fetch, then by replica.
  std::vector<std::vector<Tensor>> RunReplicas(const Program& program, Scope& scope,
                                               ListView<std::vector<Feed>> feeds,
                                               ListView<std::string> fetch = {},
                                               const RunOptions& options = {});
};

// Joins the replicas' values of one fetch, as ParallelExecutor::Run does.
PLC_API Tensor JoinReplicas(std::span<const Tensor> parts);

}  // namespace plc
