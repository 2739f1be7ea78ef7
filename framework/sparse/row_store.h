// A growing array of rows of floats, in chunks, so that growth copies at most one chunk.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/base/buffer.h"

namespace plc {

class RowStore {
 public:
  explicit RowStore(int64_t stride);

  int64_t stride() const { return stride_; }
  int64_t capacity() const { return capacity_; }
  int64_t bytes() const { return capacity_ * stride_ * static_cast<int64_t>(sizeof(float)); }

  // Makes room for `rows` in all. New rows are uninitialised, and old ones may move.
  void Reserve(int64_t rows);

  float* operator[](int64_t row) const {
    const int64_t within = row & ((int64_t{1} << chunk_bits_) - 1);
    return reinterpret_cast<float*>(chunks_[row >> chunk_bits_].data()) + within * stride_;
  }

 private:
  int64_t stride_;
  int chunk_bits_;  // A full chunk has 2^chunk_bits_ rows. Only the first is ever smaller.
  int64_t capacity_ = 0;
  std::vector<Buffer> chunks_;
};

}  // namespace plc
