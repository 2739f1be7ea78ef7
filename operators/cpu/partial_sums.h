// Sums over rows that are divided among threads.
#pragma once

#include <algorithm>

#include "framework/device/cpu_stream.h"

namespace plc {

// Calls `add(part, range, sums)` for runs of [0, rows), each with `width` zeroed sums of its own,
// and writes their totals to `totals`. `scratch` needs room for SumsScratch(cpu, width) elements.
template <typename T, typename Add>
void SumOverRows(CpuStream& cpu, int64_t rows, int64_t cost, int64_t width, T* totals, T* scratch,
                 const Add& add) {
  const int parts = cpu.PartsFor(rows, cost);
  const int64_t stride = AlignUp(width);
  cpu.team().Run(parts, [&](int part) {
    T* sums = part == 0 ? totals : scratch + (part - 1) * stride;
    std::fill_n(sums, width, 0);
    add(part, PartOf(rows, part, parts), sums);
  });
  for (int part = 1; part < parts; ++part) {
    const T* sums = scratch + (part - 1) * stride;
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) totals[i] += sums[i];
  }
}

inline size_t SumsScratch(CpuStream& cpu, int64_t width) {
  return (cpu.team().size() - 1) * AlignUp(width);
}

}  // namespace plc
