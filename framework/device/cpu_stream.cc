#include "framework/device/cpu_stream.h"

#include <cstring>

namespace plc {

void CpuStream::Copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  const int parts = PartsFor(static_cast<int64_t>(bytes / sizeof(float)), 1);
  team_.Run(parts, [&](int part) {
    const Range range = PartOf(static_cast<int64_t>(bytes), part, parts, kAlignment);
    std::memcpy(static_cast<char*>(to) + range.begin, static_cast<const char*>(from) + range.begin,
                range.size());
  });
}

}  // namespace plc
