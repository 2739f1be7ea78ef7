#include "framework/sparse/id_index.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace plc {
namespace {

// The most ids that a shard holds for each of its buckets.
constexpr int kLoad = IdIndex::kSlots - 1;

}  // namespace

IdIndex::IdIndex(uint64_t salt) : salt_(salt) { Expect(0); }

int64_t IdIndex::size() const {
  int64_t size = 0;
  for (const Shard& shard : shards_) size += shard.size;
  return size;
}

int64_t IdIndex::bytes() const {
  int64_t bytes = 0;
  for (const Shard& shard : shards_) bytes += shard.memory.size();
  return bytes;
}

void IdIndex::Reserve(std::span<const int64_t> ids) {
  std::array<int64_t, kShards> added{};
  for (const int64_t id : ids) ++added[ShardOf(Hash(id))];
  for (int i = 0; i < kShards; ++i) Grow(shards_[i], shards_[i].size + added[i]);
}

void IdIndex::Expect(int64_t count) {
  const int64_t share = count / kShards;
  for (Shard& shard : shards_) Grow(shard, share + share / 16 + 1);
}

void IdIndex::Grow(Shard& shard, int64_t count) const {
  if (count <= shard.buckets * kLoad) return;
  const uint64_t buckets = std::max<uint64_t>(count / kLoad + 1, shard.buckets + shard.buckets / 4);
  Shard grown{Buffer(buckets * sizeof(Bucket)), buckets, shard.size};
  std::memset(grown.memory.data(), 0, grown.memory.size());
  shard.ForEach([&](Place from) {
    Bucket* to = grown.Home(Hash(from.id()));
    while (to->size == kSlots) to = to + 1 == grown.end() ? grown.begin() : to + 1;
    const int slot = to->size++;
    to->ids[slot] = from.id();
    to->values[slot] = from.bucket->values[from.slot];
    to->has_row |= static_cast<int>(from.has_row()) << slot;
  });
  shard = std::move(grown);
}

}  // namespace plc
