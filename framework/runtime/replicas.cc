#include "framework/runtime/replicas.h"

namespace plc {

Replicas::Replicas(int count, int threads, std::chrono::milliseconds timeout,
                   const KernelRegistry& kernels)
    : team_(count), group_(count, timeout) {
  for (int rank = 0; rank < count; ++rank) {
    replicas_.push_back(
        {streams_.emplace_back(threads), kernels, count > 1 ? &group_[rank] : nullptr});
  }
}

uint64_t Replicas::Attach(const std::shared_ptr<StateStore>& store) {
  if (store_.owner_before(store) || store.owner_before(store_)) {
    copies_.clear();
    store_ = store;
    ++attachments_;
  }
  return attachments_;
}

State& Replicas::StateOf(int rank, StateStore& store, const std::string& name) {
  return rank == 0 ? store.Slot(name) : copies_[{rank, name}];
}

}  // namespace plc
