#include "operators/defs/norm.h"

#include "framework/ir/autodiff.h"

namespace plc {
namespace {

void NormShape(ShapeContext& c) {
  const Shape& x = c.shape(0);
  c.ExpectFloats(0, 3);
  for (int i : {1, 2}) {
    c.Expect(MayEqual(c.shape(i), {x.back()}), 0, i, "there must be one for each normalized value");
  }
  const Shape statistics = {c.node.Is(kLayerNorm) ? ProductOf(x, 0, x.rank() - 1) : x.back()};
  c.Add(c.dtype(0), x);
  c.Add(c.dtype(0), statistics);
  c.Add(c.dtype(0), statistics);
}

void NormGradient(GradientContext& c) {
  if (c.gradient() == nullptr) return;
  const Values inputs = {c.input(0), c.input(1), c.node.outputs[1], c.node.outputs[2],
                         c.gradient()};
  const OpDef& back = c.node.Is(kLayerNorm) ? kLayerNormBack : kBatchNormBack;
  for (Value* gradient : c.b.AddNode(back, inputs, c.node.attrs)->outputs) {
    c.Set(gradient->index, gradient);
  }
}

void NormBackShape(ShapeContext& c) {
  c.Expect(MayEqual(c.shape(0), c.shape(4)), 0, 4, "the shapes must match");
  c.Add(c.dtype(0), c.shape(0));
  c.Add(c.dtype(0), c.shape(1));
  c.Add(c.dtype(0), c.shape(1));
}

bool OverwritesX(const Node& /*node*/, int output, int input) { return output == 0 && input == 0; }
bool OverwritesGradient(const Node& /*node*/, int output, int input) {
  return output == 0 && input == 4;
}

}  // namespace

const OpDef kLayerNorm = {"layer_norm", NormShape, NormGradient, OverwritesX};
const OpDef kBatchNorm = {"batch_norm", NormShape, NormGradient, OverwritesX};
const OpDef kLayerNormBack = {"layer_norm_back", NormBackShape, nullptr, OverwritesGradient};
const OpDef kBatchNormBack = {"batch_norm_back", NormBackShape, nullptr, OverwritesGradient};

}  // namespace plc
