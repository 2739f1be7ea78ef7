// The sizes and operands of any of the three convolutions.
#pragma once

#include "framework/runtime/kernel.h"
#include "operators/defs/window.h"

namespace plc {

struct ConvShape {
  enum Result : uint8_t { kY, kX, kFilter };

  // It goes by the op's name, as a back end has no access to the definitions themselves.
  explicit ConvShape(const KernelContext& c)
      : result(c.node.op->name == "conv"             ? kY
               : c.node.op->name == "conv_back_data" ? kX
                                                     : kFilter),
        x(result == kX ? c.out() : c.in(0)),
        filter(result == kFilter ? c.out() : c.in(1)),
        y(result == kY ? c.out() : c.in(result == kX ? 0 : 1)) {
    const Window window = Window::From(c.node.attrs);
    groups = window.groups;
    height = window.Along(0, x.shape[1], filter.shape[2]);
    width = window.Along(1, x.shape[2], filter.shape[3]);
  }

  int64_t images() const { return x.shape[0]; }
  int64_t x_image() const { return x.shape.elements(1, 4); }
  int64_t y_image() const { return y.shape.elements(1, 4); }
  // For one image, in the units of CpuStream::PartsFor.
  int64_t cost() const { return y_image() * filter.shape.elements(1, 4) / 4; }

  Result result;
  const TensorRef& x;
  const TensorRef& filter;
  const TensorRef& y;
  int64_t groups = 1;
  WindowAxis height{};
  WindowAxis width{};
};

}  // namespace plc
