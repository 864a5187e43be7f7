// Highway includes this file again for each instruction set.
#include "cpu/loss/softmax.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include "base/vector_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loss/softmax.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenscale::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// For `x` up to 0, as a power of two times the Taylor series of the rest. What would be a
/// denormal, and slow, is zero. This takes half the time of Highway's own, which serves any
/// argument.
template <class D>
HWY_INLINE hn::Vec<D> exponential(D d, hn::Vec<D> x) {
  using Sum = hn::TFromD<D>;
  using Limits = std::numeric_limits<Sum>;
  constexpr bool kIsFloat = sizeof(Sum) == 4;
  // Beside this number the last place is 1, and the low bits of a sum are the power's exponent.
  const auto rounder = Set(d, 3 / Limits::epsilon() / 2 + (Limits::max_exponent - 1));
  const auto rounded = MulAdd(x, Set(d, std::numbers::log2e_v<Sum>), rounder);
  const auto rest = NegMulAdd(Sub(rounded, rounder), Set(d, std::numbers::ln2_v<Sum>), x);
  constexpr int kDegree = kIsFloat ? 6 : 12;
  constexpr auto kCoefficients = [] {
    std::array<Sum, kDegree + 1> all{1};
    for (int k = 1; k <= kDegree; ++k) all[k] = all[k - 1] / static_cast<Sum>(k);
    return all;
  }();
  auto series = Set(d, kCoefficients[kDegree]);
#pragma GCC unroll 12
  for (int k = kDegree - 1; k >= 0; --k) series = MulAdd(series, rest, Set(d, kCoefficients[k]));
  const auto bits = BitCast(hn::RebindToUnsigned<D>(), rounded);
  const auto power = BitCast(d, hn::ShiftLeft<Limits::digits - 1>(bits));
  return IfThenZeroElse(Lt(x, Set(d, kIsFloat ? -80 : -700)), Mul(series, power));
}

template <class D, class Sum>
HWY_INLINE hn::Vec<D> load_logits(D d, const ClassLogits<Sum>& one, int64_t i) {
  const auto logits = LoadU(d, one.logits + i);
  const auto infinity = Set(d, std::numeric_limits<Sum>::infinity());
  return one.is_masked ? IfThenElse(Lt(logits, infinity), logits, Neg(infinity)) : logits;
}

/// Other values may follow the `room`, so only whole vectors are stored in place.
template <class D, class Sum>
HWY_INLINE void store_up_to(D d, hn::Vec<D> values, Sum* to, int64_t room) {
  if (room >= static_cast<int64_t>(Lanes(d))) return StoreU(values, d, to);
  Sum all[kMostLanes];
  StoreU(values, d, all);
  for (int64_t i = 0; i < room; ++i) to[i] = all[i];
}

/// One exponential serves both cases: it scales the sum so far if the logit is a new peak, and else
/// is added to it.
template <class Sum>
HWY_FLATTEN void add(const ClassLogits<Sum> one, const LabelArrays<Sum> arrays, Span range) {
  const hn::CappedTag<Sum, kMostLanes> d;
  for (int64_t i = range.begin; i < range.end; i += static_cast<int64_t>(Lanes(d))) {
    const auto logits = load_logits(d, one, i);
    const auto peak = LoadU(d, arrays.peaks + i);
    const auto rises = Gt(logits, peak);
    const auto gap = Abs(Sub(logits, peak));
    const auto factor = exponential(d, Neg(gap));
    const auto sum = LoadU(d, arrays.first + i);
    StoreU(IfThenElse(rises, logits, peak), d, arrays.peaks + i);
    StoreU(IfThenElse(rises, MulAdd(sum, factor, Set(d, 1)), Add(sum, factor)), d,
           arrays.first + i);
    const auto is_own = Eq(LoadU(d, arrays.labels + i), Set(d, one.number));
    StoreU(IfThenElse(is_own, logits, LoadU(d, arrays.second + i)), d, arrays.second + i);
    if (!one.smooths) continue;
    const auto weight = IfThenElse(rises, Set(d, one.earlier_weights), Set(d, one.weight));
    const auto more = IfThenZeroElse(Eq(weight, Zero(d)), Mul(weight, gap));
    StoreU(Add(LoadU(d, arrays.third + i), more), d, arrays.third + i);
  }
}

template <class Sum>
HWY_FLATTEN void gradient(const ClassLogits<Sum> one, const LabelArrays<Sum> arrays, Span range) {
  const hn::CappedTag<Sum, kMostLanes> d;
  for (int64_t i = range.begin; i < range.end; i += static_cast<int64_t>(Lanes(d))) {
    const auto labels = LoadU(d, arrays.labels + i);
    const auto own = IfThenElseZero(Eq(labels, Set(d, one.number)), LoadU(d, arrays.second + i));
    const auto below_peak = Sub(load_logits(d, one, i), LoadU(d, arrays.peaks + i));
    auto value = MulSub(exponential(d, below_peak), LoadU(d, arrays.first + i), own);
    if (one.smooths) value = NegMulAdd(Set(d, one.weight), LoadU(d, arrays.third + i), value);
    store_up_to(d, IfThenZeroElse(Lt(labels, Zero(d)), value), one.logits + i, range.end - i);
  }
}

template <class Sum>
HWY_INLINE void logarithms(Sum* sums, Sum* inverses, int64_t count) {
  const hn::CappedTag<Sum, kMostLanes> d;
  for (int64_t i = 0; i < count; i += static_cast<int64_t>(Lanes(d))) {
    const auto sum = LoadU(d, sums + i);
    store_up_to(d, Div(Set(d, 1), sum), inverses + i, count - i);
    // Highway's logarithm takes only positive numbers. A sum is 0 if every class is masked.
    StoreU(IfThenElse(Gt(sum, Zero(d)), Log(d, sum), NaN(d)), d, sums + i);
  }
}

void float_logarithms(float* sums, float* inverses, int64_t count) {
  logarithms(sums, inverses, count);
}

void double_logarithms(double* sums, double* inverses, int64_t count) {
  logarithms(sums, inverses, count);
}

void float_kernel(bool is_forward, const ClassLogits<float>& one, const LabelArrays<float>& arrays,
                  Span range) {
  is_forward ? add(one, arrays, range) : gradient(one, arrays, range);
}

void double_kernel(bool is_forward, const ClassLogits<double>& one,
                   const LabelArrays<double>& arrays, Span range) {
  is_forward ? add(one, arrays, range) : gradient(one, arrays, range);
}

}  // namespace
}  // namespace tenscale::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenscale::detail::cpu {

HWY_EXPORT(float_kernel);
HWY_EXPORT(double_kernel);
HWY_EXPORT(float_logarithms);
HWY_EXPORT(double_logarithms);

void run_softmax(Direction direction, const ClassLogits<float>& one,
                 const LabelArrays<float>& arrays, Span range) {
  HWY_DYNAMIC_DISPATCH(float_kernel)(direction == Direction::kForward, one, arrays, range);
}

void run_softmax(Direction direction, const ClassLogits<double>& one,
                 const LabelArrays<double>& arrays, Span range) {
  HWY_DYNAMIC_DISPATCH(double_kernel)(direction == Direction::kForward, one, arrays, range);
}

void take_logarithms(float* sums, float* inverses, int64_t count) {
  HWY_DYNAMIC_DISPATCH(float_logarithms)(sums, inverses, count);
}

void take_logarithms(double* sums, double* inverses, int64_t count) {
  HWY_DYNAMIC_DISPATCH(double_logarithms)(sums, inverses, count);
}

}  // namespace tenscale::detail::cpu
#endif
