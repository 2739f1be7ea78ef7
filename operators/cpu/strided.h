// Walks a tensor in an order other than the one it is stored in.
#pragma once

#include <cstdint>

#include "paddle_lite_core/tensor.h"

namespace plc {

// Maps each index of a row-major shape to an offset, in elements.
class Strided {
 public:
  Strided() = default;
  // `strides` has one entry for each axis of `shape`.
  Strided(const Shape& shape, const Shape& strides);
  // Reads a row-major `from` as if it had the shape `to`.
  static Strided Broadcasting(const Shape& from, const Shape& to);

  // Copies the elements with the indices [begin, begin + count) from their offsets in `strided` to
  // the start of `dense`, or back.
  void Gather(const void* strided, void* dense, DType dtype, int64_t begin, int64_t count) const;
  void Scatter(void* strided, const void* dense, DType dtype, int64_t begin, int64_t count) const;

 private:
  // Calls `run(offset, done, length)` for each run along the last axis.
  template <typename Run>
  void ForEachRun(int64_t begin, int64_t count, const Run& run) const;

  // With axes of size 1 dropped, and neighbours merged where they can be.
  Shape shape_ = {1};
  Shape strides_ = {0};
};

Shape RowMajorStrides(const Shape& shape);

}  // namespace plc
