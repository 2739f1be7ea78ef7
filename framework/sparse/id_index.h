// The hash index of a sparse table: from an id to its row number, or to its tally while it waits.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "framework/base/buffer.h"
#include "framework/base/random.h"

namespace plc {

// Open addressing over buckets of one cache line. The load stays between 64% and 80%, which is 16
// to 20 bytes an id. Shards grow one at a time, so growth needs little memory beyond the result.
class IdIndex {
 public:
  static constexpr int kSlots = 5;

  // Two bytes are spare: room for two more marks on each id.
  struct alignas(64) Bucket {
    int64_t ids[kSlots];
    uint32_t values[kSlots];
    uint8_t size;
    uint8_t has_row;  // One bit for each slot.
  };
  static_assert(sizeof(Bucket) == 64);

  // Where an id is or, if it is absent, where it would go.
  struct Place {
    Bucket* bucket;
    int slot;

    bool found() const { return slot < bucket->size; }
    bool has_row() const { return (bucket->has_row >> slot & 1) != 0; }
    int64_t id() const { return bucket->ids[slot]; }
    uint32_t row() const { return bucket->values[slot]; }
    // Of an id without a row; 0 if it is absent.
    float tally() const { return found() ? std::bit_cast<float>(bucket->values[slot]) : 0; }

    void SetTally(float tally) const { bucket->values[slot] = std::bit_cast<uint32_t>(tally); }
    void SetRow(uint32_t row) const {
      bucket->values[slot] = row;
      bucket->has_row |= 1 << slot;
    }
  };

  explicit IdIndex(uint64_t salt);

  int64_t size() const;
  int64_t bytes() const;

  // Makes room to Insert these ids.
  void Reserve(std::span<const int64_t> ids);
  // Makes room for about `count` ids in all. Without it, adding ids in ForEach's order is slow.
  void Expect(int64_t count);

  // Calls visit(i, place of ids[i]) in order, fetching buckets ahead. `visit` may Insert.
  template <typename Visit>
  void Find(std::span<const int64_t> ids, Visit visit) const {
    constexpr size_t kAhead = 16;
    std::array<uint64_t, kAhead> hashes;
    for (size_t i = 0; i < ids.size() + kAhead; ++i) {
      uint64_t& hash = hashes[i % kAhead];
      if (i >= kAhead) visit(i - kAhead, shards_[ShardOf(hash)].Probe(hash, ids[i - kAhead]));
      if (i >= ids.size()) continue;
      hash = Hash(ids[i]);
      const Bucket* home = shards_[ShardOf(hash)].Home(hash);
      __builtin_prefetch(home);
      __builtin_prefetch(home + 1);
    }
  }

  // Puts an absent id in the place that Find just gave for it. The caller sets its value.
  void Insert(Place place, int64_t id) noexcept {
    place.bucket->ids[place.bucket->size++] = id;
    ++shards_[ShardOf(Hash(id))].size;
  }

  // Calls visit(place) for every id.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const Shard& shard : shards_) shard.ForEach(visit);
  }

 private:
  static constexpr int kShardBits = 4;
  static constexpr int kShards = 1 << kShardBits;

  struct Shard {
    Buffer memory;
    uint64_t buckets = 0;
    int64_t size = 0;

    Bucket* begin() const { return reinterpret_cast<Bucket*>(memory.data()); }
    Bucket* end() const { return begin() + buckets; }

    // Keeps the order of hashes, so that growing reads and writes memory in sequence.
    Bucket* Home(uint64_t hash) const {
      return begin() + static_cast<uint64_t>(__uint128_t{hash << kShardBits} * buckets >> 64);
    }

    Place Probe(uint64_t hash, int64_t id) const {
      for (Bucket* bucket = Home(hash);; bucket = bucket + 1 == end() ? begin() : bucket + 1) {
        // The first empty slot counts as a match, so the search has no branch for each slot.
        unsigned matches = 1U << bucket->size;
#pragma GCC unroll 5
        for (int slot = 0; slot < kSlots; ++slot) {
          matches |= static_cast<unsigned>(bucket->ids[slot] == id) << slot;
        }
        const int slot = std::countr_zero(matches);
        if (slot < kSlots) return {bucket, slot};
      }
    }

    template <typename Visit>
    void ForEach(Visit&& visit) const {
      for (Bucket* bucket = begin(); bucket != end(); ++bucket) {
        for (int slot = 0; slot < bucket->size; ++slot) visit(Place{bucket, slot});
      }
    }
  };

  uint64_t Hash(int64_t id) const { return Mix(static_cast<uint64_t>(id) ^ salt_); }
  static size_t ShardOf(uint64_t hash) { return hash >> (64 - kShardBits); }
  void Grow(Shard& shard, int64_t count) const;

  uint64_t salt_;
  std::array<Shard, kShards> shards_;
};

}  // namespace plc
