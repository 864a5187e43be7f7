#include "cuda/plan/estimates.h"

#include <algorithm>

#include "cuda/plan/launch_plan.h"
#include "cuda/plan/roles.h"

namespace tenscale::detail::cuda {
namespace {

constexpr double kVerySlow = 12;

bool is_narrow(const KernelPlan& plan) { return size_of(plan.in_type) < 4; }

/// Contract reads a plane again for each output plane that needs it, and a thread's loads follow
/// one another, which shows if they are many and the problem is small.
double contract_floors_with_depth(const KernelPlan& plan, double bytes) {
  // Those of the card that the estimate is fitted to.
  constexpr int kMultiprocessors = 132;
  const Launch launch = plan_launch(plan, {}, kMultiprocessors);
  const Geometry& g = plan.geometry;
  const AxisProfile& rows = plan.row_profile;
  const double planes = plan.depth_profile.width;
  const auto inputs = static_cast<double>(g.slabs.count * g.channels * g.depth.out_size) * planes *
                      g.rows.in_size * g.columns.in_size;
  const double reads = inputs * static_cast<double>(size_of(plan.in_type)) / bytes;
  const double loads_in_series =
      planes *
      std::min<double>(g.rows.in_size, launch.call.strips.rows / rows.growth() + rows.width);
  const double of_access = is_narrow(plan) && launch.access == Access::kInterleaved ? 1.5 : 1;
  return (0.75 + 0.56 * reads) * of_access + 0.7e6 * loads_in_series / bytes;
}

double floors_to_beat_contract(const KernelPlan& plan, const Launch& launch, double bytes) {
  // Its blocks run long, so the last of them weigh on a small problem.
  double floors = 1 + 80e6 / bytes;
  // Staged is slower than it estimates if the types differ.
  if (plan.in_type != plan.out_type && plan.format() != Format::kMixed) floors *= 0.7;
  if (launch.access == Access::kInterleaved) floors *= is_narrow(plan) ? 1.7 : 1.13;
  if (plan.band > 2 && !plan.geometry.depth.is_identity) floors *= 1.6;
  if (plan.tile_lanes < 8) floors *= 1.3;
  return floors;
}

/// Also for pick.
double floors_to_beat_expand(const KernelPlan& plan, Access access) {
  const Geometry& g = plan.geometry;
  if (access == Access::kWide && g.padded_columns.fits_band) return 0;
  if (plan.band == kWidestBand || !g.padded_columns.fits_band) return kVerySlow;
  // Short rows are written in scraps of sectors.
  const int64_t row_bytes = int64_t{g.columns.out_size} * g.channels * size_of(plan.out_type);
  const double growth =
      plan.depth_profile.growth() * plan.row_profile.growth() * plan.column_profile.growth();
  if (row_bytes < (access == Access::kInterleaved ? 128 : 48) && growth > 0.4) return kVerySlow;
  if (plan.band > 2 && !g.depth.is_identity) return 4.5;
  // What remains was fitted on half types. Wider ones march as fast as staged runs.
  const bool is_half = plan.in_type == DType::kFloat16 || plan.in_type == DType::kBFloat16;
  if (!is_half || plan.in_type != plan.out_type) return 0;
  // Expand reads no row that has no weight.
  if (plan.row_profile.skips_inputs() || plan.depth_profile.skips_inputs()) return 0;
  double floors = 0.6 * plan.depth_profile.width;
  if (access == Access::kInterleaved) floors *= 1.5;
  if (plan.band > 2) floors *= 2.1;
  // With one axis, every row is filtered for a single use.
  if (g.rows.is_identity) floors *= 1.8;
  // Staged hardly ever estimates less than 1, so it need not be planned.
  return floors > 1 ? floors : 0;
}

}  // namespace

double floors_to_beat(const KernelPlan& plan, double bytes) {
  const Launch launch = plan_launch(plan, {}, 1);
  return plan.kernel == Kernel::kContract ? floors_to_beat_contract(plan, launch, bytes)
                                          : floors_to_beat_expand(plan, launch.access);
}

bool gains_from_two_stages(const KernelPlan& plan, double bytes, double between_bytes) {
  if (bytes < kLeastBytesToChoose) return false;
  // Narrow elements go through the kernels for mixed types.
  const double floors = (1.9 + 1.4 * between_bytes / bytes) * (is_narrow(plan) ? 1.8 : 1);
  switch (plan.kernel) {
    case Kernel::kContract:
      return 1.15 * floors < contract_floors_with_depth(plan, bytes);
    case Kernel::kStaged:
      return 1.4 * floors < plan.staged_floors;
    case Kernel::kExpand:
      return floors < kVerySlow && !plan.geometry.padded_columns.fits_band;
    default:
      return true;
  }
}

}  // namespace tenscale::detail::cuda
