#include "server/pushes.h"

#include <algorithm>
#include <bit>

#include "framework/base/error.h"
#include "framework/base/team.h"
#include "operators/cpu/table_update.h"

namespace plc {
namespace {

// What one worker's pushes may take, and add to the tables, before they are applied.
constexpr int64_t kMaxHeldBytes = int64_t{4} << 30;

using Pieces = std::vector<const PushPiece*>;

UpdateRule RuleOf(const rpc::Update& update) {
  Require(update.kind() >= 0 && update.kind() <= UpdateRule::kAdadelta, "there is no optimizer ",
          update.kind(), " on this server");
  return {.kind = static_cast<UpdateRule::Kind>(update.kind()),
          .initial_moment = update.initial_moment(),
          .centered = update.centered()};
}

UpdateStep<float> StepOf(const rpc::Update& update) {
  return {RuleOf(update).kind, update.rate(),          update.beta1(),   update.beta2(),
          update.epsilon(),    update.decay(),         update.shrink(),  update.keep(),
          update.nesterov(),   update.plain_epsilon(), update.centered()};
}

PushPiece ReadPiece(int rank, const rpc::Push& push, MessageReader& arrays,
                    const ServedTable& table) {
  const bool has_scores = Decode(push.policy()).kind == Admission::kShowClick;
  RuleOf(push.update());
  Require((push.has_policy() || push.seen() == 0) && (push.has_update() || push.rows() == 0) &&
              (!push.same_ids() || push.seen() == push.rows()),
          "the counts of a push do not fit what it holds");
  PushPiece piece{rank, push, arrays};
  piece.seen = arrays.Take<int64_t>(push.seen());
  piece.counts = arrays.Take<uint32_t>(push.seen());
  piece.shows = arrays.Take<float>(has_scores ? push.seen() : 0);
  piece.clicks = arrays.Take<float>(has_scores ? push.seen() : 0);
  piece.ids = push.same_ids() ? piece.seen : arrays.Take<int64_t>(push.rows());
  piece.rows = arrays.Take<float>(push.rows(), table.width);
  arrays.Finish();
  table.CheckIds(piece.seen);
  if (!push.same_ids()) table.CheckIds(piece.ids);
  return piece;
}

// Numbers ids in order of first appearance.
class Numbering {
 public:
  Numbering(const Pieces& pieces, std::span<const int64_t> PushPiece::*list) {
    size_t total = 0;
    for (const PushPiece* piece : pieces) total += (piece->*list).size();
    Require(total < size_t{1} << 30, "one step cannot have ", total, " ids on one server");
    std::vector<int32_t> slots(std::bit_ceil(2 * total + 2), -1);
    const size_t mask = slots.size() - 1;
    places.reserve(total);
    for (const PushPiece* piece : pieces) {
      for (const int64_t id : piece->*list) {
        size_t slot = Mix(id) & mask;
        while (slots[slot] >= 0 && ids[slots[slot]] != id) slot = (slot + 1) & mask;
        if (slots[slot] < 0) {
          slots[slot] = static_cast<int32_t>(ids.size());
          ids.push_back(id);
        }
        places.push_back(slots[slot]);
      }
    }
  }

  // For each id, the sum of its `width` numbers in all pieces, taken in their order.
  std::vector<float> Sum(const Pieces& pieces, std::span<const float> PushPiece::*column,
                         int64_t width) const {
    std::vector<float> sums(ids.size() * width);
    const int32_t* next = places.data();
    for (const PushPiece* piece : pieces) {
      const std::span<const float> values = piece->*column;
      for (size_t at = 0; at < values.size(); at += width) {
        float* sum = &sums[*next++ * width];
#pragma omp simd
        for (int64_t i = 0; i < width; ++i) sum[i] += values[at + i];
      }
    }
    return sums;
  }

  std::vector<int64_t> ids;
  std::vector<int32_t> places;
};

// The first piece that `has` a setting, in which all others that have it must agree with it.
template <typename Setting>
const Setting* Agreed(const Pieces& pieces, bool (rpc::Push::*has)() const,
                      const Setting& (rpc::Push::*get)() const, std::string_view what) {
  const PushPiece* first = nullptr;
  for (const PushPiece* piece : pieces) {
    if (!(piece->envelope.*has)()) continue;
    if (first == nullptr) first = piece;
    if (piece == first || (piece->envelope.*get)().SerializeAsString() ==
                              (first->envelope.*get)().SerializeAsString()) {
      continue;
    }
    Fail(ErrorCode::kInvalidArgument, "workers ", first->rank, " and ", piece->rank,
         " differ in the ", what, " of the table '", first->envelope.table(), "'");
  }
  return first != nullptr ? &(first->envelope.*get)() : nullptr;
}

// Does to the table what one process's step would. Returns its steps.
int64_t Apply(ServedTable& table, const Pieces& pieces) {
  const auto* wire_policy =
      Agreed(pieces, &rpc::Push::has_policy, &rpc::Push::policy, "admission policy");
  const auto* update =
      Agreed(pieces, &rpc::Push::has_update, &rpc::Push::update, "optimizer or learning rate");
  const Admission policy = wire_policy != nullptr ? Decode(*wire_policy) : Admission{};
  const KernelFloatMode mode;

  const PushPiece& first = *pieces[0];
  std::vector<int64_t> counts(first.counts.begin(), first.counts.end());
  Sightings seen{first.seen, counts, first.shows, first.clicks};
  std::span<const int64_t> ids = first.ids;
  const float* gradient = first.rows.data();

  std::optional<Numbering> all_seen, all_ids;
  std::vector<float> shows, clicks, rows;
  if (pieces.size() > 1) {
    const Numbering& of_seen = all_seen.emplace(pieces, &PushPiece::seen);
    counts.assign(of_seen.ids.size(), 0);
    const int32_t* place = of_seen.places.data();
    for (const PushPiece* piece : pieces) {
      for (const uint32_t count : piece->counts) counts[*place++] += count;
    }
    if (policy.kind == Admission::kShowClick) {
      shows = of_seen.Sum(pieces, &PushPiece::shows, 1);
      clicks = of_seen.Sum(pieces, &PushPiece::clicks, 1);
    }
    seen = {of_seen.ids, counts, shows, clicks};
    const bool are_same =
        std::ranges::all_of(pieces, [](const PushPiece* p) { return p->envelope.same_ids(); });
    const Numbering& of_ids = are_same ? of_seen : all_ids.emplace(pieces, &PushPiece::ids);
    rows = of_ids.Sum(pieces, &PushPiece::rows, table.width);
    ids = of_ids.ids;
    gradient = rows.data();
  }

  // The update takes the rows that admission finds.
  const bool updates_seen = ids.data() == seen.ids.data() && ids.size() == seen.ids.size();
  std::vector<RowHint> hints(updates_seen ? ids.size() : 0, -1);
  if (updates_seen) seen.hints = hints.data();

  const auto holding = table.Hold();
  const auto writing = table.Exclude();
  SparseTable& target = *table.rows;
  if (wire_policy != nullptr) target.Reserve(seen, policy);
  if (update != nullptr) UseOptimizer(target, RuleOf(*update));
  if (wire_policy != nullptr) target.Admit(seen, policy);
  if (update != nullptr) {
    UpdateTable(target, FindTunedRowsUpdate(), StepOf(*update), RuleOf(*update).moments(), ids,
                gradient, seen.hints);
  }
  return target.history().steps;
}

}  // namespace

Pushes::Pushes(TableShards& tables, int workers) : tables_(tables), held_(workers) {}

int64_t Pushes::Add(int rank, const rpc::Push& push, MessageReader& arrays, bool stage) {
  ServedTable& table = tables_.Find(push.table());
  PushPiece piece = ReadPiece(rank, push, arrays, table);
  tables_.CheckCount(table, push.seen());
  const auto cost = [&](const PushPiece& held) {
    return static_cast<int64_t>(held.owner.size() + kEnvelopeRoom +
                                held.seen.size() * table.width * sizeof(float));
  };
  Held& held = held_[rank];
  const std::pair key(push.table(), push.part());

  if (stage || push.more()) {
    Require(held.bytes + cost(piece) <= kMaxHeldBytes, "the pushes of one step of worker ", rank,
            " are more than ", kMaxHeldBytes, " bytes");
    held.bytes += cost(held.pieces[key].emplace_back(std::move(piece)));
    return 0;
  }
  const auto earlier = held.pieces.find(key);
  if (earlier == held.pieces.end()) return Apply(table, {&piece});
  Pieces pieces;
  for (const PushPiece& each : earlier->second) pieces.push_back(&each);
  pieces.push_back(&piece);
  const int64_t steps = Apply(table, pieces);
  for (const PushPiece& each : earlier->second) held.bytes -= cost(each);
  held.pieces.erase(earlier);
  return steps;
}

void Pushes::Commit() {
  std::map<std::pair<std::string, int>, Pieces> merged;  // By table and place among its pushes.
  for (const Held& held : held_) {
    for (const auto& [key, pieces] : held.pieces) {
      int place = 0;
      for (const PushPiece& piece : pieces) {
        merged[{key.first, place}].push_back(&piece);
        if (!piece.envelope.more()) ++place;
      }
    }
  }
  for (const auto& [key, pieces] : merged) Apply(tables_.Find(key.first), pieces);
  for (Held& held : held_) held = {};
}

}  // namespace plc
