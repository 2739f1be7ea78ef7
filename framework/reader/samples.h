// Parsed samples: their slots, and how they lie in memory between the parser and a batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "paddle_lite_core/error.h"
#include "paddle_lite_core/spec.h"

namespace plc {

// In one slot of one sample.
inline constexpr int64_t kMaxSlotValues = int64_t{1} << 20;

struct Slot {
  // An Error if a slot file cannot fill `var`.
  static Slot For(const VarSpec& var);

  std::string name;
  DType dtype;
  Shape shape;    // Of a batch, with -1 for axis 0.
  bool ragged;    // Samples differ in their number of values.
  int64_t width;  // The values in one row of a batch.
};

using SlotCount = uint32_t;

// Consecutive samples. A sample is its slots, packed with no alignment: a SlotCount if the slot is
// ragged, then the values in the slot's dtype. A shuffle thus costs one pointer for each sample.
struct SampleBlock {
  std::vector<std::byte> bytes;
  std::vector<uint32_t> starts;  // Of each sample in `bytes`.
};

using SharedBlock = std::shared_ptr<const SampleBlock>;

// Follows the rules of BatchSource.
class BlockSource {
 public:
  virtual ~BlockSource() = default;
  // Null at the end.
  virtual SharedBlock Next(const Poll& poll) = 0;
  virtual void Cancel() = 0;
};

// Yields `blocks` in order.
std::unique_ptr<BlockSource> ReadBlocks(std::vector<SharedBlock> blocks);

}  // namespace plc
