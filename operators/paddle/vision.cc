// Convolution, pooling and normalization. The primitives have their channels last, so these rules
// transpose around them, and the channels_last pass removes the transposes in between.
#include "framework/base/error.h"
#include "operators/defs/movement.h"
#include "operators/defs/norm.h"
#include "operators/defs/reduce.h"
#include "operators/defs/source.h"
#include "operators/defs/window.h"
#include "operators/paddle/rules.h"

namespace plc {
namespace {

// Runs `body` on `x` with its channels last, and puts the result's channels where they were.
Value* WithChannelsLast(OpContext& c, Value* x, std::string_view attribute,
                        const std::function<Value*(Value*)>& body) {
  const std::string layout = c.Text(attribute, "NCHW");
  const int last = x->rank() - 1;
  const int channels = layout.size() > 2 && layout.ends_with('C') ? last : 1;
  return MoveAxis(c.b, body(MoveAxis(c.b, x, channels, last)), last, channels);
}

Window::Pair PairOf(const OpContext& c, std::string_view name) {
  const Ints list = c.HasAttr(name) ? c.IntList(name) : Ints{1, 1};
  Require(list.size() == 2, "the attribute ", name, " must have two entries");
  return {list[0], list[1]};
}

Window WindowOf(const OpContext& c) {
  Window window{.stride = PairOf(c, "strides")};
  const std::string algorithm = c.Text("padding_algorithm", "EXPLICIT");
  c.Refuse(algorithm != "EXPLICIT" && algorithm != "SAME" && algorithm != "VALID",
           "padding_algorithm=" + algorithm);
  window.same = algorithm == "SAME";
  const Ints pad = c.IntList("paddings");
  if (algorithm != "EXPLICIT" || pad.empty()) return window;
  Require(pad.size() == 2 || pad.size() == 4, "paddings must have two or four entries");
  window.before = {pad[0], pad[pad.size() / 2]};
  window.after = {pad[pad.size() / 2 - 1], pad.back()};
  return window;
}

void Conv(OpContext& c) {
  c.RefuseInputs({"Bias", "ResidualData"});
  Window window = WindowOf(c);
  window.dilation = PairOf(c, "dilations");
  window.groups = c.Int("groups", 1);
  c.Set("Output", WithChannelsLast(c, c.InExactly("Input", 4), "data_format", [&](Value* x) {
          return c.b.Add(kConv, {x, c.InExactly("Filter", 4)}, window.ToAttrs());
        }));
}

void Pool(OpContext& c) {
  const std::string kind = c.Text("pooling_type");
  c.Refuse(kind != "max" && kind != "avg", "pooling_type=" + kind);
  const bool global = c.Flag("global_pooling");
  Window window = global ? Window{} : WindowOf(c);
  if (!global) window.kernel = PairOf(c, "ksize");
  window.adaptive = global || c.Flag("adaptive");
  window.ceil = c.Flag("ceil_mode");
  window.max = kind == "max";
  window.counts_padding = !c.Flag("exclusive", true);
  const bool is_mean = window.adaptive && !window.max && window.kernel == Window::Pair{1, 1};
  c.Set("Out", WithChannelsLast(c, c.InExactly("X", 4), "data_format", [&](Value* x) {
          return is_mean ? Mean(c.b, x, {1, 2}) : c.b.Add(kPool, {x}, window.ToAttrs());
        }));
}

// The scale or the bias for the columns of `x`, which is `absent` everywhere if the op has none.
Expr PerColumn(OpContext& c, std::string_view slot, Value* x, double absent) {
  const Sizes columns = {c.b.SizeOf(x, x->rank() - 1)};
  if (!c.Has(slot)) return {c.b, BroadcastTo(c.b, Scalar(c.b, absent, x->dtype()), columns)};
  Value* given = c.In(slot);
  return {c.b, MergeAxes(c.b, given, 0, given->rank())};
}

Node* Normalize(OpContext& c, const OpDef& op, Value* x) {
  return c.b.AddNode(op, {x, PerColumn(c, "Scale", x, 1), PerColumn(c, "Bias", x, 0)},
                     {{"epsilon", c.Float("epsilon", 1e-5)}});
}

void LayerNorm(OpContext& c) {
  Value* x = c.InAtLeast("X", 1);
  const int axis = c.Axis("begin_norm_axis", x->rank(), 1);
  const Node& norm = *Normalize(c, kLayerNorm, MergeAxes(c.b, x, axis, x->rank()));
  Sizes shape = c.b.ShapeOf(x);
  c.Set("Y", Reshape(c.b, norm.output(), shape));
  shape.resize(axis);
  c.Set("Mean", Reshape(c.b, norm.outputs[1], shape));
  c.Set("Variance", Reshape(c.b, norm.outputs[2], shape));
}

Value* BatchNormInTest(OpContext& c, Value* x) {
  const Expr deviation = (c.In("Variance") + c.Float("epsilon", 1e-5)).Then(MapOp::kSqrt);
  const Expr factor = PerColumn(c, "Scale", x, 1) / deviation;
  return Expr(c.b, x) * factor + (PerColumn(c, "Bias", x, 0) - c.In("Mean") * factor);
}

Value* BatchNormInTraining(OpContext& c, Value* x) {
  const Node& norm = *Normalize(c, kBatchNorm, x);
  const Expr momentum = c.Number("MomentumTensor", "momentum", {c.b, x}, 0.9);
  const Expr has_rows(c.b, CountOf(c.b, c.b.ShapeOf(x), DType::kBool));
  const auto track = [&](const std::string& slot, Value* batch) {
    const Expr old = c.In(slot);
    c.Set(slot + "Out", has_rows.Select(old * momentum + (1.0 - momentum) * batch, old));
  };
  track("Mean", norm.outputs[1]);
  track("Variance", norm.outputs[2]);
  c.Set("SavedMean", norm.outputs[1]);
  const Expr variance(c.b, norm.outputs[2]);
  c.Set("SavedVariance", 1.0 / (variance + c.Float("epsilon", 1e-5)).Then(MapOp::kSqrt));
  return norm.output();
}

void BatchNorm(OpContext& c) {
  const bool in_test =
      c.Flag("use_global_stats") || (c.Flag("is_test") && !c.Flag("trainable_statistics"));
  c.Set("Y", WithChannelsLast(c, c.InAtLeast("X", 2), "data_layout", [&](Value* x) {
          return in_test ? BatchNormInTest(c, x) : BatchNormInTraining(c, x);
        }));
}

constexpr RuleEntry kRules[] = {
    {"conv2d", Conv},          {"depthwise_conv2d", Conv}, {"pool2d", Pool},
    {"layer_norm", LayerNorm}, {"batch_norm", BatchNorm},
};

}  // namespace

Rules VisionRules() { return kRules; }

}  // namespace plc
