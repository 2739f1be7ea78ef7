#include "framework/sparse/row_store.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace plc {
namespace {

// A chunk is between half this and all of it, so most of it lies in huge pages.
constexpr uint64_t kChunkBytes = uint64_t{8} << 20;

}  // namespace

RowStore::RowStore(int64_t stride)
    : stride_(stride),
      chunk_bits_(static_cast<int>(std::bit_width(kChunkBytes / (stride * sizeof(float)) / 2))) {}

void RowStore::Reserve(int64_t rows) {
  if (rows <= capacity_) return;
  const int64_t chunk_rows = int64_t{1} << chunk_bits_;
  const size_t row_bytes = stride_ * sizeof(float);
  if (capacity_ < chunk_rows) {
    const int64_t capacity = std::min(chunk_rows, std::max(rows, capacity_ + capacity_ / 4));
    Buffer first(capacity * row_bytes);
    chunks_.resize(1);
    if (capacity_ > 0) std::memcpy(first.data(), chunks_[0].data(), capacity_ * row_bytes);
    chunks_[0] = std::move(first);
    capacity_ = capacity;
  }
  for (; capacity_ < rows; capacity_ += chunk_rows) chunks_.emplace_back(chunk_rows * row_bytes);
}

}  // namespace plc
