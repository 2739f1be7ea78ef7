// One matrix product on the calling thread.
#pragma once

#include <cstdint>

namespace plc {

// c = a * b, which are [m, k] and [k, n], followed by an epilogue in the order of MatmulSpec.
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
  int64_t c_stride = 0;  // Also that of `addend` and `gate`.

  bool accumulate = false;  // Adds the product to what c holds.
  const T* bias = nullptr;
  const T* addend = nullptr;
  bool relu = false;
  const T* gate = nullptr;

  // The product that computes only `rows` rows and `columns` columns of c, from (row, column) on.
  Gemm Block(int64_t row, int64_t rows, int64_t column, int64_t columns) const {
    Gemm block = *this;
    block.m = rows;
    block.n = columns;
    block.a += a_transposed ? row : row * a_stride;
    block.b += b_transposed ? column * b_stride : column;
    block.c += row * c_stride + column;
    if (bias != nullptr) block.bias += column;
    if (addend != nullptr) block.addend += row * c_stride + column;
    if (gate != nullptr) block.gate += row * c_stride + column;
    return block;
  }
};

// The elements of working memory that a product needs, whatever its size, aligned to 64 bytes.
inline constexpr int64_t kGemmScratch = 64 * 1024;

template <typename T>
using GemmFunction = void (*)(const Gemm<T>& gemm, T* scratch);

// Ours, for the widest vectors that this CPU has.
GemmFunction<float> FindVectorGemm();

void EigenGemm(const Gemm<float>& gemm, float* scratch);
void EigenGemm(const Gemm<double>& gemm, double* scratch);

template <typename T>
GemmFunction<T> FindGemm(bool tuned) {
  if constexpr (sizeof(T) == sizeof(float)) {
    if (tuned) return FindVectorGemm();
  }
  return EigenGemm;
}

}  // namespace plc
