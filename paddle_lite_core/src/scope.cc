#include "paddle_lite_core/scope.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/random.h"
#include "framework/base/shape.h"
#include "framework/runtime/remote_table.h"
#include "paddle_lite_core/src/scope_impl.h"

namespace plc {
namespace {

const State& Existing(const StateStore& store, std::string_view name) {
  const State* state = store.Find(name);
  if (state == nullptr) Fail(ErrorCode::kNotFound, "the scope has no value for '", name, "'");
  return *state;
}

const State& TableIn(const StateStore& store, std::string_view name) {
  const State& state = Existing(store, name);
  Require(state.is_table(), "'", name, "' is not a sparse table");
  return state;
}

void Store(StateStore& store, std::string_view name, State value) {
  const bool is_random = value.dtype == DType::kInt64 && value.shape == Shape{2};
  Require(name != kRandomState || is_random, "the random state must be two int64 values");
  State& state = store.Slot(name);
  StateStore::WriteLock lock(store);
  lock.Exclude();
  state.Replace(std::move(value));
}

// A large tensor is written over an old one of its type, so that it is never held twice. Readers
// wait meanwhile. False if there is no such tensor on the host.
bool OverwriteLarge(StateStore& store, std::string_view name, const TensorView& value) {
  constexpr size_t kLarge = size_t{16} << 20;
  const size_t bytes = BytesOf(value.dtype, value.shape);
  if (bytes < kLarge || value.data == nullptr) return false;
  State& state = store.Slot(name);
  StateStore::WriteLock lock(store);
  lock.Exclude();
  if (state.buffer.data() == nullptr || state.device != nullptr || state.dtype != value.dtype ||
      state.shape != value.shape) {
    return false;
  }
  std::memcpy(state.buffer.data(), value.data, bytes);
  ++state.version;
  return true;
}

}  // namespace

Reader Scope::Impl::FindReader(const std::string& name) {
  const std::lock_guard lock(readers_mutex);
  const auto found = readers.find(name);
  if (found == readers.end()) {
    Fail(ErrorCode::kNotFound, "the program reads from '", name, "', which has not been started");
  }
  return found->second;
}

Scope::Scope() : impl_(std::make_shared<Impl>()) {}

StateStore& Scope::store() const { return *impl_->store; }

bool Scope::Has(std::string_view name) const {
  const StateStore::ReadLock lock(store());
  return store().Find(name) != nullptr;
}

bool Scope::IsTable(std::string_view name) const {
  const StateStore::ReadLock lock(store());
  const State* state = store().Find(name);
  return state != nullptr && state->is_table();
}

std::vector<std::string> Scope::Names() const {
  const StateStore::ReadLock lock(store());
  std::vector<std::string> names = store().Names();
  std::erase(names, kRandomState);
  return names;
}

void Scope::Set(std::string_view name, const TensorView& value) {
  if (!value.offsets.empty())
    Fail(ErrorCode::kUnsupported, "'", name, "' cannot be stored with LoD");
  if (!OverwriteLarge(store(), name, value)) Store(store(), name, State::CopyOf(value));
}

Tensor Scope::Get(std::string_view name) const {
  const StateStore::ReadLock lock(store());
  const State& state = Existing(store(), name);
  Require(!state.is_table(), "'", name, "' is a sparse table; ask for the rows of some ids");
  return state.ToHost();
}

void Scope::Erase(std::string_view name) { Store(store(), name, {}); }

TableStats Scope::StatsOf(std::string_view table) const {
  const StateStore::ReadLock lock(store());
  const State& state = TableIn(store(), table);
  if (state.remote) return state.remote->client().StatsOf(state.remote->name());
  const SparseTable& found = *state.table;
  return {found.spec().width, found.rows(), found.waiting(), found.bytes()};
}

Tensor Scope::IdsOf(std::string_view table) const {
  const StateStore::ReadLock lock(store());
  const State& state = TableIn(store(), table);
  if (state.remote) Fail(ErrorCode::kUnsupported, "the ids of '", table, "' are on servers");
  Tensor ids(DType::kInt64, {state.table->rows()});
  auto next = ids.values<int64_t>().begin();
  state.table->Export([&](std::span<const TableRecord> records) {
    for (const TableRecord& record : records) {
      if (record.row != nullptr) *next++ = record.id;
    }
  });
  std::ranges::sort(ids.values<int64_t>());
  return ids;
}

Tensor Scope::RowsOf(std::string_view table, std::span<const int64_t> ids) const {
  const StateStore::ReadLock lock(store());
  const State& state = TableIn(store(), table);
  Tensor rows(DType::kFloat32, {std::ssize(ids), state.table_spec().width});
  if (state.remote) {
    state.remote->Read(ids, rows.values<float>().data());
  } else {
    state.table->Pull(ids, nullptr, rows.values<float>().data());
  }
  return rows;
}

void Scope::Seed(uint64_t seed) {
  const std::array<uint64_t, 2> start = {seed, 0};
  Set(kRandomState, {DType::kInt64, {2}, start.data()});
}

void Scope::SetReader(std::string_view name, const Reader& reader) {
  EraseReader(name);
  const std::lock_guard lock(impl_->readers_mutex);
  impl_->readers.insert_or_assign(std::string(name), reader);
}

void Scope::EraseReader(std::string_view name) {
  std::unique_lock lock(impl_->readers_mutex);
  const auto erased = impl_->readers.extract(std::string(name));
  lock.unlock();  // Dropping a reader waits for its threads.
}

}  // namespace plc
