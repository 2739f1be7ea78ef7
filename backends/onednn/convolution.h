// One oneDNN convolution on the calling thread. It hides the differences between 2.x and 3.x.
#pragma once

#include <cstddef>
#include <memory>

#include "operators/cpu/conv_shape.h"

namespace plc {

class OneDnnConvolution {
 public:
  // For `images` images of the given shape. Null if oneDNN has only its slow reference code for it.
  static std::unique_ptr<OneDnnConvolution> Make(const ConvShape& shape, int64_t images);
  virtual ~OneDnnConvolution() = default;

  virtual size_t scratch_bytes() const = 0;
  // Writes the operand that the shape names as the result.
  virtual void Run(float* x, float* filter, float* y, std::byte* scratch) = 0;
};

}  // namespace plc
