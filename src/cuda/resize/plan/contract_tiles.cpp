#include "cuda/resize/plan/contract_tiles.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tenscale::detail::cuda {
namespace {

struct Cut {
  int64_t channels = 0;
  int64_t columns = 0;
  std::vector<Bounds> inputs;
  int64_t widest = 1;
  int64_t lanes = 1;
  /// Of one block.
  int64_t strips = 1;
  double cost = HUGE_VAL;
};

/// Takes as many output columns a tile as `pixels` input columns allow; none if one is too many.
/// Tiles start at a multiple of `alignment`, so that vector loads are aligned.
Cut cut_columns(const Reach& reach, int64_t outputs, int64_t pixels, int64_t alignment) {
  const auto inputs_of = [&](Span tile) {
    const Span inputs = reach.of(tile);
    return Span{inputs.begin / alignment * alignment, std::max<int64_t>(inputs.end, 1)};
  };
  const int64_t all_inputs = inputs_of({0, outputs}).size();
  for (int64_t most = std::min(outputs, ceil_div(outputs * pixels, all_inputs)); most > 0;) {
    Cut cut;
    cut.columns = even_piece(outputs, most);
    for (int64_t tile = 0; tile * cut.columns < outputs && cut.widest <= pixels; ++tile) {
      const Span inputs = inputs_of(piece(tile, cut.columns, outputs));
      cut.inputs.push_back({static_cast<int32_t>(inputs.begin), static_cast<int32_t>(inputs.end)});
      cut.widest = std::max(cut.widest, inputs.size());
    }
    if (cut.widest <= pixels) return cut;
    most = std::min(cut.columns - 1, cut.columns * pixels / cut.widest + 1);
  }
  return {};
}

/// Fewer channels make room for more columns, so that neighbouring tiles share fewer inputs, but
/// break a row into shorter runs of memory.
Cut cheapest_cut(const KernelPlan& plan, const Taps& columns, const Reach& reach, int threads) {
  const int64_t per_thread = elements_per_thread(plan.format(), plan.band, false);
  const int64_t capacity = threads * per_thread;
  const int64_t all_channels = plan.geometry.channels;
  Cut best;
  for (int64_t channels = all_channels; channels > 0;
       channels = static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(channels - 1)))) {
    if (channels > capacity) continue;
    Cut cut = cut_columns(reach, columns.rows(), capacity / channels,
                          per_thread / std::gcd(per_thread, channels));
    if (cut.columns == 0) continue;
    cut.channels = channels;
    cut.lanes = ceil_div(cut.widest * channels, per_thread);
    cut.strips = threads / cut.lanes;
    const int64_t pixel_bytes = channels * size_of(plan.in_type);
    const int64_t run_bytes = channels == all_channels ? cut.widest * pixel_bytes : pixel_bytes;
    constexpr double kBytesLostToARun = 16;
    const int64_t busy = cut.strips * cut.lanes;
    cut.cost = static_cast<double>(std::ssize(cut.inputs) * cut.widest *
                                   round_up(all_channels, channels)) *
               (1 + kBytesLostToARun / static_cast<double>(run_bytes)) *
               std::sqrt(static_cast<double>(round_up(busy, kWarp)) / static_cast<double>(busy));
    if (cut.cost < best.cost) best = std::move(cut);
  }
  return best;
}

}  // namespace

bool plan_contract_tiles(KernelPlan& plan, const Taps& columns, int most_threads, Tables& tables) {
  const Reach reach(columns);
  const int64_t all_channels = plan.geometry.channels;
  // More, smaller blocks overlap their two phases better.
  constexpr double kGainOfSmallBlocks = 1.04;
  Cut best = cheapest_cut(plan, columns, reach, most_threads);
  Cut small = cheapest_cut(plan, columns, reach, std::max(most_threads / 2, kWarp));
  if (small.cost < kGainOfSmallBlocks * best.cost) best = std::move(small);
  if (best.columns == 0) return false;

  plan.tile_channels = best.channels;
  plan.tile_lanes = best.lanes;
  plan.tiles = {.columns = static_cast<int32_t>(best.columns),
                .column_tiles = std::ssize(best.inputs),
                .per_row = std::ssize(best.inputs) * ceil_div(all_channels, best.channels),
                .inputs = tables.add(best.inputs),
                .strips_per_block = static_cast<int32_t>(best.strips)};
  return true;
}

}  // namespace tenscale::detail::cuda
