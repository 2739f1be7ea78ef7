#include "framework/reader/samples.h"

#include <utility>

#include "framework/base/error.h"
#include "framework/base/shape.h"

namespace plc {
namespace {

class BlockList final : public BlockSource {
 public:
  explicit BlockList(std::vector<SharedBlock> blocks) : blocks_(std::move(blocks)) {}

  SharedBlock Next(const Poll& /*poll*/) override {
    return next_ < blocks_.size() ? std::move(blocks_[next_++]) : nullptr;
  }
  void Cancel() override {}

 private:
  std::vector<SharedBlock> blocks_;
  size_t next_ = 0;
};

}  // namespace

Slot Slot::For(const VarSpec& var) {
  const std::string slot = StrCat("slot '", var.name, "' ");
  Require(IsIndex(var.dtype) || var.dtype == DType::kFloat32 || var.dtype == DType::kFloat64, slot,
          "is ", var.dtype, "; a slot file holds int64, int32, float32 or float64");
  Require(var.lod_level == 0 || var.lod_level == 1, slot, "has lod_level ", var.lod_level,
          "; a slot file holds lod_level 0 or 1");
  Require(var.shape.rank() > 0, slot, "is a scalar; it needs a first axis for the batch");
  int64_t width = 1;
  for (int axis = 1; axis < var.shape.rank(); ++axis) {
    const int64_t extent = var.shape[axis];
    Require(extent > 0 && extent <= kMaxSlotValues / width, slot, "has shape ", var.shape,
            "; the axes after the first must be known, and hold from 1 to ", kMaxSlotValues,
            " values");
    width *= extent;
  }
  if (var.lod_level == 1) {
    Require(width == 1, slot, "has lod_level 1 and shape ", var.shape, "; it must be [?, 1]");
    return {var.name, var.dtype, {-1, 1}, true, 1};
  }
  Shape shape = var.shape;
  shape[0] = -1;
  return {var.name, var.dtype, shape, false, width};
}

std::unique_ptr<BlockSource> ReadBlocks(std::vector<SharedBlock> blocks) {
  return std::make_unique<BlockList>(std::move(blocks));
}

}  // namespace plc
