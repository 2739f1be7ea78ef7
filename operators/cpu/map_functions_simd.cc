// The float32 map instructions, compiled once for each instruction set.
#include <array>
#include <numbers>
#include <utility>

#include "operators/cpu/map_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/cpu/map_functions_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "operators/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plc::HWY_NAMESPACE {
namespace {

using enum MapOp;
using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE V Splat(float number) { return hn::Set(D(), number); }

HWY_INLINE V Log(V x) {
  const V of_positive = hn::IfThenElse(hn::Lt(x, Splat(kInfinity)), hn::Log(D(), x), x);
  const V of_rest = hn::IfThenElse(hn::Eq(x, Splat(0)), Splat(-kInfinity), hn::NaN(D()));
  return hn::IfThenElse(hn::Gt(x, Splat(0)), of_positive, of_rest);
}

// The normal distribution function, to 1e-7, from `bell` = exp(-x * x / 2). The polynomial is
// formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE V NormalCdf(V x, V bell) {
  const V t = hn::Div(
      Splat(1), hn::MulAdd(hn::Abs(x), Splat(0.3275911F / std::numbers::sqrt2_v<float>), Splat(1)));
  V series = Splat(1.061405429F / 2);
#pragma GCC unroll 4
  for (const float coefficient : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
    series = hn::MulAdd(series, t, Splat(coefficient / 2));
  }
  const V tail = hn::Mul(hn::Mul(series, t), bell);
  return hn::IfThenElse(hn::Lt(x, Splat(0)), tail, hn::Sub(Splat(1), tail));
}

template <MapOp op>
HWY_INLINE V Function(V x) {
  if constexpr (op == kExp) return SafeExp(D(), x);
  if constexpr (op == kLog) return Log(x);
  if constexpr (op == kTanh) {  // Highway's would convert a NaN to an integer.
    const auto is_number = hn::Eq(x, x);
    return hn::IfThenElse(is_number, hn::Tanh(D(), hn::IfThenElseZero(is_number, x)), x);
  }
  if constexpr (op == kSigmoid)
    return hn::Div(Splat(1), hn::Add(Splat(1), SafeExp(D(), hn::Neg(x))));
  const V bell = SafeExp(D(), hn::Mul(hn::Mul(x, x), Splat(-0.5F)));
  if constexpr (op == kGelu) return hn::Mul(x, NormalCdf(x, bell));
  const V density = hn::Mul(bell, Splat(std::numbers::inv_sqrtpi / std::numbers::sqrt2));
  return hn::MulAdd(x, density, NormalCdf(x, bell));
}

// The last elements take the same path as the rest, so that a result does not depend on its place.
template <MapOp op>
void FunctionLoop(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  constexpr int64_t kLanes = hn::MaxLanes(D());
  const auto* x = static_cast<const float*>(a);
  auto* y = static_cast<float*>(out);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes)
    hn::StoreU(Function<op>(hn::LoadU(D(), x + i)), D(), y + i);
  if (i == count) return;
  float last[kLanes] = {};
  std::copy(x + i, x + count, last);
  FunctionLoop<op>(last, last, nullptr, nullptr, kLanes);
  std::copy_n(last, count - i, y + i);
}

// For the ops that the compiler vectorizes from their scalar form.
template <MapOp op>
void ArithmeticLoop(void* out, const void* a, const void* b, const void* /*c*/, int64_t count) {
  const auto* x = static_cast<const float*>(a);
  const auto* y = static_cast<const float*>(b);
  auto* result = static_cast<decltype(Evaluate<op>(*x, *y))*>(out);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) result[i] = Evaluate<op>(x[i], y[i]);
}

template <MapOp... ops>
MapFunction Arithmetic(MapOp op) {
  MapFunction found = nullptr;
  ((found = op == ops ? ArithmeticLoop<ops> : found), ...);
  return found;
}

template <MapOp... ops>
MapFunction Functions(MapOp op) {
  MapFunction found = nullptr;
  ((found = op == ops ? FunctionLoop<ops> : found), ...);
  return found;
}

}  // namespace

MapFunction FindMapFunction(MapOp op) {
  if (const MapFunction function = Functions<kExp, kLog, kTanh, kSigmoid, kGelu, kGeluSlope>(op))
    return function;
  return Arithmetic<kAdd, kSub, kMul, kDiv, kMax, kMin, kNeg, kAbs, kSign, kRelu, kGate, kSqrt,
                    kEqual, kNotEqual, kLess, kLessEqual>(op);
}

}  // namespace plc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plc {

HWY_EXPORT(FindMapFunction);

MapFunction VectorMapFunction(MapOp op) { return HWY_DYNAMIC_DISPATCH(FindMapFunction)(op); }

}  // namespace plc
#endif
