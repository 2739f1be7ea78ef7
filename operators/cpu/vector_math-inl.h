// Loops and functions on Highway vectors. It is included once for each instruction set.
#if defined(PLC_VECTOR_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLC_VECTOR_MATH_INL_H_
#undef PLC_VECTOR_MATH_INL_H_
#else
#define PLC_VECTOR_MATH_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace plc::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Calls `body(d, i)` for runs [i, i + Lanes(d)) that cover [0, count), the widest first.
template <typename T, typename Body>
HWY_INLINE void ForEachRun(int64_t count, const Body& body) {
  const hn::ScalableTag<T> wide;
  constexpr int64_t kLanes = hn::MaxLanes(wide);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(wide, i);
  if constexpr (kLanes > 4) {
    for (; i + 4 <= count; i += 4) body(hn::CappedTag<T, 4>(), i);
  }
  if constexpr (kLanes > 1) {
    for (; i < count; ++i) body(hn::CappedTag<T, 1>(), i);
  }
}

// The sum of `term(d, i)` over such runs. Blocks are added up in double, to bound the rounding.
template <typename T, typename Term>
HWY_INLINE T SumRuns(int64_t count, const Term& term) {
  const hn::ScalableTag<T> wide;
  constexpr int64_t kLanes = hn::MaxLanes(wide);
  double total = 0;
  int64_t i = 0;
  while (i + kLanes <= count) {
    auto sum = hn::Zero(wide);
    for (const int64_t end = std::min(count, i + 64 * kLanes); i + kLanes <= end; i += kLanes) {
      sum = hn::Add(sum, term(wide, i));
    }
    total += hn::GetLane(hn::SumOfLanes(wide, sum));
  }
  for (; i < count; ++i) total += hn::GetLane(term(hn::CappedTag<T, 1>(), i));
  return static_cast<T>(total);
}

// On a single lane it is the standard library's. Highway's holds on only part of the line, and
// turns NaN into a number.
template <typename D, typename V>
HWY_INLINE V SafeExp(D d, V x) {
  if constexpr (hn::MaxLanes(D()) == 1) {
    return hn::Set(d, std::exp(hn::GetLane(x)));
  } else {
    constexpr bool kIsFloat = sizeof(hn::TFromD<D>) == 4;
    const V bounded =
        hn::Clamp(x, hn::Set(d, kIsFloat ? -110 : -800), hn::Set(d, kIsFloat ? 89 : 710));
    return hn::IfThenElse(hn::Eq(x, x), hn::Exp(d, bounded), x);
  }
}

}  // namespace plc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
