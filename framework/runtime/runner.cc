#include "framework/runtime/runner.h"

#include <algorithm>
#include <string>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/shape.h"
#include "framework/ir/walk.h"
#include "framework/runtime/host_kernel.h"
#include "framework/runtime/memory_plan.h"
#include "framework/runtime/nan_check.h"
#include "framework/runtime/step_controls.h"

namespace plc {
namespace {

// Leaves room to spare, so that sizes which creep upwards move memory only a few times.
size_t Grown(size_t capacity, size_t need) {
  return AlignUp(capacity == 0 ? need : need + need / 4);
}

}  // namespace

Runner::Runner(const GraphPlan& plan, Replica& replica)
    : plan_(plan),
      replica_(replica),
      values_(plan.graph.value_count()),
      waits_(plan.has_sizes_from_data),
      has_arena_(plan.reuse_memory || replica.stream.device() == nullptr),
      changed_in_(values_.size()),
      needs_(plan.storages.size()),
      capacities_(needs_.size()),
      buffers_(needs_.size()),
      outgrown_(has_arena_) {
  for (const Storage& storage : plan.storages) {
    for (const Value* value : storage.values) values_[value->id] = {value->type};
  }
  calls_.reserve(plan.graph.nodes().size());
  for (const Node* node : Walk(plan.graph)) {
    Call& call = calls_.emplace_back(Call{{*node, ReplicaFor(*node), *this}});
    call.context.inputs.reserve(node->inputs.size());
    for (const Value* input : node->inputs) call.context.inputs.push_back(&values_[input->id]);
    for (const Value* output : node->outputs) call.context.outputs.push_back(&values_[output->id]);
    call.input_types.assign(call.context.inputs.begin(), call.context.inputs.end());
    call.context.sizes.resize(node->sizes.size());
    for (const GraphPlan& region : plan.regions[node->position]) {
      call.regions.push_back(std::make_unique<Runner>(region, replica));
    }
    if (node->op->kind == OpKind::kConstant || node->op->kind == OpKind::kView) continue;
    try {
      call.kernel = call.context.replica.kernels.Make(*node);
      if (!call.kernel) Fail(ErrorCode::kUnsupported, "this device cannot run ", node->op->name);
    } catch (...) {
      RethrowAt(node->site);
    }
    waits_ |= call.kernel->Waits();
  }
  PlaceConstants();
}

Runner::~Runner() { DrainIfAlive(replica_.stream); }

Replica& Runner::ReplicaFor(const Node& node) const {
  return node.phase == Phase::kShapes && replica_.host != nullptr ? *replica_.host : replica_;
}

// The CPU reads constants where the graph has them. A GPU gets them all in one buffer.
void Runner::PlaceConstants() {
  std::string packed;
  std::vector<std::pair<const Node*, size_t>> offsets;
  for (const Node* node : Walk(plan_.graph)) {
    if (node->op->kind != OpKind::kConstant) continue;
    const std::string_view data = node->attrs.Text("data");
    if (ReplicaFor(*node).stream.device() == nullptr) {
      Point(plan_.storage_of[node->output()->id], const_cast<char*>(data.data()));
      continue;
    }
    offsets.emplace_back(node, packed.size());
    packed += data;
    packed.resize(AlignUp(packed.size()));
  }
  if (offsets.empty()) return;
  constants_ = replica_.stream.Allocate(packed.size());
  replica_.stream.Write(constants_.data(), packed.data(), packed.size());
  for (const auto& [node, offset] : offsets) {
    Point(plan_.storage_of[node->output()->id], constants_.data() + offset,
          node->attrs.Text("data").data());
  }
}

void Runner::Obey(const StepControls& controls) {
  controls_ = &controls;
  for (const Call& call : calls_) {
    for (const auto& region : call.regions) region->Obey(controls);
  }
}

void Runner::Bind(int input, const Shape& shape, const void* data, const void* host) {
  SetShape(*plan_.graph.inputs()[input], shape);
  Point(input, const_cast<void*>(data), host);  // The graph's inputs are the first storages.
}

void Runner::Compute() {
  const bool inspects = controls_ != nullptr && controls_->inspects();
  if (inspects) ThrowIfStopped(controls_->stop);           // The body of a loop may have no kernel.
  const bool infer_all = std::exchange(all_stale_, true);  // Stays set if this run throws.
  if (infer_all) std::ranges::fill(needs_, 0);             // Forgets any size that a run failed on.
  int begin = 0;
  for (const int end : plan_.stage_ends) {
    if (infer_all || some_changed_ || plan_.stage_ends.size() > 1) {
      for (int i = begin; i < end; ++i) {
        if (infer_all || IsStale(calls_[i].context.node)) Infer(calls_[i]);
      }
    }
    if (outgrown_) PlaceArena(begin, end);
    for (int i = begin; i < std::min(end, plan_.commit_begin); ++i) {
      if (calls_[i].context.node.phase != Phase::kCompute) continue;
      if (inspects) [[unlikely]] {
        LaunchInspected(calls_[i]);
      } else {
        Launch(calls_[i]);
      }
    }
    begin = end;
  }
  all_stale_ = some_changed_ = false;
  ++run_;
}

void Runner::Launch(Call& call) {
  if (!call.kernel) return;
  try {
    if (call.context.replica.careful && call.kernel->MayFault(call.context))
      return RunOnHost(call.context);
    if (call.context.node.op->kind == OpKind::kUpdate) call.kernel->Reserve(call.context);
    call.kernel->Run(call.context);
  } catch (...) {
    RethrowAt(call.context.node.site);
  }
}

// A node with regions is left out, as their kernels are timed.
template <typename Run>
void Runner::Timed(const Call& call, const Run& run) const {
  if (controls_ == nullptr || !controls_->profiler || !call.kernel || !call.regions.empty())
    return run();
  const Node& node = call.context.node;
  const ProfiledSpan span(controls_->profiler.get(),
                          {controls_->activity_of(node), node.op->name, node.site->op,
                           node.site->source, replica_.rank});
  run();
  replica_.stream.Drain();
}

void Runner::LaunchInspected(Call& call) const {
  Timed(call, [&] { Launch(call); });
  ThrowIfStopped(controls_->stop);
  if (controls_->finds_nans) CheckResults(call.context, values_, controls_->step);
}

void Runner::Reserve() {
  for (size_t i = plan_.commit_begin; i < calls_.size(); ++i) {
    try {
      calls_[i].kernel->Reserve(calls_[i].context);
    } catch (...) {
      RethrowAt(calls_[i].context.node.site);
    }
  }
}

void Runner::Commit() {
  for (size_t i = plan_.commit_begin; i < calls_.size(); ++i)
    Timed(calls_[i], [&] { calls_[i].kernel->Run(calls_[i].context); });
}

// A region's kernels are not asked, as a step that has regions waits for its conditions anyway.
bool Runner::MayFault() const {
  return std::ranges::any_of(calls_, [](const Call& call) {
    return !call.regions.empty() || (call.kernel && call.kernel->MayFault(call.context));
  });
}

int64_t Runner::ElementAsSize(const Size& size) {
  const TensorRef& tensor = values_[size.source->id];
  if (size.number >= tensor.elements()) {
    Fail(ErrorCode::kInvalidArgument, Label(*size.source), " is ", tensor.shape,
         ", too few elements to give a size");
  }
  const Node* producer = size.source->producer;
  Stream& stream = (producer != nullptr ? ReplicaFor(*producer) : replica_).stream;
  const auto read = [&]<typename T>(T element) -> int64_t {
    if (tensor.host != nullptr) return static_cast<const T*>(tensor.host)[size.number];
    stream.Read(&element, tensor.as<T>() + size.number, sizeof element);
    return element;
  };
  return tensor.dtype == DType::kInt32 ? read(int32_t{}) : read(int64_t{});
}

bool Runner::IsStale(const Node& node) const {
  const auto changed = [&](const Value* value) { return changed_in_[value->id] == run_; };
  return std::ranges::any_of(node.inputs, changed) ||
         std::ranges::any_of(node.sizes, [&](const Size& size) {
           return size.reads_data || (size.source != nullptr && changed(size.source));
         });
}

void Runner::Infer(Call& call) {
  const Node& node = call.context.node;
  if (node.op->kind == OpKind::kLate) return;
  try {
    for (size_t i = 0; i < node.sizes.size(); ++i) {
      const Size& size = node.sizes[i];
      const TensorRef* source = size.source != nullptr ? &values_[size.source->id] : nullptr;
      call.context.sizes[i] = AsNumber(source == nullptr ? size.number
                                       : size.reads_data ? ElementAsSize(size)
                                                         : source->shape[size.number]);
    }
    inferred_.clear();
    ShapeContext context{node, node.attrs, call.input_types, call.context.sizes, inferred_};
    node.op->shape(context);
    for (const Value* output : node.outputs) Resize(*output, inferred_[output->index].shape);
    if (call.kernel) call.kernel->Prepare(call.context);
  } catch (...) {
    RethrowAt(node.site);
  }
  if (node.phase != Phase::kShapes) return;
  Launch(call);
  for (const Value* output : node.outputs) changed_in_[output->id] = run_;
}

void Runner::SetShape(const Value& value, const Shape& shape) {
  if (values_[value.id].shape == shape) return;
  values_[value.id].shape = shape;
  changed_in_[value.id] = run_;
  some_changed_ = true;
}

void Runner::Resize(const Value& output, const Shape& shape) {
  const size_t bytes = BytesOf(output.dtype(), shape);
  const int index = plan_.storage_of[output.id];
  const Storage& storage = plan_.storages[index];
  if (storage.values[0] == &output) {
    needs_[index] = bytes;
    const bool in_arena = storage.kind == Storage::kArena && has_arena_;
    if (in_arena) outgrown_ |= bytes > capacities_[index];
    Buffer& own = buffers_[index];
    if (!in_arena && storage.kind != Storage::kBorrowed &&
        (bytes > own.size() || own.data() == nullptr)) {
      Stream& stream = ReplicaFor(*output.producer).stream;
      own = stream.Allocate(storage.kind == Storage::kOwn ? Grown(own.size(), bytes) : bytes);
      Point(index, own.data());
    }
  }
  SetShape(output, shape);
}

// The arena can move only while it holds nothing. A value that outgrows its slot in a later stage
// gets a buffer of its own until the next run.
void Runner::PlaceArena(int stage_begin, int stage_end) {
  const auto in_arena = [&](size_t i) { return plan_.storages[i].kind == Storage::kArena; };
  if (stage_begin > 0) {
    auto storage = std::ranges::lower_bound(plan_.storages, stage_begin, {}, &Storage::first);
    for (; storage != plan_.storages.end() && storage->first < stage_end; ++storage) {
      const size_t i = storage - plan_.storages.begin();
      if (!in_arena(i) || needs_[i] <= capacities_[i]) continue;
      buffers_[i] = replica_.stream.Allocate(needs_[i]);
      Point(i, buffers_[i].data());
    }
    return;
  }
  replica_.stream.Drain();
  // No slot has room until the new arena is there.
  std::vector<size_t> capacities = std::exchange(capacities_, std::vector<size_t>(needs_.size()));
  for (size_t i = 0; i < needs_.size(); ++i) {
    if (in_arena(i) && needs_[i] > capacities[i]) capacities[i] = Grown(capacities[i], needs_[i]);
    if (in_arena(i)) buffers_[i] = {};
  }
  const ArenaLayout layout = LayOutArena(plan_, capacities);
  CheckArena(plan_, capacities, layout);
  if (layout.bytes > arena_.size() || arena_.data() == nullptr) {
    arena_ = {};
    arena_ = replica_.stream.Allocate(layout.bytes);
  }
  for (size_t i = 0; i < needs_.size(); ++i) {
    if (in_arena(i)) Point(i, arena_.data() + layout.offsets[i]);
  }
  capacities_ = std::move(capacities);
  arena_bytes_ = layout.bytes;
  outgrown_ = false;
  ++layouts_;
}

void Runner::Point(int storage, void* data, const void* host) {
  for (const Value* value : plan_.storages[storage].values) {
    values_[value->id].data = data;
    values_[value->id].host = host;
  }
}

bool Runner::CanTake(size_t output) const {
  const int storage = plan_.storage_of[plan_.graph.outputs()[output]->id];
  return plan_.storages[storage].kind == Storage::kOwn && buffers_[storage].data() != nullptr;
}

Buffer Runner::Take(size_t output) noexcept {
  all_stale_ = true;
  return std::move(buffers_[plan_.storage_of[plan_.graph.outputs()[output]->id]]);
}

void Runner::Describe(PlanReport& report) const {
  report.arena_bytes += static_cast<int64_t>(arena_bytes_);
  for (size_t i = 0; !has_arena_ && i < buffers_.size(); ++i) {
    if (plan_.storages[i].kind == Storage::kArena)
      report.arena_bytes += static_cast<int64_t>(AlignUp(buffers_[i].size()));
  }
  report.arena_layouts += layouts_;
  for (const Call& call : calls_) {
    if (!call.kernel || call.context.node.phase == Phase::kShapes) continue;
    ++report.kernels;
    for (const Value* output : call.context.node.outputs) {
      const int storage = plan_.storage_of[output->id];
      if (plan_.storages[storage].kind == Storage::kArena) {
        report.unshared_bytes +=
            static_cast<int64_t>(std::max(capacities_[storage], needs_[storage]));
      }
    }
    for (const auto& region : call.regions) region->Describe(report);
  }
}

void DrainIfAlive(Stream& stream) noexcept {
  try {
    stream.Drain();
  } catch (const Error&) {
    // The next call that needs the GPU reports it.
  }
}

std::vector<Tensor> EvaluateConstant(const Node& node, Replica& replica) {
  Graph graph;
  const auto constant = [&](const Value* value) {
    return graph.Add({value->producer->op, {}, {}, value->producer->attrs})->output();
  };
  Node copy{node.op, node.inputs, node.sizes, node.attrs};
  for (Value*& input : copy.inputs) input = constant(input);
  for (Size& size : copy.sizes) {
    if (size.source != nullptr) size.source = constant(size.source);
  }
  graph.outputs() = graph.Add(std::move(copy))->outputs;
  graph.Tidy();

  const GraphPlan plan(graph, false);
  Runner runner(plan, replica);
  runner.Compute();
  std::vector<Tensor> results;
  for (size_t i = 0; i < runner.output_count(); ++i) {
    results.emplace_back(
        TensorView{runner.output(i).dtype, runner.output(i).shape, runner.output(i).data});
  }
  return results;
}

}  // namespace plc
