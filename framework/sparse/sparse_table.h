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

namespace plc {

struct TableSpec {
  static constexpr int64_t kMaxWidth = int64_t{1} << 20;

  int64_t width = 0;
  Distribution initial = {};
  // Made from the seed and the table's name. An id's first row depends on nothing else.
  uint64_t key = 0;
};

// What one training step saw: distinct ids, each with its totals over the step.
struct Sightings {
  std::span<const int64_t> ids;
  std::span<const int64_t> counts;
  std::span<const float> shows = {};  // Both empty unless the policy is kShowClick.
  std::span<const float> clicks = {};
};

// What training has left in a table, besides its records.
struct TableHistory {
  int64_t steps = 0;
  std::string optimizer = {};
  std::vector<float> initial_state = {};  // As given to UseOptimizer.
};

// All that a table holds for one id.
struct TableRecord {
  int64_t id = 0;
  // Occurrences until admission or, under kShowClick, ten times the score so far.
  float tally = 0;
  const float* row = nullptr;  // The weights, then the optimizer state. Null while the id waits.
};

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
  void Pull(std::span<const int64_t> ids, const Admission* training, float* out) const;

  // Makes room for Admit of these sightings. Changes nothing that can be observed.
  void Reserve(const Sightings& seen, const Admission& policy);
  // Gives a row to each id that Pull admitted, records the totals, and ends the step.
  void Admit(const Sightings& seen, const Admission& policy) noexcept;

  // Gives every row, now and later, one more block of `width` floats for each entry of `initial`,
  // filled with that entry. Does nothing if `optimizer` is the one in use; otherwise the state of
  // the old one is dropped. Room that was reserved stays reserved.
  void UseOptimizer(std::string_view optimizer, std::span<const float> initial);
  // Points rows[i] at the weights of ids[i], which its optimizer state follows, or at null if it
  // has no row. The pointers are valid until Reserve or UseOptimizer.
  void FindRows(std::span<const int64_t> ids, float** rows) noexcept;

  // Hands every record to `visit`, a few at a time, in no particular order.
  void Export(const std::function<void(std::span<const TableRecord>)>& visit) const;
  // Call before Import, with the number of records to come.
  void Expect(int64_t records);
  // Adds copies of exported records. Throws kBadData, having added some, if an id is already here.
  void Import(std::span<const TableRecord> records);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace plc
