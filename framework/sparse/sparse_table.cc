#include "framework/sparse/sparse_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/short_rows.h"
#include "framework/base/team.h"
#include "framework/sparse/id_index.h"
#include "framework/sparse/row_store.h"
#include "framework/sparse/sharding.h"

namespace plc {
namespace {

constexpr int64_t kMaxRows = int64_t{1} << 32;
// Rows are looked up, and their fetches started, this many at a time before any is copied.
constexpr size_t kRun = 128;
// The marks that a step leaves on its ids.
constexpr unsigned kSighted = IdIndex::kSeen | IdIndex::kChanged;
constexpr size_t kIdsWorthAThread = 1024;
// After this many shrinks with no save, the next delta holds the whole table instead.
constexpr size_t kMaxShrinks = 1024;
constexpr ShrinkRule kDeleteAll{.age_limit = 0};

// What a step adds to a tally. Ten times the score is exact with the default weights.
//
// It is never negative, so an id that was seen is at least as young and has at least the score that
// it would have otherwise. Repeating the shrinks on an older save therefore deletes every id that
// they deleted here, and a delta needs no list of those.
float Gain(const Sightings& seen, size_t i, const Admission& policy) {
  if (policy.kind != Admission::kShowClick) return static_cast<float>(seen.counts[i]);
  const auto miss = static_cast<float>(10 * policy.miss_weight);
  const auto click = static_cast<float>(10 * policy.click_weight);
  const float gain = miss * seen.shows[i] + (click - miss) * seen.clicks[i];
  return std::isfinite(gain) && gain > 0 ? gain : 0;
}

// Whether the id stays.
bool Age(const ShrinkRule& rule, uint8_t& age, float& tally) {
  if (age + 1 >= rule.age_limit) return false;
  ++age;
  tally *= static_cast<float>(rule.decay);
  return !(tally < static_cast<float>(10 * rule.min_score));
}

std::span<const int64_t> IdsOf(std::span<const TableRecord> records,
                               std::array<int64_t, kRun>& ids) {
  std::ranges::transform(records, ids.begin(), &TableRecord::id);
  return std::span(ids).first(records.size());
}

}  // namespace

struct SparseTable::Impl {
  TableSpec spec;
  TableHistory history;
  IdIndex index{spec.key};
  RowStore rows{StrideWith(history.initial_state)};
  // By row number, if the table has scores. Apart from the rows, so that those keep their
  // alignment.
  RowStore tallies{1};
  int64_t row_count = 0;
  // Of the rows below this, those that no id has form a list: each starts with the next's number.
  int64_t row_end = 0;
  uint32_t first_free = 0;

  SaveRef parent = {};
  std::vector<ShrinkRule> shrinks = {kDeleteAll};
  SaveRef unconfirmed = {};
  size_t unconfirmed_shrinks = 0;  // How many of the shrinks that save holds.

  // Admit's own: the ids that need a slot or a row, and where they are among the sightings.
  std::vector<int64_t> entrants = {};
  std::vector<size_t> entrant_places = {};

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
    if (spec.dense_rows > 0) return WriteDenseWeights(id, row);
    const uint64_t key = RandomBits(spec.key, id);
    for (int64_t i = 0; i < spec.width; ++i) {
      row[i] = static_cast<float>(spec.initial.Draw(RandomBits(key, i)));
    }
  }

  // As a random op draws them, which keeps a uniform draw below its open end.
  void WriteDenseWeights(uint64_t id, float* row) const {
    const auto [kind, a, b] = spec.initial;
    const float most = kind == Distribution::kUniform && a < b
                           ? std::nextafter(static_cast<float>(b), -INFINITY)
                           : INFINITY;
    for (int64_t i = 0; i < spec.width; ++i) {
      const double draw = spec.initial.Draw(RandomBits(spec.key, id * spec.width + i));
      row[i] = std::min(static_cast<float>(draw), most);
    }
  }

  void WriteInitialState(std::span<const float> state, float* row) const {
    for (const float value : state) std::fill_n(row += spec.width, spec.width, value);
  }

  void ReserveRows(int64_t added, bool with_scores) {
    if (row_count + added > kMaxRows) {
      Fail(ErrorCode::kOutOfMemory, "a table can have at most ", kMaxRows, " rows");
    }
    rows.Reserve(row_count + added);
    if (with_scores || history.has_scores) tallies.Reserve(std::max(row_end, row_count + added));
  }

  void AddRow(IdIndex::Place place) {
    if (row_count++ == row_end) return place.SetRow(row_end++);
    place.SetRow(first_free);
    std::memcpy(&first_free, rows[first_free], sizeof first_free);
  }

  void FreeRow(uint32_t row) {
    std::memcpy(rows[row], &first_free, sizeof first_free);
    first_free = row;
    --row_count;
  }

  // Records the sightings [begin, end), but for the ids that need a slot or a row. Those become the
  // entrants from `begin` on, and it returns how many they are. May run on many threads.
  size_t Revisit(const Sightings& seen, const Admission& policy, size_t begin, size_t end) {
    size_t unknown = begin;
    for (size_t i = begin; i < end; ++i) {
      const RowHint row = seen.hints != nullptr ? seen.hints[i] : -1;
      if (history.has_scores && row >= 0) *tallies[row] += Gain(seen, i, policy);
      entrants[unknown] = seen.ids[i];
      entrant_places[unknown] = i;
      unknown += row < 0 ? 1 : 0;
    }
    size_t next = begin;
    const auto ids = std::span(entrants).subspan(begin, unknown - begin);
    index.Find(ids, [&](size_t offset, IdIndex::Place place) {
      const size_t i = entrant_places[begin + offset];
      if (place.has_row()) {
        if (history.has_scores) *tallies[place.row()] += Gain(seen, i, policy);
        if (seen.hints != nullptr) seen.hints[i] = place.row();
      } else if (place.found() && !Admits(policy, seen.ids[i], place.tally())) {
        place.SetTally(place.tally() + Gain(seen, i, policy));
      } else {
        entrants[next] = seen.ids[i];
        entrant_places[next++] = i;
        return;
      }
      place.Mark(kSighted);
    });
    return next - begin;
  }

  // Records the sightings of `count` entrants from `first` on.
  void Enter(const Sightings& seen, const Admission& policy, size_t first, size_t count) {
    index.Find(std::span(entrants).subspan(first, count), [&](size_t i, IdIndex::Place place) {
      if (place.has_row()) return;  // A faulty worker has sent the id twice.
      const int64_t id = entrants[first + i];
      const float before = place.tally();
      const float after = before + Gain(seen, entrant_places[first + i], policy);
      if (!place.found()) index.Insert(place, id);
      place.Mark(kSighted);
      if (!Admits(policy, id, before)) return place.SetTally(after);
      AddRow(place);
      if (seen.hints != nullptr) seen.hints[entrant_places[first + i]] = place.row();
      if (history.has_scores) *tallies[place.row()] = after;
      WriteInitialWeights(id, rows[place.row()]);
      WriteInitialState(history.initial_state, rows[place.row()]);
    });
  }

  float TallyOf(const IdIndex::Entry& entry) const {
    return !entry.has_row ? entry.tally() : history.has_scores ? *tallies[entry.value] : 0;
  }

  // For a change to every id: the next delta holds them all, and needs nothing from before.
  void ChangeAll() noexcept {
    index.MarkAllChanged();
    shrinks.resize(1);  // It has never been without room for one.
    shrinks[0] = kDeleteAll;
    unconfirmed_shrinks = 0;
  }

  void StartScoring() noexcept {
    if (std::exchange(history.has_scores, true)) return;
    for (int64_t row = 0; row < row_end; ++row) *tallies[row] = 0;
    ChangeAll();
  }

  // Puts each id through the rules that rules_of(id) gives.
  template <typename RulesOf>
  void Shrink(RulesOf rules_of) noexcept {
    index.Filter([&](IdIndex::Entry& entry) {
      float tally = TallyOf(entry);
      const auto stays = [&](const ShrinkRule& rule) { return Age(rule, entry.age, tally); };
      if (!std::ranges::all_of(rules_of(entry.id), stays)) {
        if (entry.has_row) FreeRow(entry.value);
        return false;
      }
      if (!entry.has_row) {
        entry.value = std::bit_cast<uint32_t>(tally);
      } else if (history.has_scores) {
        *tallies[entry.value] = tally;
      }
      return true;
    });
  }

  // Whether there was any shrink to repeat.
  bool Replay(ShrinksByShard by_shard) noexcept {
    if (std::ranges::all_of(by_shard, [](const auto& rules) { return rules.empty(); }))
      return false;
    const int shards = static_cast<int>(by_shard.size());
    Shrink([&](int64_t id) { return std::span(by_shard[ShardOfId(id, shards)]); });
    return true;
  }

  template <typename Visit>
  void Export(const Visit& visit, bool only_changed) const {
    std::array<TableRecord, kRun> records;
    size_t count = 0;
    index.ForEach([&](const IdIndex::Entry& entry) {
      if (only_changed && !entry.is_changed()) return;
      const float* row = entry.has_row ? rows[entry.value] : nullptr;
      if (row != nullptr) PrefetchRow(row, rows.stride() * sizeof(float));
      records[count++] = {entry.id, TallyOf(entry), row, entry.age};
      if (count == kRun) visit(std::span(records).first(std::exchange(count, 0)));
    });
    if (count > 0) visit(std::span(records).first(count));
  }

  // There is room for the records, whose ids are `ids`.
  void Put(std::span<const int64_t> ids, const TableRecord* records, bool with_state) noexcept {
    index.Find(ids, [&](size_t i, IdIndex::Place place) {
      const TableRecord& record = records[i];
      if (!place.found()) index.Insert(place, record.id);
      index.SetAge(place, record.age);
      if (record.row == nullptr) {
        if (place.has_row()) FreeRow(place.row());
        place.DropRow();
        return place.SetTally(record.tally);
      }
      if (!place.has_row()) AddRow(place);
      if (history.has_scores) *tallies[place.row()] = record.tally;
      std::copy_n(record.row, with_state ? rows.stride() : spec.width, rows[place.row()]);
      if (!with_state) WriteInitialState(history.initial_state, rows[place.row()]);
    });
  }
};

SparseTable::SparseTable(const TableSpec& spec, const TableHistory& history) {
  Require(spec.width >= 1 && spec.width <= TableSpec::kMaxWidth,
          "a table's width must be from 1 to ", TableSpec::kMaxWidth, ", not ", spec.width);
  Require(spec.dense_rows >= 0, "a table cannot stand for ", spec.dense_rows, " rows");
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

void SparseTable::Pull(std::span<const int64_t> ids, const Admission* training, float* out,
                       RowHint* hints) const {
  const Impl& table = *impl_;
  const int64_t width = table.spec.width;
  std::array<std::pair<const float*, float*>, kRun> copies;
  size_t pending = 0;
  const auto copy = [&] {
    WithRowWidth(width, [&](auto fixed) {
      for (const auto& [from, to] : std::span(copies).first(std::exchange(pending, 0)))
        std::memcpy(to, from, fixed * sizeof(float));
    });
  };
  table.index.Find(ids, [&](size_t i, IdIndex::Place place) {
    float* to = out + i * width;
    if (hints != nullptr)
      hints[i] = place.has_row() && place.IsMarked(kSighted) ? RowHint{place.row()} : -1;
    if (place.has_row()) {
      const float* from = table.rows[place.row()];
      PrefetchRow(from, width * sizeof(float));
      copies[pending++] = {from, to};
      if (pending == kRun) copy();
    } else if (table.spec.dense_rows > 0 ||
               (training != nullptr && table.Admits(*training, ids[i], place.tally()))) {
      table.WriteInitialWeights(ids[i], to);
    } else {
      std::fill_n(to, width, 0.0F);
    }
  });
  copy();
}

// Room for the worst case costs less than finding out which ids are new.
void SparseTable::Reserve(const Sightings& seen, const Admission& policy) {
  impl_->ReserveRows(std::ssize(seen.ids), policy.kind == Admission::kShowClick);
  impl_->index.Reserve(seen.ids);
  if (impl_->entrants.size() < seen.ids.size()) {
    impl_->entrant_places.resize(seen.ids.size());
    impl_->entrants.resize(seen.ids.size());
  }
}

void SparseTable::Admit(const Sightings& seen, const Admission& policy, Team* team) noexcept {
  Impl& table = *impl_;
  if (policy.kind == Admission::kShowClick) table.StartScoring();
  constexpr int kMostParts = 64;
  const size_t count = seen.ids.size();
  const int most = team != nullptr ? std::min(team->size(), kMostParts) : 1;
  const int parts = static_cast<int>(std::clamp<size_t>(count / kIdsWorthAThread, 1, most));
  const auto start = [&](int part) { return count * part / parts; };
  std::array<size_t, kMostParts> left;
  const auto revisit = [&](int part) {
    left[part] = table.Revisit(seen, policy, start(part), start(part + 1));
  };
  parts > 1 ? team->Run(parts, revisit) : revisit(0);
  for (int part = 0; part < parts; ++part) table.Enter(seen, policy, start(part), left[part]);
  ++table.history.steps;
}

void SparseTable::UseOptimizer(std::string_view optimizer, std::span<const float> initial) {
  Impl& table = *impl_;
  if (optimizer == table.history.optimizer &&
      initial.size() == table.history.initial_state.size()) {
    std::ranges::copy(initial, table.history.initial_state.begin());
    return;
  }
  TableHistory history{table.history.steps,
                       std::string(optimizer),
                       {initial.begin(), initial.end()},
                       table.history.has_scores};
  RowStore rows(table.StrideWith(initial));
  rows.Reserve(table.rows.capacity());
  for (int64_t row = 0; row < table.row_end; ++row) {
    std::memcpy(rows[row], table.rows[row], table.spec.width * sizeof(float));
    table.WriteInitialState(initial, rows[row]);
  }
  table.rows = std::move(rows);
  table.history = std::move(history);
  table.ChangeAll();
}

void SparseTable::FindRows(std::span<const int64_t> ids, float** rows,
                           const RowHint* hints) noexcept {
  const Impl& table = *impl_;
  std::array<int64_t, 4 * kRun> unknown;
  std::array<size_t, unknown.size()> places;
  for (size_t next = 0; next < ids.size();) {
    size_t count = 0;
    for (; next < ids.size() && count < unknown.size(); ++next) {
      if (hints != nullptr && hints[next] >= 0) {
        rows[next] = table.rows[hints[next]];
      } else {
        unknown[count] = ids[next];
        places[count++] = next;
      }
    }
    table.index.Find(std::span(unknown).first(count), [&](size_t i, IdIndex::Place place) {
      rows[places[i]] = place.has_row() ? table.rows[place.row()] : nullptr;
      if (place.has_row()) place.Mark(IdIndex::kChanged);
    });
  }
}

int64_t SparseTable::Shrink(const ShrinkRule& rule) {
  Require(rule.age_limit >= 1 && rule.age_limit <= ShrinkRule::kOldest,
          "the age at which a shrink deletes ids must be from 1 to ", ShrinkRule::kOldest, ", not ",
          rule.age_limit);
  Require(rule.decay > 0 && rule.decay <= 1,
          "the decay of scores must be above 0 and at most 1, not ", rule.decay);
  Require(std::abs(rule.min_score) <= Admission::kMaxCount,
          "the score below which a shrink deletes ids cannot be ", rule.min_score);
  Impl& table = *impl_;
  if (table.spec.dense_rows > 0) return 0;
  table.shrinks.push_back(table.history.has_scores ? rule : ShrinkRule{rule.age_limit, 1, 0});
  const int64_t before = table.index.size();
  table.Shrink([&](int64_t /*id*/) { return std::span(table.shrinks).last(1); });
  table.index.Trim();
  if (table.shrinks.size() > kMaxShrinks) table.ChangeAll();
  return before - table.index.size();
}

const SaveRef& SparseTable::parent() const { return impl_->parent; }
const std::vector<ShrinkRule>& SparseTable::shrinks() const { return impl_->shrinks; }

RecordCounts SparseTable::CountChanged() const {
  RecordCounts counts;
  impl_->index.ForEach([&](const IdIndex::Entry& entry) {
    if (entry.is_changed()) ++(entry.has_row ? counts.rows : counts.waiting);
  });
  return counts;
}

void SparseTable::BeginSave(SaveRef save) noexcept {
  impl_->index.BeginSave();
  impl_->unconfirmed = std::move(save);
  impl_->unconfirmed_shrinks = impl_->shrinks.size();
}

void SparseTable::ConfirmSave(uint64_t id) noexcept {
  Impl& table = *impl_;
  if (id == 0 || id != table.unconfirmed.id) return;
  table.index.ClearSaving();
  table.shrinks.erase(table.shrinks.begin(), table.shrinks.begin() + table.unconfirmed_shrinks);
  table.parent = std::exchange(table.unconfirmed, {});
}

void SparseTable::Export(const std::function<void(std::span<const TableRecord>)>& visit,
                         bool only_changed) const {
  impl_->Export(visit, only_changed);
}

void SparseTable::Expect(int64_t ids) { impl_->index.Expect(ids); }

void SparseTable::Import(std::span<const TableRecord> records, bool with_state) {
  std::array<int64_t, kRun> room;
  for (size_t first = 0; first < records.size(); first += kRun) {
    const auto run = records.subspan(first, std::min(kRun, records.size() - first));
    const std::span<const int64_t> ids = IdsOf(run, room);
    const auto has_row = [](const TableRecord& record) { return record.row != nullptr; };
    impl_->ReserveRows(std::ranges::count_if(run, has_row), false);
    impl_->index.Reserve(ids);
    impl_->Put(ids, run.data(), with_state);
  }
}

void SparseTable::Replay(ShrinksByShard shrinks) noexcept {
  if (impl_->Replay(shrinks)) impl_->index.Trim();
}

void SparseTable::ReserveFor(const SparseTable& changes) {
  impl_->ReserveRows(changes.rows(), changes.history().has_scores);
  impl_->index.ReserveFor(changes.impl_->index);
  UseOptimizer(changes.history().optimizer, changes.history().initial_state);
}

void SparseTable::Merge(ShrinksByShard shrinks, const SparseTable& changes) noexcept {
  impl_->Replay(shrinks);
  if (changes.history().has_scores) impl_->StartScoring();
  impl_->history.steps = changes.history().steps;
  std::array<int64_t, kRun> room;
  const auto put = [&](std::span<const TableRecord> records) {
    impl_->Put(IdsOf(records, room), records.data(), true);
  };
  changes.impl_->Export(put, false);
  impl_->index.Trim();
}

}  // namespace plc
