#include "cuda/plan/launch_plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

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
  launch.call.strips.lanes =
      ceil_div(int64_t{g.columns.out_size} * g.channels, kChunkBytes / launch.unit_bytes);
}

Access expand_access(const KernelPlan& plan, const RowLayout& in, const RowLayout& out) {
  if (plan.format == Format::kMixed || plan.final_step.compares()) return Access::kInterleaved;
  const int wide = elements_per_thread(plan.format, plan.band, false);
  if (in.has_vector_pixels(wide) && out.has_vector_pixels(wide)) return Access::kWide;
  const int packed = elements_per_thread(plan.format, plan.band, true);
  return out.has_vector_rows(packed) ? Access::kPacked : Access::kInterleaved;
}

Access contract_access(const KernelPlan& plan, const RowLayout& in, const RowLayout& out) {
  if (plan.format == Format::kMixed) return Access::kInterleaved;
  const int count = elements_per_thread(plan.format, plan.band, false);
  if (plan.tile_channels % count == 0 && in.has_vector_pixels(count)) {
    return out.has_vector_pixels(count) ? Access::kWide : Access::kPacked;
  }
  const bool has_whole_pixels = plan.tile_channels == plan.geometry.channels;
  return has_whole_pixels && in.has_vector_rows(count) ? Access::kPacked : Access::kInterleaved;
}

void plan_expand_lanes(Launch& launch, const KernelPlan& plan) {
  // The loads of packed narrow elements lie far apart if the columns shrink (video_vae backward).
  if (launch.access == Access::kPacked && elements_per_thread(plan.format, plan.band, true) > 4 &&
      plan.column_profile.growth() < 0.6) {
    launch.access = Access::kInterleaved;
  }
  const Geometry& g = plan.geometry;
  launch.call.strips.channels = g.channels;
  launch.call.strips.lanes = ceil_div(int64_t{g.columns.out_size} * g.channels,
                                      expand_elements(plan.format, plan.band, launch.access));
}

std::pair<RowLayout, RowLayout> row_layouts(const KernelPlan& plan, const Tensors& tensors) {
  const Geometry& g = plan.geometry;
  return {{tensors.from, g, g.columns.in_size, size_of(plan.in_type), true},
          {tensors.to, g, g.columns.out_size, size_of(plan.out_type), false}};
}

/// Long strips spread a thread's set-up, and the input rows that neighbouring strips both read,
/// over more rows. The lengths are those that timed best on an H100, over benchmarks/workloads.csv.
double longest_expand_strip(const KernelPlan& plan, Access access) {
  const bool is_narrow = size_of(plan.out_type) < 4;
  const double growth = plan.row_profile.growth();
  const double short_strip = 4 * plan.band;
  // Warps that drift apart write the two parts of an unaligned sector at different times, which is
  // slow (deeplab_logits).
  if (access == Access::kInterleaved && !is_narrow) return short_strip;
  const bool reads_much = plan.geometry.rows.is_identity || plan.format == Format::kFixedPoint;
  const double least = reads_much ? 16 : 8;
  if (growth < 1) return std::max(short_strip, least);
  // Narrow elements with weights of their own, and planes, take long to set up (segformer_head).
  if ((is_narrow && access != Access::kWide) || !plan.geometry.depth.is_identity) {
    return std::min(4 * short_strip * growth, 64.0);
  }
  return std::clamp(short_strip * growth, least, 2 * short_strip);
}

double longest_strip(const KernelPlan& plan, Access access, int64_t threads_per_row) {
  if (plan.kernel == Kernel::kExpand) return longest_expand_strip(plan, access);
  // Long rows of whole pixels have almost no set-up (vae_decode_cl).
  const bool copies_long_rows =
      plan.kernel == Kernel::kPick && threads_per_row > kBlockThreads && plan.geometry.channels > 1;
  return copies_long_rows ? 4 : 16;
}

/// Shortens the strips if the GPU would else have too few threads.
int64_t strip_rows(const KernelPlan& plan, Access access, int64_t threads_per_row,
                   int multiprocessors) {
  const Geometry& g = plan.geometry;
  if (plan.final_step.compares()) return kCompareRows;
  if (plan.forced_strip_rows > 0) return std::min(plan.forced_strip_rows, g.rows.out_size);
  constexpr double kThreadsWanted = 1024;
  const double filling = static_cast<double>(g.slabs.count * g.depth.out_size * g.rows.out_size) *
                         static_cast<double>(threads_per_row) / (kThreadsWanted * multiprocessors);
  const double most = longest_strip(plan, access, threads_per_row);
  const int64_t rows =
      even_piece(g.rows.out_size, static_cast<int64_t>(std::clamp(filling, 1.0, most)));
  return plan.kernel == Kernel::kContract && rows > 4
             ? round_up(rows, batch_rows(plan.format, plan.band))
             : rows;
}

}  // namespace

Access widest_access(const KernelPlan& plan, const Tensors& tensors) {
  const auto [in, out] = row_layouts(plan, tensors);
  return plan.kernel == Kernel::kExpand ? expand_access(plan, in, out)
                                        : contract_access(plan, in, out);
}

Launch plan_launch(const KernelPlan& plan, const Tensors& tensors, int multiprocessors) {
  const Geometry& g = plan.geometry;
  Launch launch{.call = {tensors, g, {}, plan.tiles, plan.sums, plan.final_step},
                .most_slabs = g.slabs.count};
  if (plan.kernel == Kernel::kDirect) return launch;

  Strips& strips = launch.call.strips;
  if (plan.kernel == Kernel::kPick) {
    const auto [in, out] = row_layouts(plan, tensors);
    plan_pick_lanes(launch, size_of(plan.in_type), in, out);
  } else {
    launch.access = widest_access(plan, tensors);
    strips.channels = plan.tile_channels;
    strips.lanes = plan.tile_lanes;
    if (plan.kernel == Kernel::kExpand) plan_expand_lanes(launch, plan);
  }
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
