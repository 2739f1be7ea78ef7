// One matrix product on the calling thread.
#pragma once

#include <cstdint>

#include "operators/cpu/epilogue.h"

namespace plc {

// c = a * b, which are [m, k] and [k, n], followed by an epilogue.
template <typename T>
struct Gemm {
  int64_t m = 0, n = 0, k = 0;
  // Each is stored row-major with this stride between rows; if transposed, as its transpose.
  const T* a = nullptr;
  int64_t a_stride = 0;
  bool a_transposed = false;
  const T* b = nullptr;
  int64_t b_stride = 0;
  bool b_transposed = false;
  T* c = nullptr;
  int64_t c_stride = 0;
  Epilogue<T> epilogue = {};
  bool narrows = false;  // Rounds a and b to bfloat16. Only TiledGemm can, given BFloat16Tiles().

  // The product that computes only `rows` rows and `columns` columns of c, from (row, column) on.
  Gemm Block(int64_t row, int64_t rows, int64_t column, int64_t columns) const {
    Gemm block = *this;
    block.m = rows;
    block.n = columns;
    if (k > 0) {  // Empty factors may be null.
      block.a += a_transposed ? row : row * a_stride;
      block.b += b_transposed ? column * b_stride : column;
    }
    block.c += row * c_stride + column;
    block.epilogue = epilogue.From(row * c_stride + column, column);
    return block;
  }

  // The product of no terms, which only applies `then` to what a matrix holds.
  static Gemm Over(T* matrix, int64_t rows, int64_t columns, Epilogue<T> then) {
    then.accumulate = true;
    return {.m = rows,
            .n = columns,
            .c = matrix,
            .c_stride = columns,
            .epilogue = then,
            .narrows = then.rounds};
  }

  // The product of only `count` of each sum's terms, from `first` on.
  Gemm Terms(int64_t first, int64_t count) const {
    Gemm terms = *this;
    terms.k = count;
    terms.a += a_transposed ? first * a_stride : first;
    terms.b += b_transposed ? first : first * b_stride;
    return terms;
  }
};

// The elements of working memory that a product needs, whatever its size, aligned to 64 bytes.
inline constexpr int64_t kGemmScratch = 82 * 1024;

template <typename T>
using GemmFunction = void (*)(const Gemm<T>& gemm, T* scratch);

// Ours, on the widest vectors that this CPU has.
void TiledGemm(const Gemm<float>& gemm, float* scratch);

void EigenGemm(const Gemm<float>& gemm, float* scratch);
void EigenGemm(const Gemm<double>& gemm, double* scratch);

template <typename T>
GemmFunction<T> FindGemm(bool tuned) {
  if constexpr (sizeof(T) == sizeof(float)) {
    if (tuned) return TiledGemm;
  }
  return EigenGemm;
}

}  // namespace plc
