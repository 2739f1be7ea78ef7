// A hash table from 64-bit ids to rows of floats, which admits ids by a policy.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "framework/base/random.h"
#include "framework/sparse/admission.h"
#include "paddle_lite_core/table_options.h"

namespace plc {

class Team;

struct TableSpec {
  static constexpr int64_t kMaxWidth = int64_t{1} << 20;

  int64_t width = 0;
  Distribution initial = {};
  // Made from the seed and the table's name. An id's first row depends on nothing else.
  uint64_t key = 0;
  // If not 0, the table stands for a dense parameter of this many rows, which a random op with this
  // key initialised. An id without a row then reads as its initial value, and none is ever deleted.
  int64_t dense_rows = 0;
};

// What a training step's Pull found out about an id, which spares the rest of that step the search:
// the number of its row, or -1 if it has none or the step has more to note about it.
using RowHint = int64_t;

// What one training step saw: distinct ids, each with its totals over the step.
struct Sightings {
  std::span<const int64_t> ids;
  std::span<const int64_t> counts;
  std::span<const float> shows = {};  // Both empty unless the policy is kShowClick.
  std::span<const float> clicks = {};
  RowHint* hints = nullptr;  // One for each id, or null. Admit fills in the rows that they lack.
};

// What training has left in a table, besides its records.
struct TableHistory {
  int64_t steps = 0;
  std::string optimizer = {};
  std::vector<float> initial_state = {};  // As given to UseOptimizer.
  bool has_scores = false;                // Whether kShowClick has ever been the policy.
};

// All that a table holds for one id.
struct TableRecord {
  int64_t id = 0;
  // Ten times the score, if the table has scores. Otherwise the occurrences of an id that waits.
  float tally = 0;
  const float* row = nullptr;  // The weights, then the optimizer state. Null while the id waits.
  uint8_t age = 0;             // Shrinks since the id was last seen.
};

struct RecordCounts {
  int64_t rows = 0;
  int64_t waiting = 0;
};

// One save of a checkpoint.
struct SaveRef {
  uint64_t id = 0;  // 0 for none.
  std::string folder = {};
};

// For each shard that a table was saved in, its shrinks in order.
using ShrinksByShard = std::span<const std::vector<ShrinkRule>>;

// Const methods may run on many threads at once, and so may FindRows. The others need the table
// to themselves. A step pulls, then reserves, and then admits and updates, which cannot fail.
class SparseTable {
 public:
  explicit SparseTable(const TableSpec& spec, const TableHistory& history = {});
  ~SparseTable();

  const TableSpec& spec() const;
  const TableHistory& history() const;
  int64_t rows() const;
  int64_t waiting() const;
  int64_t bytes() const;

  // Writes a row for each id to `out`. An id without one reads as its initial value if `training`
  // admits it in this step, and otherwise as zeros. `training` is null for a test-mode pull.
  // `hints` are only for the thread that trains, and hold until its step ends.
  void Pull(std::span<const int64_t> ids, const Admission* training, float* out,
            RowHint* hints = nullptr) const;

  // Makes room for Admit of these sightings. Changes nothing that can be observed.
  void Reserve(const Sightings& seen, const Admission& policy);
  // Gives a row to each id that Pull admitted, records the totals, and ends the step. A `team`
  // shares the work on ids that are known, which changes nothing in the result.
  void Admit(const Sightings& seen, const Admission& policy, Team* team = nullptr) noexcept;

  // Gives every row, now and later, one more block of `width` floats for each entry of `initial`,
  // filled with that entry. Does nothing if `optimizer` is the one in use; otherwise the state of
  // the old one is dropped. Room that was reserved stays reserved.
  void UseOptimizer(std::string_view optimizer, std::span<const float> initial);
  // Points rows[i] at the weights of ids[i], which its optimizer state follows, or at null if it
  // has no row, and marks it changed. The pointers are valid until Reserve or UseOptimizer.
  void FindRows(std::span<const int64_t> ids, float** rows,
                const RowHint* hints = nullptr) noexcept;

  // Returns how many ids it deleted. Throws, having changed nothing, for a rule out of range.
  int64_t Shrink(const ShrinkRule& rule);

  // The table equals its parent() save, put through shrinks(), with the changed records written
  // over that. An age_limit of 0, which deletes every id, says that the parent is not needed.
  const SaveRef& parent() const;
  const std::vector<ShrinkRule>& shrinks() const;
  RecordCounts CountChanged() const;
  // Notes that `save` holds the table as it is now. Pull may run beside it.
  void BeginSave(SaveRef save) noexcept;
  // If that is the save last begun, it becomes the parent. What has changed since stays changed.
  // Pull may run beside it.
  void ConfirmSave(uint64_t id) noexcept;

  // Hands the records to `visit`, a few at a time, in no particular order.
  void Export(const std::function<void(std::span<const TableRecord>)>& visit,
              bool only_changed = false) const;
  // Call before Import, with the number of ids that the table will then have in all.
  void Expect(int64_t ids);
  // Writes copies of exported records over any that are here. Without `with_state`, their rows hold
  // only weights, and the optimizer state starts afresh.
  void Import(std::span<const TableRecord> records, bool with_state = true);
  // Repeats what a saved table's shards did. Follow it with the records, and then confirm the save.
  void Replay(ShrinksByShard shrinks) noexcept;
  // Makes room for Merge, and takes on the optimizer of `changes`.
  void ReserveFor(const SparseTable& changes);
  // Replays the shrinks, then takes the records and the history of `changes`, of the same spec.
  void Merge(ShrinksByShard shrinks, const SparseTable& changes) noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace plc
