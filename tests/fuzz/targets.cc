#include "tests/fuzz/targets.h"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>

#include "paddle_lite_core/error.h"

namespace plc::fuzz {
namespace {

constexpr Target kTargets[] = {
    {"program", LoadProgram, ProgramSeeds, MutateProgram},
    {"pir", LoadProgram, PirSeeds, MutateJson},
    {"model_run", RunProgram, ProgramSeeds, MutateProgram, size_t{4} << 20, true},
    {"tensors", ReadTensors, TensorSeeds},
    {"pickle", ReadPickle, PickleSeeds},
    {"tables", ReadTableFile, TableSeeds},
    {"checkpoints", ReadCheckpoints, CheckpointSeeds},
    {"slots", ReadSlotText, SlotSeeds},
    {"records", ReadRecords, RecordSeeds},
    {"requests", ServeRequests, RequestSeeds},
};

std::atomic<size_t> most_mapped = SIZE_MAX;
std::atomic<bool> has_asked_for_more = false;

}  // namespace

// Large buffers are mapped, where libFuzzer's limit on malloc does not see them. The linker sends
// the product's calls here.
void* RealMap(void*, size_t, int, int, int, off_t) asm("__real_mmap");
void* BoundedMap(void*, size_t, int, int, int, off_t) asm("__wrap_mmap");

void* BoundedMap(void* at, size_t bytes, int protection, int flags, int file, off_t offset) {
  if (bytes <= most_mapped) return RealMap(at, bytes, protection, flags, file, offset);
  has_asked_for_more = true;
  errno = ENOMEM;
  return MAP_FAILED;
}

std::span<const Target> Targets() { return kTargets; }

std::string RefusalOf(const Target& target, std::string_view input) {
  most_mapped = target.most_mapped;
  has_asked_for_more = false;
  std::string refusal;
  try {
    target.run(input);
  } catch (const Error& error) {
    Expect(error.code() != ErrorCode::kInternal, error.what());
    refusal = "refused: " + std::string(error.what());
  }
  most_mapped = SIZE_MAX;
  Expect(target.may_ask_for_more || !has_asked_for_more, "a small input asked for much memory");
  return refusal;
}

}  // namespace plc::fuzz
