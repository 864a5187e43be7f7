#include "cuda/resize/plan/estimates.h"

#include <algorithm>
#include <cmath>

#include "cuda/knobs.h"
#include "cuda/resize/plan/launch_plan.h"
#include "cuda/resize/plan/roles.h"

namespace tenscale::detail::cuda {
namespace {

bool is_narrow(const KernelPlan& plan) { return size_of(plan.in_type) < 4; }

/// Wide filters make contract read inputs again, in short runs, and give its threads long series of
/// loads and of column taps, which shows if the problem is small.
double contract_floors(const KernelPlan& plan, double bytes) {
  const Launch launch = plan_launch(plan, {}, plan.multiprocessors);
  const Geometry& g = plan.geometry;
  const AxisProfile& rows = plan.row_profile;
  const int64_t strip_rows = launch.call.strips.rows;
  const double loads_in_series =
      plan.depth_profile.width *
      std::min<double>(g.rows.in_size,
                       static_cast<double>(strip_rows - 1) / rows.growth() + rows.width);
  const double steps_in_series =
      static_cast<double>(ceil_div(strip_rows, batch_rows(plan.format(), plan.band)) *
                          ceil_div(plan.tiles.columns * plan.tile_channels, plan.tile_lanes)) *
      std::ceil(plan.column_profile.width / kTapsAtOnce);
  const double tile_rows = static_cast<double>(g.slabs.count * launch.strips_per_slab) *
                           plan.tiles.per_row.value() * loads_in_series;
  const int64_t elements = plan.tile_lanes * elements_per_thread(plan.format(), plan.band, false);
  const int64_t runs = plan.tile_channels == g.channels ? 1 : elements / plan.tile_channels;
  const double work = tile_rows * (costs.contract_lane * static_cast<double>(plan.tile_lanes) +
                                   costs.contract_run * static_cast<double>(runs));
  const double least =
      is_narrow(plan) && launch.access == Access::kInterleaved ? costs.contract_narrow_factor : 1.0;
  return least + (work + costs.contract_load_in_series * loads_in_series +
                  costs.contract_step_in_series * steps_in_series) /
                     bytes;
}

double floors_to_beat_contract(const KernelPlan& plan, const Launch& launch, double bytes) {
  // Narrow elements pay for all eight open rows, and for the inputs that short strips share.
  if (is_narrow(plan) && plan.band == kWidestBand && plan.geometry.depth.is_identity &&
      plan.row_profile.growth() > 0.4) {
    return costs.very_slow_factor;
  }
  double floors = 1 + costs.last_wave / bytes;
  if (plan.format() != Format::kMixed && plan.format_in(Kernel::kStaged) == Format::kMixed) {
    floors *= costs.mixed_factor;
  }
  if (launch.access == Access::kInterleaved)
    floors *= is_narrow(plan) ? costs.interleaved_narrow_factor : costs.interleaved_factor;
  if (plan.band > 2)
    floors *=
        plan.geometry.depth.is_identity ? costs.wide_band_factor : costs.wide_band_depth_factor;
  if (plan.tile_lanes < 8) floors *= costs.few_lanes_factor;
  return floors;
}

/// Pick marches as expand does, and shares this estimate.
double floors_to_beat_expand(const KernelPlan& plan, Access access) {
  const Geometry& g = plan.geometry;
  if (access == Access::kWide && g.padded_columns.fits_band) return 0;
  if (plan.band == kWidestBand || !g.padded_columns.fits_band) return costs.very_slow_factor;
  // Short rows are written in scraps of sectors.
  const int64_t row_bytes = int64_t{g.columns.out_size} * g.channels * size_of(plan.out_type);
  const double more_rows = plan.depth_profile.growth() * plan.row_profile.growth();
  const bool is_short = row_bytes < (access == Access::kInterleaved ? 180 : 48);
  if (is_short && more_rows * plan.column_profile.growth() > 0.4) return costs.very_slow_factor;
  if (row_bytes < kSectorBytes && more_rows > 1) return costs.very_slow_factor;
  if (plan.band > 2 && !g.depth.is_identity) return costs.expand_depth_factor;
  // What remains was fitted on half types. Wider ones march as fast as staged runs.
  if (!is_half(plan.in_type) || plan.in_type != plan.out_type) return 0;
  if (plan.kernel == Kernel::kPick) return 0;
  // Expand reads no row that has no weight.
  if (plan.row_profile.skips_inputs() || plan.depth_profile.skips_inputs()) return 0;
  double floors = costs.half_plane_factor * plan.depth_profile.width;
  if (plan.band > 2) floors *= costs.half_wide_band_factor;
  // With one axis, every row is filtered for a single use.
  if (g.rows.is_identity)
    floors *= access == Access::kInterleaved ? costs.half_one_axis_interleaved_factor
                                             : costs.half_one_axis_factor;
  // Staged hardly ever estimates less than 1, so it need not be planned.
  return floors > 1 ? floors : 0;
}

}  // namespace

double floors_to_beat(const KernelPlan& plan, double bytes) {
  const Launch launch = plan_launch(plan, {}, 1);
  return plan.kernel == Kernel::kContract ? floors_to_beat_contract(plan, launch, bytes)
                                          : floors_to_beat_expand(plan, launch.access);
}

bool gains_from_two_stages(const KernelPlan& plan, double bytes, int64_t scratch_bytes,
                           int64_t rounds) {
  const double of_round = costs.scratch_byte * static_cast<double>(scratch_bytes) + costs.round;
  const double floors =
      (is_narrow(plan) ? costs.two_stages_narrow_factor : costs.two_stages_factor) +
      of_round * static_cast<double>(rounds) / bytes;
  switch (plan.kernel) {
    case Kernel::kContract:
      return costs.against_contract_factor * floors < contract_floors(plan, bytes);
    case Kernel::kStaged:
      return costs.against_staged_factor * floors < plan.staged_floors;
    case Kernel::kExpand:
      return floors < costs.very_slow_factor && !plan.geometry.padded_columns.fits_band &&
             !plan.geometry.depth.is_identity;
    default:
      return true;
  }
}

}  // namespace tenscale::detail::cuda
