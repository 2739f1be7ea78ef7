#include "framework/runtime/step.h"

#include <utility>

#include "framework/base/error.h"
#include "framework/base/random.h"
#include "framework/base/shape.h"

namespace plc {
namespace {

// From this size on, a state takes over the buffer of its new value, so as not to hold it twice.
constexpr size_t kLeastToTake = 1 << 16;

// One number may be stored in any shape, as scripts set a rate as [] or as [1].
bool Fits(const Shape& stored, const Shape& declared) {
  return MayEqual(stored, declared) || (stored.elements() == 1 && ProductOf(declared) == 1);
}

void CheckState(const State& state, const Value& value) {
  if (!state.has_value()) {
    Fail(ErrorCode::kNotFound, "'", value.name,
         "' has no value in the scope; run the startup program, or load it");
  }
  if (value.type.is_table) {
    Require(state.table && state.table->spec().width == value.shape()[1], "'", value.name,
            "' is declared as a sparse table of width ", value.shape()[1],
            ", but the scope holds something else");
    return;
  }
  Require(!state.table, "'", value.name, "' is declared as a tensor, but the scope holds a table");
  Require(state.dtype == value.dtype() && Fits(state.shape, value.shape()), "'", value.name,
          "' is declared as ", value.dtype(), ' ', value.shape(), ", but the scope holds ",
          state.dtype, ' ', state.shape);
}

bool Holds(const State& state, const Type& type) {
  return state.buffer.data() != nullptr && state.dtype == type.dtype && state.shape == type.shape;
}

bool IsUpdatedInPlace(const State& state, const TensorRef& value) {
  return value.is_table || (value.data != nullptr && value.data == state.buffer.data());
}

}  // namespace

Step::Step(std::shared_ptr<const Plan> plan, Replicas& replicas)
    : plan_(std::move(plan)), replicas_(replicas) {
  for (int rank = 0; rank < replicas.size(); ++rank) {
    Part& part = parts_.emplace_back(Part{std::make_unique<Runner>(plan_->top, replicas[rank])});
    part.pending.resize(plan_->module.outputs.size());
    part.votes.resize(replicas.size());
  }
}

void Step::Run(const std::shared_ptr<StateStore>& store, const Shards& feeds,
               std::vector<std::vector<Tensor>>& fetched) {
  if (const uint64_t attachment = replicas_.Attach(store); attachment != attachment_) {
    FindStates(*store);
    attachment_ = attachment;
  }
  std::optional<StateStore::ReadLock> reading;
  std::optional<StateStore::WriteLock> writing;
  if (plan_->writes_state) {
    writing.emplace(*store);
  } else {
    reading.emplace(*store);
  }
  CheckStates();
  MakeTables(*store);

  replicas_.Run([&](int rank) {
    replicas_[rank].share = feeds.share(rank);
    Bind(rank, feeds.views(rank));
    parts_[rank].runner->Compute();
    Reserve(rank, fetched[rank]);
    if (writing) {
      Agree(rank);  // No replica still reads a table, so replica 0 may make room in it.
      if (rank == 0) writing->Exclude();
      parts_[rank].runner->Reserve();
      Agree(rank);  // Nothing has failed, and now nothing can.
    }
    Commit(rank, fetched[rank]);
  });

  for (auto& [state, table] : new_tables_) state->Replace(std::move(table));
  for (size_t port = 0; port < parts_[0].outputs.size(); ++port) {
    if (parts_[0].outputs[port] == nullptr) continue;
    const uint64_t version = parts_[0].outputs[port]->version + 1;
    for (Part& part : parts_) part.outputs[port]->version = version;
  }
}

void Step::FindStates(StateStore& store) {
  const Module& module = plan_->module;
  for (int rank = 0; rank < replicas_.size(); ++rank) {
    const auto find = [&](const Port& port, bool used) {
      return used && port.kind == Port::kState ? &replicas_.StateOf(rank, store, port.name)
                                               : nullptr;
    };
    Part& part = parts_[rank];
    part.inputs.clear();
    part.outputs.clear();
    for (const Port& port : module.inputs) {
      part.inputs.push_back(find(port, plan_->uses_input[part.inputs.size()]));
    }
    for (const Port& port : module.outputs) part.outputs.push_back(find(port, true));
  }
}

void Step::CheckStates() {
  const Graph& graph = *plan_->module.graph;
  outdated_.clear();
  for (const Value* input : graph.inputs()) {
    const State* state = parts_[0].inputs[input->index];
    if (state == nullptr) continue;
    try {
      CheckState(*state, *input);
    } catch (...) {
      RethrowAt(plan_->module.inputs[input->index].site);
    }
    const auto is_outdated = [&](const Part& part) {
      return part.inputs[input->index]->version != state->version;
    };
    if (!state->table && std::ranges::any_of(parts_, is_outdated))
      outdated_.push_back(input->index);
  }
}

void Step::MakeTables(StateStore& store) {
  new_tables_.clear();
  for (const NewTable& table : plan_->module.new_tables) {
    const auto* random = reinterpret_cast<const int64_t*>(store.Find(kRandomState)->buffer.data());
    const uint64_t key = RandomBits(table.seed != 0 ? table.seed : random[0], HashText(table.name));
    State state{.table = std::make_unique<SparseTable>(TableSpec{table.width, table.initial, key})};
    new_tables_.emplace_back(&store.Slot(table.name), std::move(state));
  }
}

void Step::Bind(int rank, const std::vector<TensorView>& feeds) {
  Part& part = parts_[rank];
  Replica& replica = replicas_[rank];
  for (const int port : outdated_) {
    const State& original = *parts_[0].inputs[port];
    State& copy = *part.inputs[port];
    const size_t bytes = BytesOf(original.dtype, original.shape);
    if (!Holds(copy, {original.dtype, original.shape})) {
      copy = {original.dtype, original.shape, replica.stream.Allocate(bytes)};
    }
    replica.communicator->Broadcast(copy.buffer.data(), bytes, replica.stream);
    if (rank != 0) copy.version = original.version;
  }

  const Graph& graph = *plan_->module.graph;
  for (const Value* input : graph.inputs()) {
    const int index = input->index;
    const Port& port = plan_->module.inputs[index];
    if (!plan_->uses_input[index]) continue;
    if (input->type.is_table) {
      part.runner->Bind(index, {0, input->shape()[1]}, parts_[0].inputs[index]->table.get());
    } else if (const State* state = part.inputs[index]) {
      part.runner->Bind(index, IsKnown(input->shape()) ? input->shape() : state->shape,
                        state->buffer.data());
    } else {
      const TensorView& feed = feeds[port.slot];
      try {
        CheckFeed(port.name, feed);
        Require(port.kind == Port::kOffsets || MayEqual(feed.shape, input->shape()), "the feed '",
                port.name, "' is ", feed.shape, " but its declared shape is ", input->shape());
      } catch (...) {
        RethrowAt(port.site);
      }
      if (port.kind == Port::kData) part.runner->Bind(index, feed.shape, feed.data);
      if (port.kind == Port::kOffsets)
        part.runner->Bind(index, {std::ssize(feed.offsets)}, feed.offsets.data());
    }
  }
}

void Step::Reserve(int rank, std::vector<Tensor>& fetched) {
  Part& part = parts_[rank];
  for (size_t i = 0; i < part.outputs.size(); ++i) {
    const Port& port = plan_->module.outputs[i];
    const TensorRef& value = part.runner->output(i);
    part.pending[i] = {};
    if (port.kind == Port::kData) fetched[port.slot].Resize(value.dtype, value.shape);
    if (port.kind == Port::kOffsets) fetched[port.slot].offsets().resize(value.elements());
    if (port.kind != Port::kState || IsUpdatedInPlace(*part.outputs[i], value)) continue;
    const bool takes = value.bytes() >= kLeastToTake && part.runner->CanTake(i);
    if (!takes && !Holds(*part.outputs[i], value)) {
      part.pending[i] = {value.dtype, value.shape, replicas_[rank].stream.Allocate(value.bytes())};
    }
  }
}

void Step::Agree(int rank) {
  if (Communicator* others = replicas_[rank].communicator) others->Exchange(1, parts_[rank].votes);
}

void Step::Commit(int rank, std::vector<Tensor>& fetched) noexcept {
  Part& part = parts_[rank];
  Stream& stream = replicas_[rank].stream;
  part.runner->Commit();
  for (size_t i = 0; i < part.outputs.size(); ++i) {
    const Port& port = plan_->module.outputs[i];
    const TensorRef& value = part.runner->output(i);
    if (port.kind == Port::kData)
      stream.Copy(fetched[port.slot].bytes().data(), value.data, value.bytes());
    if (port.kind == Port::kOffsets)
      stream.Copy(fetched[port.slot].offsets().data(), value.data, value.bytes());
    if (port.kind != Port::kState || IsUpdatedInPlace(*part.outputs[i], value)) continue;
    State& state = *part.outputs[i];
    if (value.bytes() >= kLeastToTake && part.runner->CanTake(i)) {
      state.Replace({value.dtype, value.shape, part.runner->Take(i)});
      continue;
    }
    if (part.pending[i].has_value()) state.Replace(std::move(part.pending[i]));
    stream.Copy(state.buffer.data(), value.data, value.bytes());
  }
}

PlanReport Step::Report() const {
  PlanReport report = plan_->report;
  parts_[0].runner->Describe(report);
  return report;
}

}  // namespace plc
