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

}  // namespace

double floors_to_beat(const KernelPlan& plan, double bytes) {
  const Geometry& g = plan.geometry;
  const Access access = plan_launch(plan, {}, 1).access;
  if (plan.kernel == Kernel::kContract) {
    // Its blocks run long, so the last of them weigh on a small problem.
    const double of_size = 1 + 60e6 / bytes;
    // Staged is slower than it estimates if the types differ.
    const double of_types =
        plan.in_type == plan.out_type || plan.format() == Format::kMixed ? 1 : 0.7;
    return of_size * of_types * (access != Access::kInterleaved ? 1 : is_narrow(plan) ? 2.25 : 1.5);
  }
  if (access == Access::kWide && g.padded_columns.fits_band) return 0;
  if (plan.band == kWidestBand || !g.padded_columns.fits_band) return kVerySlow;
  // Short rows are written in scraps of sectors.
  const int64_t row_bytes = int64_t{g.columns.out_size} * g.channels * size_of(plan.out_type);
  const double growth =
      plan.depth_profile.growth() * plan.row_profile.growth() * plan.column_profile.growth();
  if (row_bytes < (access == Access::kInterleaved ? 128 : 48) && growth > 0.1) return kVerySlow;
  return plan.band > 2 && !g.depth.is_identity ? 4.5 : 0;
}

bool gains_from_two_stages(const KernelPlan& plan, double bytes, double between_bytes) {
  if (bytes < kLeastBytesToChoose) return false;
  // Narrow elements go through the kernels for mixed types.
  const double floors = (1.9 + 1.4 * between_bytes / bytes) * (is_narrow(plan) ? 1.8 : 1);
  switch (plan.kernel) {
    case Kernel::kContract:
      return floors < contract_floors_with_depth(plan, bytes);
    case Kernel::kStaged:
      return floors < plan.staged_floors;
    case Kernel::kExpand:
      return floors < kVerySlow && !plan.geometry.padded_columns.fits_band;
    default:
      return true;
  }
}

}  // namespace tenscale::detail::cuda
