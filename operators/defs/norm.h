// Layer and batch normalization. Both see their input as rows along its last axis.
#pragma once

#include "framework/ir/builder.h"

namespace plc {

// (x, scale, bias) -> (y, mean, biased variance), with the attribute "epsilon". Scale and bias
// have one element for each column. The statistics pass no gradient.
extern const OpDef kLayerNorm;  // Statistics of each row.
extern const OpDef kBatchNorm;  // Statistics of each column.

// (x, scale, mean, variance, gradient of y) -> the gradients of (x, scale, bias).
extern const OpDef kLayerNormBack;
extern const OpDef kBatchNormBack;

}  // namespace plc
