#include "framework/sparse/sparse_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "framework/base/error.h"
#include "framework/sparse/id_index.h"
#include "framework/sparse/row_store.h"

namespace plc {
namespace {

constexpr int64_t kMaxRows = int64_t{1} << 32;
// Rows are looked up, and their fetches started, this many at a time before any is copied.
constexpr size_t kRun = 128;

// The hardware follows on from the first few cache lines of a wide row.
void Prefetch(const float* row, int64_t floats) {
  const int64_t last = std::min<int64_t>(floats, 64) - 1;
  for (int64_t i = 0; i < last; i += 16) __builtin_prefetch(row + i);
  __builtin_prefetch(row + last);
}

// What a step adds to a tally. The score is 0.1 * (show - click) + click; ten times that is exact.
float Gain(const Sightings& seen, size_t i, const Admission& policy) {
  if (policy.kind != Admission::kShowClick) return static_cast<float>(seen.counts[i]);
  const float gain = seen.shows[i] + 9 * seen.clicks[i];
  return std::isfinite(gain) ? gain : 0;
}

}  // namespace

struct SparseTable::Impl {
  TableSpec spec;
  TableHistory history;
  IdIndex index{spec.key};
  RowStore rows{StrideWith(history.initial_state)};
  // By row number, and apart from the rows so that those keep their alignment.
  RowStore tallies{1};
  int64_t row_count = 0;

  int64_t StrideWith(std::span<const float> state) const { return spec.width * (1 + state.size()); }

  // Whether an id without a row gets one in this step.
  bool Admits(const Admission& policy, int64_t id, float tally) const {
    switch (policy.kind) {
      case Admission::kCount:
        return tally >= static_cast<float>(policy.count - 1);
      case Admission::kProbability:
        return UnitUniform(RandomBits(RandomBits(Mix(~spec.key), id), history.steps)) <
               policy.probability;
      case Admission::kShowClick:
        return tally >= static_cast<float>(10 * policy.score);
      default:
        return true;
    }
  }

  void WriteInitialWeights(int64_t id, float* row) const {
    const uint64_t key = RandomBits(spec.key, id);
    for (int64_t i = 0; i < spec.width; ++i) {
      row[i] = static_cast<float>(spec.initial.Draw(RandomBits(key, i)));
    }
  }

  void WriteInitialState(std::span<const float> state, float* row) const {
    for (const float value : state) std::fill_n(row += spec.width, spec.width, value);
  }

  void Reserve(std::span<const int64_t> ids, int64_t new_rows) {
    if (row_count + new_rows > kMaxRows) {
      Fail(ErrorCode::kOutOfMemory, "a table can have at most ", kMaxRows, " rows");
    }
    index.Reserve(ids);
    rows.Reserve(row_count + new_rows);
    tallies.Reserve(row_count + new_rows);
  }

  float* AddRow(IdIndex::Place place, float tally) {
    place.SetRow(row_count);
    *tallies[row_count] = tally;
    return rows[row_count++];
  }
};

SparseTable::SparseTable(const TableSpec& spec, const TableHistory& history) {
  Require(spec.width >= 1 && spec.width <= TableSpec::kMaxWidth,
          "a table's width must be from 1 to ", TableSpec::kMaxWidth, ", not ", spec.width);
  impl_ = std::make_unique<Impl>(Impl{spec, history});
}

SparseTable::~SparseTable() = default;

const TableSpec& SparseTable::spec() const { return impl_->spec; }
const TableHistory& SparseTable::history() const { return impl_->history; }
int64_t SparseTable::rows() const { return impl_->row_count; }
int64_t SparseTable::waiting() const { return impl_->index.size() - impl_->row_count; }

int64_t SparseTable::bytes() const {
  return impl_->index.bytes() + impl_->rows.bytes() + impl_->tallies.bytes();
}

void SparseTable::Pull(std::span<const int64_t> ids, const Admission* training, float* out) const {
  const Impl& table = *impl_;
  const int64_t width = table.spec.width;
  std::array<std::pair<const float*, float*>, kRun> copies;
  size_t pending = 0;
  const auto copy = [&] {
    for (const auto& [from, to] : std::span(copies).first(std::exchange(pending, 0))) {
      std::memcpy(to, from, width * sizeof(float));
    }
  };
  table.index.Find(ids, [&](size_t i, IdIndex::Place place) {
    float* to = out + i * width;
    if (place.has_row()) {
      const float* from = table.rows[place.row()];
      Prefetch(from, width);
      copies[pending++] = {from, to};
      if (pending == kRun) copy();
    } else if (training != nullptr && table.Admits(*training, ids[i], place.tally())) {
      table.WriteInitialWeights(ids[i], to);
    } else {
      std::fill_n(to, width, 0.0F);
    }
  });
  copy();
}

// Room for the worst case costs less than finding out which ids are new.
void SparseTable::Reserve(const Sightings& seen, const Admission& /*policy*/) {
  impl_->Reserve(seen.ids, std::ssize(seen.ids));
}

void SparseTable::Admit(const Sightings& seen, const Admission& policy) noexcept {
  Impl& table = *impl_;
  table.index.Find(seen.ids, [&](size_t i, IdIndex::Place place) {
    if (place.has_row()) {
      if (policy.kind == Admission::kShowClick)
        *table.tallies[place.row()] += Gain(seen, i, policy);
      return;
    }
    const int64_t id = seen.ids[i];
    const float before = place.tally();
    const float after = before + Gain(seen, i, policy);
    if (!place.found()) table.index.Insert(place, id);
    if (table.Admits(policy, id, before)) {
      float* row = table.AddRow(place, after);
      table.WriteInitialWeights(id, row);
      table.WriteInitialState(table.history.initial_state, row);
    } else {
      place.SetTally(after);
    }
  });
  ++table.history.steps;
}

void SparseTable::UseOptimizer(std::string_view optimizer, std::span<const float> initial) {
  Impl& table = *impl_;
  if (optimizer == table.history.optimizer &&
      initial.size() == table.history.initial_state.size()) {
    std::ranges::copy(initial, table.history.initial_state.begin());
    return;
  }
  TableHistory history{
      table.history.steps, std::string(optimizer), {initial.begin(), initial.end()}};
  RowStore rows(table.StrideWith(initial));
  rows.Reserve(table.rows.capacity());
  for (int64_t row = 0; row < table.row_count; ++row) {
    std::copy_n(table.rows[row], table.spec.width, rows[row]);
    table.WriteInitialState(initial, rows[row]);
  }
  table.rows = std::move(rows);
  table.history = std::move(history);
}

void SparseTable::FindRows(std::span<const int64_t> ids, float** rows) noexcept {
  const Impl& table = *impl_;
  table.index.Find(ids, [&](size_t i, IdIndex::Place place) {
    rows[i] = place.has_row() ? table.rows[place.row()] : nullptr;
  });
}

void SparseTable::Export(const std::function<void(std::span<const TableRecord>)>& visit) const {
  const Impl& table = *impl_;
  std::vector<TableRecord> records;
  table.index.ForEach([&](IdIndex::Place place) {
    if (place.has_row()) {
      records.push_back({place.id(), *table.tallies[place.row()], table.rows[place.row()]});
      Prefetch(records.back().row, table.rows.stride());
    } else {
      records.push_back({place.id(), place.tally()});
    }
    if (records.size() < kRun) return;
    visit(records);
    records.clear();
  });
  if (!records.empty()) visit(records);
}

void SparseTable::Expect(int64_t records) { impl_->index.Expect(impl_->index.size() + records); }

void SparseTable::Import(std::span<const TableRecord> records) {
  Impl& table = *impl_;
  std::vector<int64_t> ids;
  int64_t new_rows = 0;
  for (const TableRecord& record : records) {
    ids.push_back(record.id);
    new_rows += static_cast<int>(record.row != nullptr);
  }
  table.Reserve(ids, new_rows);
  table.index.Find(ids, [&](size_t i, IdIndex::Place place) {
    const TableRecord& record = records[i];
    if (place.found()) Fail(ErrorCode::kBadData, "the id ", record.id, " appears twice");
    table.index.Insert(place, record.id);
    if (record.row != nullptr) {
      std::copy_n(record.row, table.rows.stride(), table.AddRow(place, record.tally));
    } else {
      place.SetTally(record.tally);
    }
  });
}

}  // namespace plc
