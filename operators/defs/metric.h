// The parts of a streaming AUC. A histogram counts the samples by predicted score.
#pragma once

#include "framework/ir/builder.h"

namespace plc {

// (predictions, labels) -> the int64 histograms of (positives, negatives), of "buckets" each.
// The score is the last column of the predictions.
extern const OpDef kHistogram;
// (window, histogram) -> the window with the histogram added and the oldest one removed. A window
// holds "steps" histograms, then their sum, then the number of steps taken.
extern const OpDef kSlideWindow;
// (positives, negatives): the float64 area under the ROC curve, of the "buckets" from "offset" on.
extern const OpDef kAreaUnderCurve;

}  // namespace plc
