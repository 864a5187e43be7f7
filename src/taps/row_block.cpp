// Highway includes this file again for each instruction set. The compiler vectorises its loops over
// lanes, so the filters keep one definition.
#include "taps/row_block.h"

#include "base/vector_targets.h"
#include "taps/fixed_point.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "taps/row_block.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenscale::detail::HWY_NAMESPACE {
namespace {

using Lanes = RowBlock::Lanes;

/// Sets `taps[k][lane]`, which is zero after the end of that lane's row.
template <Filter::Shape kShape>
HWY_INLINE void sample(const RowBlock& block, double parameter, Lanes* HWY_RESTRICT taps) {
  const Filter filter{.parameter = parameter, .shape = kShape};
  for (int64_t k = 0; k < block.width; ++k) {
    const auto tap = static_cast<double>(k);
    for (int lane = 0; lane < RowBlock::kMostRows; ++lane) {
      const Ruler ruler{block.centres[lane], block.shifts[lane], block.scales[lane],
                        block.rounding_errors[lane]};
      const double weight = filter(ruler.distance(block.first_places[lane] + tap));
      taps[k][lane] = tap < block.counts[lane] ? weight : 0;
    }
  }
}

HWY_INLINE void normalize(std::span<Lanes> taps) {
  Lanes sums{};
  for (const Lanes& weights : taps) {
    for (int lane = 0; lane < RowBlock::kMostRows; ++lane) sums[lane] += weights[lane];
  }
  for (double& sum : sums) sum = sum == 0 ? 1 : sum;
  for (Lanes& weights : taps) {
    for (int lane = 0; lane < RowBlock::kMostRows; ++lane) weights[lane] /= sums[lane];
  }
}

HWY_FLATTEN void weigh(const RowBlock& block, const Filter& filter, std::optional<int> weight_bits,
                       Lanes* HWY_RESTRICT taps) {
  using enum Filter::Shape;
  if (filter.shape == kKeys) sample<kKeys>(block, filter.parameter, taps);
  if (filter.shape == kTriangle) sample<kTriangle>(block, filter.parameter, taps);
  if (filter.shape == kBox) sample<kBox>(block, filter.parameter, taps);
  normalize({taps, taps + block.width});
  if (!weight_bits) return;
  for (Lanes& weights : std::span(taps, block.width)) {
    for (double& weight : weights) weight = quantized(weight, *weight_bits);
  }
}

}  // namespace
}  // namespace tenscale::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenscale::detail {

HWY_EXPORT(weigh);

void RowBlock::move_to(Taps& taps, const Filter& filter, std::optional<int> weight_bits) {
  std::array<Lanes, kMostTaps> weights;
  HWY_DYNAMIC_DISPATCH(weigh)(*this, filter, weight_bits, weights.data());
  taps.append_rows(std::span(inputs).first(rows), width,
                   [&](std::size_t lane, int64_t k) { return weights[k][lane]; });
  rows = 0;
  width = 0;
  counts = {};
}

}  // namespace tenscale::detail
#endif
