#include "cuda/resize/plan/launch_plan.h"

#include <algorithm>
#include <cmath>

namespace tenscale::detail::cuda {
namespace {

/// How one tensor's rows lie in memory.
class RowLayout {
 public:
  RowLayout(const void* data, const Geometry& g, int64_t columns, int64_t element_bytes,
            bool is_input)
      : element_bytes_(element_bytes), columns_(columns), channels_(g.channels) {
    const auto stride = is_input ? &Axis::in_stride : &Axis::out_stride;
    row_bits_ = reinterpret_cast<std::intptr_t>(data) | g.depth.*stride | g.rows.*stride;
    const Walk& slabs = is_input ? g.slabs.in : g.slabs.out;
    for (int dim = 0; dim < slabs.rank && g.slabs.count > 1; ++dim) row_bits_ |= slabs.stride[dim];
    column_stride_ = g.columns.*stride;
    has_dense_pixels_ = (is_input ? g.channel_in_stride : g.channel_out_stride) == element_bytes;
  }

  /// Whether each pixel is a whole number of aligned vectors of `count` elements.
  [[nodiscard]] bool has_vector_pixels(int64_t count) const {
    return has_dense_pixels_ && channels_ % count == 0 &&
           (row_bits_ | column_stride_) % (count * element_bytes_) == 0;
  }

  /// The same for each row.
  [[nodiscard]] bool has_vector_rows(int64_t count) const {
    return has_dense_pixels_ && (columns_ == 1 || column_stride_ == channels_ * element_bytes_) &&
           columns_ * channels_ % count == 0 && row_bits_ % (count * element_bytes_) == 0;
  }

 private:
  int64_t element_bytes_;
  int64_t columns_;
  int64_t channels_;
  int64_t column_stride_;
  /// A power of two divides this if it divides the address of every row.
  int64_t row_bits_;
  bool has_dense_pixels_;
};

void plan_pick_lanes(Launch& launch, int64_t element_bytes, const RowLayout& in,
                     const RowLayout& out) {
  int64_t count = kChunkBytes / element_bytes;
  launch.access = out.has_vector_rows(count) ? Access::kPacked : Access::kInterleaved;
  while (count > 1 && !(in.has_vector_pixels(count) && out.has_vector_pixels(count))) count /= 2;
  Geometry& g = launch.call.geometry;
  g.channels /= static_cast<int32_t>(count);
  g.channel_in_stride *= count;
  g.channel_out_stride *= count;
  launch.unit_bytes = count * element_bytes;
  launch.call.strips.channels = g.channels;
  launch.call.strips.lanes = ceil_div(int64_t{g.columns.out_size} * g.channels,
                                      pick_units(launch.unit_bytes, launch.access));
}

Access expand_access(const KernelPlan& plan, const RowLayout& in, const RowLayout& out) {
  if (plan.format() == Format::kMixed || plan.ending.compares()) return Access::kInterleaved;
  const int wide = elements_per_thread(plan.format(), plan.band, false);
  if (in.has_vector_pixels(wide) && out.has_vector_pixels(wide)) return Access::kWide;
  const int packed = elements_per_thread(plan.format(), plan.band, true);
  return out.has_vector_rows(packed) ? Access::kPacked : Access::kInterleaved;
}

Access contract_access(const KernelPlan& plan, const RowLayout& in, const RowLayout& out) {
  if (plan.format() == Format::kMixed) return Access::kInterleaved;
  const int count = elements_per_thread(plan.format(), plan.band, false);
  if (plan.tile_channels % count == 0 && in.has_vector_pixels(count)) {
    const bool is_wide = plan.in_type == plan.out_type && out.has_vector_pixels(count);
    return is_wide ? Access::kWide : Access::kPacked;
  }
  const bool has_whole_pixels = plan.tile_channels == plan.geometry.channels;
  return has_whole_pixels && in.has_vector_rows(count) ? Access::kPacked : Access::kInterleaved;
}

void plan_expand_lanes(Launch& launch, const KernelPlan& plan) {
  // The loads of packed narrow elements lie far apart if the columns shrink (video_vae backward).
  if (launch.access == Access::kPacked && elements_per_thread(plan.format(), plan.band, true) > 4 &&
      plan.column_profile.growth() < 0.6) {
    launch.access = Access::kInterleaved;
  }
  const Geometry& g = plan.geometry;
  launch.call.strips.channels = g.channels;
  launch.call.strips.lanes = ceil_div(int64_t{g.columns.out_size} * g.channels,
                                      expand_elements(plan.format(), plan.band, launch.access));
}

void set_row_strides(Launch& launch, const KernelPlan& plan) {
  const auto in_elements = [&](DType type, int64_t column, int64_t channel) {
    const int64_t bytes = plan.kernel == Kernel::kPick ? launch.unit_bytes : size_of(type);
    return RowStrides{static_cast<int32_t>(bytes), static_cast<int32_t>(column / bytes),
                      static_cast<int32_t>(channel / bytes)};
  };
  const Geometry& g = launch.call.geometry;
  launch.call.strips.in = in_elements(plan.in_type, g.columns.in_stride, g.channel_in_stride);
  launch.call.strips.out = in_elements(plan.out_type, g.columns.out_stride, g.channel_out_stride);
}

int32_t prefetched_rows(const KernelPlan& plan) {
  if (plan.kernel == Kernel::kContract) return plan.geometry.depth.is_identity ? 4 : 1;
  const AxisProfile& rows = plan.row_profile;
  // An input that is small beside the result is soon in the cache anyway.
  const bool is_small = rows.growth() * plan.column_profile.growth() >= 32;
  return plan.kernel == Kernel::kPick || rows.skips_inputs() || is_small ? 0 : 2;
}

/// Long strips spread a thread's set-up, and the input rows that neighbouring strips both read,
/// over more rows. Short ones keep the warps' accesses close together, which memory prefers. The
/// lengths are those that timed best on an H100, over the benchmarks' table and sweep. Strips of
/// `filling` rows would just fill the card.
double longest_strip(const KernelPlan& plan, Access access, double filling) {
  const Geometry& g = plan.geometry;
  const bool is_narrow = size_of(plan.out_type) < 4;
  const int of_depth = g.depth.is_identity ? 1 : 2;
  if (plan.format() == Format::kFixedPoint) return 8 * plan.band;
  if (plan.ending.compares()) return 64;
  if (plan.kernel == Kernel::kContract) {
    return plan.row_profile.growth() < 0.3 && filling >= 40 ? 16 : 8;
  }
  // Neighbouring strips fill the sectors of very short rows between them.
  const int64_t row_bytes = std::abs(g.rows.out_stride);
  if (row_bytes < 2 * kSectorBytes && plan.band == 2 && plan.depth_profile.width < 2) return 2;
  if (plan.kernel == Kernel::kPick) return is_narrow ? 4 : 2;
  if (plan.row_profile.growth() < (is_narrow ? 0.7 : 1)) return plan.band == 2 ? 2 : 2 * plan.band;
  if (plan.band > 2) return (is_narrow && !g.rows.is_identity ? 6 : 3) * plan.band * of_depth;
  // An int32 is summed in float64, so a thread has only two to spread its set-up over.
  if (!is_narrow) return plan.format() == Format::kInt32 ? 16 : 4 * of_depth;
  // Narrow elements take longer to set up, most of all with depth or an address for each.
  if (!g.depth.is_identity) return 32;
  return access == Access::kInterleaved && row_bytes >= 512 ? 16 : 8;
}

/// Shortens the strips if the GPU would else have too few threads.
int64_t strip_rows(const KernelPlan& plan, Access access, int64_t threads_per_row,
                   int multiprocessors) {
  const Geometry& g = plan.geometry;
  if (plan.ending.kind == Ending::Kind::kArgmax) return kCompareRows;
  if (plan.forced_strip_rows > 0) return std::min(plan.forced_strip_rows, g.rows.out_size);
  // Each strip of contract reads the inputs of all open rows again, so it makes do with fewer.
  const double threads_wanted = plan.kernel == Kernel::kContract ? 1024 / plan.band : 2048;
  const double filling = static_cast<double>(g.slabs.count * g.depth.out_size * g.rows.out_size) *
                         static_cast<double>(threads_per_row) / (threads_wanted * multiprocessors);
  const double most = longest_strip(plan, access, filling);
  const int64_t rows =
      even_piece(g.rows.out_size, static_cast<int64_t>(std::clamp(filling, 1.0, most)));
  return plan.kernel == Kernel::kContract && rows > 4
             ? round_up(rows, batch_rows(plan.format(), plan.band))
             : rows;
}

}  // namespace

Launch plan_launch(const KernelPlan& plan, const Tensors& tensors, int multiprocessors) {
  const Geometry& g = plan.geometry;
  Launch launch{.call = {tensors, g, {}, plan.tiles, plan.order, plan.ending},
                .most_slabs = g.slabs.count};
  if (plan.kernel == Kernel::kDirect) return launch;

  Strips& strips = launch.call.strips;
  const RowLayout in(tensors.from, g, g.columns.in_size, size_of(plan.in_type), true);
  const RowLayout out(tensors.to, g, g.columns.out_size, size_of(plan.out_type), false);
  if (plan.kernel == Kernel::kPick) {
    plan_pick_lanes(launch, size_of(plan.in_type), in, out);
  } else {
    launch.access =
        (plan.kernel == Kernel::kExpand ? expand_access : contract_access)(plan, in, out);
    strips.channels = plan.tile_channels;
    strips.lanes = plan.tile_lanes;
    if (plan.kernel == Kernel::kExpand) plan_expand_lanes(launch, plan);
  }
  set_row_strides(launch, plan);
  strips.prefetched_rows = prefetched_rows(plan);
  const int64_t threads_per_row = int64_t{strips.lanes.value()} * plan.tiles.per_row.value();
  strips.rows =
      static_cast<int32_t>(strip_rows(plan, launch.access, threads_per_row, multiprocessors));
  strips.per_plane = ceil_div(g.rows.out_size, strips.rows);
  strips.planes_per_slab = g.depth.out_size;
  launch.strips_per_slab = int64_t{strips.per_plane.value()} * g.depth.out_size;
  launch.most_slabs = std::max<int64_t>(
      (kMaxLength - kBlockThreads) / (launch.strips_per_slab * threads_per_row), 1);
  return launch;
}

}  // namespace tenscale::detail::cuda
