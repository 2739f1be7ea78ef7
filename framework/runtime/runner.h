// One thread's running instance of a plan: its kernels, its shapes and its memory.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "framework/runtime/kernel.h"
#include "framework/runtime/plan.h"

namespace plc {

struct StepControls;

// While shapes stay the same, a run only calls kernels. When some change, the runner infers the
// affected ones again, and lays out its arena again only if a value has outgrown its slot.
class Runner {
 public:
  // Both must outlive the runner.
  Runner(const GraphPlan& plan, Replica& replica);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner();

  // From now on, it and its regions follow `controls`, which must outlive it.
  void Obey(const StepControls& controls);
  const StepControls* controls() const { return controls_; }  // Null if it obeys none.

  // The data must stay valid until the run ends. Only a commit writes to it. For `host`, see
  // TensorRef.
  void Bind(int input, const Shape& shape, const void* data, const void* host = nullptr);

  // Runs all that precedes the commit. After an Error the runner can be run again.
  void Compute();
  // Lets the commit's kernels get what they need. May throw.
  void Reserve();
  // Throws only if a GPU is lost.
  void Commit();

  // Whether the next run will enqueue just what the last one did, given the same addresses.
  bool is_steady() const { return !all_stale_ && !some_changed_ && !outgrown_; }
  // On a GPU: whether a run needs the device's results before it is all enqueued.
  bool Waits() const { return waits_; }
  // On a GPU: whether the last run might have set the status word.
  bool MayFault() const;

  // Its type is valid after Compute, and its data after Commit, until the next run.
  const TensorRef& output(size_t index) const { return values_[plan_.graph.outputs()[index]->id]; }
  size_t output_count() const { return plan_.graph.outputs().size(); }
  // Whether an output has a buffer to itself, and that buffer. The output's data stays valid.
  bool CanTake(size_t output) const;
  Buffer Take(size_t output) noexcept;

  // For the kernel of a late op: gives an output its shape and memory, and loses its contents.
  // Virtual so that a back end, which does not link the runtime, can call it.
  virtual void Resize(const Value& output, const Shape& shape);
  Runner& region(const Node& node, int index) { return *calls_[node.position].regions[index]; }

  // Adds this runner's kernels and memory to `report`.
  void Describe(PlanReport& report) const;

 private:
  struct Call {
    KernelContext context;
    std::vector<const Type*> input_types = {};
    std::unique_ptr<Kernel> kernel = {};  // Null for a view or a constant.
    std::vector<std::unique_ptr<Runner>> regions = {};
  };

  bool IsStale(const Node& node) const;
  void Infer(Call& call);
  void SetShape(const Value& value, const Shape& shape);
  void PlaceArena(int stage_begin, int stage_end);
  void Point(int storage, void* data, const void* host = nullptr);
  void PlaceConstants();
  int64_t ElementAsSize(const Size& size);
  Replica& ReplicaFor(const Node& node) const;
  static void Launch(Call& call);
  void LaunchInspected(Call& call) const;
  template <typename Run>
  void Timed(const Call& call, const Run& run) const;

  const GraphPlan& plan_;
  Replica& replica_;
  const StepControls* controls_ = nullptr;
  std::vector<TensorRef> values_;  // By value id.
  std::vector<Call> calls_;        // By position.
  std::vector<Type> inferred_;
  Buffer constants_;  // On a GPU.
  bool waits_;
  // On a GPU with no reuse of memory, each value is allocated apart, where tools can guard it.
  bool has_arena_;

  uint64_t run_ = 1;
  std::vector<uint64_t> changed_in_;  // By value id: the last run in which its shape changed.
  bool some_changed_ = false;
  bool all_stale_ = true;

  // By storage.
  std::vector<size_t> needs_;
  std::vector<size_t> capacities_;
  std::vector<Buffer> buffers_;  // Own storage, and arena values that did not fit this run.
  Buffer arena_;
  bool outgrown_;
  size_t arena_bytes_ = 0;
  int64_t layouts_ = 0;
};

// For a destructor: drains the stream, unless its GPU is lost and so runs nothing more.
void DrainIfAlive(Stream& stream) noexcept;

// The results of a node whose operands are all constants.
std::vector<Tensor> EvaluateConstant(const Node& node, Replica& replica);

}  // namespace plc
