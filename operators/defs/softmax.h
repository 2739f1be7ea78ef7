// Softmax and the losses built on it. All work along the last axis.
#pragma once

#include "framework/ir/builder.h"

namespace plc {

extern const OpDef kSoftmax;  // With the flag "log", its logarithm.
// (y, g): the gradient g of the softmax y, taken back to its input.
extern const OpDef kSoftmaxBack;

// (x, labels): each row's element at its label, or 0 where the label is "ignore". The output keeps
// a last axis of size 1.
extern const OpDef kPick;
// (g, labels): the gradient of a pick. Sizes: the shape of its x.
extern const OpDef kUnpick;

// (x, labels) -> (-pick(log_softmax(x)), the log of each row's sum of exponentials as two
// terms).
extern const OpDef kSoftmaxLoss;
// (x, labels, log sums, g): the gradient of x.
extern const OpDef kSoftmaxLossBack;

}  // namespace plc
