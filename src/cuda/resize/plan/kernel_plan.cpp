#include "cuda/resize/plan/kernel_plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "cuda/resize/plan/byte_tiles.h"
#include "cuda/resize/plan/contract_tiles.h"
#include "cuda/resize/plan/estimates.h"
#include "cuda/resize/plan/roles.h"
#include "cuda/resize/plan/staged_tiles.h"
#include "cuda/resize/plan/tables.h"

namespace tenscale::detail::cuda {
namespace {

Format format_for(DType type) {
  switch (type) {
    case DType::kFloat32:
      return Format::kFloat32;
    case DType::kFloat16:
      return Format::kFloat16;
    case DType::kBFloat16:
      return Format::kBFloat16;
    case DType::kUInt8:
      return Format::kUInt8;
    case DType::kInt16:
      return Format::kInt16;
    case DType::kUInt16:
      return Format::kUInt16;
    case DType::kInt32:
      return Format::kInt32;
    case DType::kFloat64:
      return Format::kFloat64;
    default:
      return Format::kMixed;
  }
}

/// The marching kernels use 32 bits for strides and offsets within a row, and to number a slab's
/// threads.
bool fits_32_bits(const KernelPlan& plan) {
  const Geometry& g = plan.geometry;
  const auto times = [](int64_t count, int64_t stride) {
    return static_cast<double>(count) * std::abs(static_cast<double>(stride));
  };
  const double in_row =
      times(g.columns.in_size, g.columns.in_stride) + times(g.channels, g.channel_in_stride);
  const double out_row =
      times(g.columns.out_size, g.columns.out_stride) + times(g.channels, g.channel_out_stride);
  const double widest = times(std::max<int64_t>(g.columns.in_size, g.columns.out_size), g.channels);
  // In a large plane a strip has at least this many rows.
  constexpr int64_t kStripRows = 2;
  const double threads = widest * times(g.depth.out_size, ceil_div(g.rows.out_size, kStripRows));
  const double longest = std::max({g.rows.out_size, g.depth.out_size});
  const double stride = std::max(
      {times(1, g.rows.in_stride), times(1, g.rows.out_stride), times(1, g.depth.in_stride)});
  constexpr double kLimit = 0x1p31 - 0x1p20;
  return std::max({in_row, out_row, threads, longest, stride}) < kLimit;
}

int band_for(int64_t width) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::max<int64_t>(width, 2))));
}

/// Two rows of an identity show the one step that all its rows take.
const Taps& band_taps(const KernelPlan& plan, const Roles& roles) {
  static const auto* identity = new Taps(Taps::identity(2));
  return plan.geometry.rows.is_identity ? *identity : roles.rows->taps;
}

void set_band(KernelPlan& plan, Band band) {
  if (plan.geometry.rows.is_identity) band.step_pitch = 0;
  plan.geometry.band = band;
}

bool plan_expand(KernelPlan& plan, const Roles& roles, Tables& tables) {
  const Taps& rows = band_taps(plan, roles);
  const Taps& columns = roles.columns->taps;
  const Reach reach(rows);
  const int64_t width = reach.sliding_width();
  if (width > kWidestBand || is_too_uneven_to_pad(columns, columns.max_count())) return false;
  plan.band = band_for(std::max(width, std::min(columns.max_count(), kWidestBand)));
  set_band(plan, tables.add_expand_band(rows, reach, plan.band));
  const int padded = plan.arithmetic == Arithmetic::kCopy ? 1 : plan.band;
  plan.geometry.padded_columns = tables.add_padded_taps(columns, roles.columns->in_size, padded);
  return true;
}

bool plan_contract(KernelPlan& plan, const Roles& roles, const Tuning& tuning, Tables& tables) {
  const Taps& rows = band_taps(plan, roles);
  const Reach reach(rows);
  // Contract has a step for every input row, and reads it even if it has no weight.
  constexpr int64_t kFewRows = 1 << 16;
  if (reach.end(rows.rows() - 1) > kWidestBand * rows.total_count() + kFewRows) return false;
  const std::vector<int32_t> first_open = first_open_outputs(rows, reach);
  const int64_t width = contract_band_width(rows, first_open);
  if (width > kWidestBand) return false;
  plan.band = band_for(width);
  if (!plan_contract_tiles(plan, roles.columns->taps, tuning.tile_threads, tables)) return false;
  set_band(plan, tables.add_contract_band(rows, reach, first_open, plan.band));
  return true;
}

bool plan_bytes(KernelPlan& plan, const Roles& roles, Tables& tables) {
  const Geometry& g = plan.geometry;
  if (!g.depth.is_identity || g.columns.fixed_point.is_wide) return false;
  const auto tables_of = [&](const ResizedAxis* resized, const Axis& axis) {
    ByteTables made = axis.is_identity ? ByteTables::identity(axis.out_size, tables)
                                       : ByteTables::add(resized->taps, resized->in_size, tables);
    made.axis.in_stride = axis.in_stride;
    made.axis.out_stride = axis.out_stride;
    made.axis.fixed_point = axis.fixed_point;
    return made;
  };
  plan.bytes = {.channels = g.channels,
                .channel_in_stride = g.channel_in_stride,
                .channel_out_stride = g.channel_out_stride};
  const ByteTables columns = tables_of(roles.columns, g.columns);
  return plan_byte_tiles(columns, tables_of(roles.rows, g.rows), plan.bytes) &&
         g.slabs.count * plan.bytes.tiles_per_slab() <= kMaxLength;
}

Kernel choose_fixed_point_kernel(KernelPlan& plan, const Roles& roles, const Tuning& tuning,
                                 Tables& tables) {
  if (tuning.kernel == Kernel::kDirect || !fits_32_bits(plan)) return Kernel::kDirect;
  const Geometry& g = plan.geometry;
  // The bytes kernel reads pixels of more than 4 channels byte by byte.
  const double few_taps = g.channels > 4 ? 4 : 2;
  const bool suits_expand =
      std::max(roles.rows->whole.width, roles.columns->whole.width) <= few_taps &&
      (g.rows.is_identity || std::abs(g.columns.out_stride) <= std::abs(g.rows.out_stride));
  const Kernel wanted = tuning.kernel.value_or(suits_expand ? Kernel::kExpand : Kernel::kBytes);
  if (wanted != Kernel::kExpand && plan_bytes(plan, roles, tables)) return Kernel::kBytes;
  tables = Tables(plan.arithmetic);
  return plan_expand(plan, roles, tables) ? Kernel::kExpand : Kernel::kDirect;
}

/// Pick, expand or contract if one can take the problem, and else direct.
Kernel plan_marching(KernelPlan& plan, const ResizeProblem& problem, const Roles& roles,
                     const Tuning& tuning, Tables& tables) {
  if (!fits_32_bits(plan)) return Kernel::kDirect;
  if (plan.arithmetic == Arithmetic::kCopy) {
    return plan_expand(plan, roles, tables) ? Kernel::kPick : Kernel::kDirect;
  }
  const auto amounts_to = [&](const PassOrder& order) {
    return plan.order == order || (problem.axes.size() > 1 && axes_in(plan.order, problem, roles) ==
                                                                  axes_in(order, problem, roles));
  };
  if (amounts_to(kColumnsFirst) && plan_expand(plan, roles, tables)) return Kernel::kExpand;
  if (!amounts_to(kColumnsLast) || plan.ending.compares()) return Kernel::kDirect;
  // The tiles depend on the format, and that on the kernel.
  plan.kernel = Kernel::kContract;
  return plan_contract(plan, roles, tuning, tables) ? Kernel::kContract : Kernel::kDirect;
}

/// Replaces the plan's kernel and its tables, if that is the faster way.
bool plan_staged(KernelPlan& plan, const ResizeProblem& problem, const Roles& roles,
                 const Tuning& tuning, Tables& tables) {
  const double bytes = problem.moved_bytes();
  const bool is_required = tuning.kernel == Kernel::kStaged || plan.kernel == Kernel::kDirect;
  if (plan.ending.compares() || (!is_required && (tuning.kernel || bytes < kLeastBytesToChoose))) {
    return false;
  }
  const double most_floors = is_required ? HUGE_VAL : floors_to_beat(plan, bytes);
  if (most_floors == 0) return false;
  const StagedPlanner staged(problem, axes_in(plan.order, problem, roles), tuning.staged_bytes,
                             plan.multiprocessors);
  if (!staged.fits() || staged.cost() > most_floors * bytes) return false;
  tables = Tables(problem.arithmetic);
  plan.staged = staged.plan(tables);
  plan.staged_floors = staged.cost() / bytes;
  return true;
}

Kernel choose_kernel(KernelPlan& plan, const ResizeProblem& problem, const Roles& roles,
                     const Tuning& tuning, Tables& tables) {
  if (plan.format() == Format::kFixedPoint) {
    return choose_fixed_point_kernel(plan, roles, tuning, tables);
  }
  plan.order = tuning.order.value_or(pass_order(roles));
  if (tuning.kernel == Kernel::kDirect) return Kernel::kDirect;
  if (problem.has_long_sum() ||
      (plan.arithmetic == Arithmetic::kDouble && !sums_in_double(plan.format()))) {
    return Kernel::kDirect;
  }
  plan.kernel = plan_marching(plan, problem, roles, tuning, tables);
  return plan_staged(plan, problem, roles, tuning, tables) ? Kernel::kStaged : plan.kernel;
}

}  // namespace

Format KernelPlan::format_in(Kernel other) const {
  if (arithmetic == Arithmetic::kFixedPoint) return Format::kFixedPoint;
  if (ending.compares()) return in_type == DType::kFloat32 ? Format::kFloat32 : Format::kMixed;
  const auto [narrower, wider] = std::minmax(in_type, out_type);
  if (other == Kernel::kStaged && is_half(narrower) && wider == DType::kFloat32) {
    return format_for(narrower);
  }
  const bool converts = other == Kernel::kContract && in_type != DType::kInt32 &&
                        (is_half(out_type) || out_type == DType::kFloat32);
  return in_type == out_type || converts ? format_for(in_type) : Format::kMixed;
}

KernelPlan plan_kernel(const ResizeProblem& problem, const Tuning& tuning) {
  const Roles roles = roles_of(problem);
  KernelPlan plan;
  plan.arithmetic = problem.arithmetic;
  plan.in_type = problem.in_type;
  plan.out_type = problem.out_type;
  plan.geometry = geometry_of(problem, roles);
  plan.depth_profile = roles.depth->whole;
  plan.row_profile = roles.rows->whole;
  plan.column_profile = roles.columns->whole;
  plan.ending = problem.ending;
  plan.ending.class_stride *= size_of(problem.in_type);
  plan.multiprocessors = tuning.multiprocessors;
  plan.forced_strip_rows = tuning.strip_rows;

  Tables tables(problem.arithmetic);
  plan.kernel = choose_kernel(plan, problem, roles, tuning, tables);
  Geometry& g = plan.geometry;
  if (plan.kernel != Kernel::kBytes && plan.kernel != Kernel::kStaged) {
    tables.add_rows(roles.depth->taps, 1, g.depth);
  }
  if (plan.kernel == Kernel::kContract || plan.kernel == Kernel::kDirect) {
    tables.add_rows(roles.columns->taps, kWarp, g.columns);
  }
  if (plan.kernel == Kernel::kDirect) tables.add_rows(roles.rows->taps, kWarp, g.rows);
  plan.tables = std::move(tables).take();
  return plan;
}

}  // namespace tenscale::detail::cuda
