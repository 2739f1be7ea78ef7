#include "operators/defs/metric.h"

#include "framework/base/shape.h"

namespace plc {
namespace {

void HistogramShape(ShapeContext& c) {
  const Shape& predictions = c.shape(0);
  c.ExpectFloats(0, 1);
  c.Expect(predictions.rank() == 2 && predictions[1] != 0, 0,
           "predictions must be [rows, classes]");
  c.Expect(IsIndex(c.dtype(1)), 1, "labels must be int32 or int64");
  c.Expect(MayEqual(predictions[0], ProductOf(c.shape(1))), 0, 1, "each row needs one label");
  c.Add(DType::kInt64, {c.attrs.Int("buckets")});
  c.Add(DType::kInt64, {c.attrs.Int("buckets")});
}

void SlideWindowShape(ShapeContext& c) {
  const int64_t size = (c.attrs.Int("steps") + 1) * c.shape(1)[0] + 1;
  c.Expect(c.dtype(0) == DType::kInt64 && MayEqual(ProductOf(c.shape(0)), size), 0,
           "it must be int64, with (slide_steps + 1) * (num_thresholds + 1) + 1 elements");
  c.Add(DType::kInt64, c.shape(0));
}

void AreaShape(ShapeContext& c) { c.Add(DType::kFloat64, {}); }

}  // namespace

const OpDef kHistogram = {"histogram", HistogramShape};
const OpDef kSlideWindow = {"slide_window", SlideWindowShape};
const OpDef kAreaUnderCurve = {"area_under_curve", AreaShape};

}  // namespace plc
