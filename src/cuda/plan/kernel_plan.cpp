#include "cuda/plan/kernel_plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "cuda/plan/byte_tiles.h"
#include "cuda/plan/contract_tiles.h"
#include "cuda/plan/tables.h"

namespace tenscale::detail::cuda {
namespace {

constexpr int64_t kWidestBand = 8;

const ResizedAxis& absent_axis() {
  static const auto* axis = [] {
    auto* one = new ResizedAxis;
    one->fixed_point = Axis().fixed_point;
    one->taps.append(0, std::array{1.0});
    return one;
  }();
  return *axis;
}

/// The problem's axes, by the part they play. An absent one is an identity of length 1.
struct Roles {
  const ResizedAxis* depth = &absent_axis();
  const ResizedAxis* rows = &absent_axis();
  const ResizedAxis* columns = &absent_axis();
};

Roles roles_of(const ResizeProblem& problem) {
  constexpr int64_t kChannelsThatMakeARow = 32;
  const std::vector<ResizedAxis>& axes = problem.axes;
  if (problem.arithmetic == Arithmetic::kFixedPoint) {
    // The scheme's order is kept by giving its passes the parts that come in that order.
    const auto by_pass = [](const auto& a, const auto& b) { return a.pass < b.pass; };
    const auto [first, last] = std::minmax_element(axes.begin(), axes.end(), by_pass);
    Roles roles{.columns = &*first};
    for (const ResizedAxis& axis : axes) {
      if (&axis != roles.columns) (&axis == &*last ? roles.rows : roles.depth) = &axis;
    }
    return roles;
  }
  if (axes.size() == 3) return {axes.data(), &axes[1], &axes[2]};
  if (axes.size() == 2) return {.rows = axes.data(), .columns = &axes[1]};
  if (problem.inner.size >= kChannelsThatMakeARow) return {.rows = axes.data()};
  return {.columns = axes.data()};
}

Geometry geometry_of(const ResizeProblem& problem, const Roles& roles) {
  const auto in_bytes = [&](int64_t stride) { return stride * size_of(problem.in_type); };
  const auto out_bytes = [&](int64_t stride) { return stride * size_of(problem.out_type); };
  const auto axis_of = [&](const ResizedAxis* axis) {
    return Axis{.in_size = static_cast<int32_t>(axis->in_size),
                .out_size = static_cast<int32_t>(axis->out_size()),
                .in_stride = axis->in_size > 1 ? in_bytes(axis->in_stride) : 0,
                .out_stride = axis->out_size() > 1 ? out_bytes(axis->out_stride) : 0,
                .is_identity = axis == &absent_axis(),
                .fixed_point = axis->fixed_point};
  };
  Geometry geometry;
  geometry.depth = axis_of(roles.depth);
  geometry.rows = axis_of(roles.rows);
  geometry.columns = axis_of(roles.columns);
  geometry.channels = static_cast<int32_t>(problem.inner.size);
  geometry.channel_in_stride = in_bytes(problem.inner.in_stride);
  geometry.channel_out_stride = out_bytes(problem.inner.out_stride);

  std::vector<Dim> outer = problem.outer;
  for (Dim& dim : outer) dim = {dim.size, in_bytes(dim.in_stride), out_bytes(dim.out_stride)};
  // Without a row axis a thread marches over slabs, so that its column taps still serve many rows.
  if (geometry.rows.is_identity && !outer.empty() && outer.back().size <= kMaxLength / 2) {
    const auto size = static_cast<int32_t>(outer.back().size);
    geometry.rows = {size, size, outer.back().in_stride, outer.back().out_stride};
    outer.pop_back();
  }
  const Slabs slabs(outer);
  geometry.slabs = slabs.count;
  geometry.slab_in = slabs.in;
  geometry.slab_out = slabs.out;
  return geometry;
}

/// The order decides the bits, so it follows from the whole axes alone.
bool takes_columns_first(const AxisProfile& rows, const AxisProfile& columns) {
  constexpr auto kWidest = static_cast<double>(kWidestBand);
  if (rows.width > kWidest) return false;
  const bool rows_fit_contract = rows.width * rows.growth() < kWidest - 1;
  if (columns.width > kWidest) return !rows_fit_contract;
  if (rows.width <= 2 && columns.width <= 2) return true;
  constexpr double kClearGrowth = 1.25;
  return !rows_fit_contract || rows.growth() >= kClearGrowth ||
         rows.growth() * columns.growth() > 1;
}

Format format_of(const ResizeProblem& problem) {
  if (problem.arithmetic == Arithmetic::kFixedPoint) return Format::kFixedPoint;
  if (problem.final_step.compares())
    return problem.in_type == DType::kFloat32 ? Format::kFloat32 : Format::kMixed;
  if (problem.in_type != problem.out_type) return Format::kMixed;
  switch (problem.in_type) {
    case DType::kFloat32:
      return Format::kFloat32;
    case DType::kFloat16:
      return Format::kFloat16;
    case DType::kBFloat16:
      return Format::kBFloat16;
    case DType::kUInt8:
      return Format::kUInt8;
    case DType::kFloat64:
      return Format::kFloat64;
    default:
      return Format::kMixed;
  }
}

/// The marching kernels use 32 bits for offsets within a row, and to number a slab's threads.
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
  constexpr int64_t kStripRows = 4;
  const double threads = widest * times(g.depth.out_size, ceil_div(g.rows.out_size, kStripRows));
  const double longest = std::max({g.rows.out_size, g.depth.out_size});
  constexpr double kLimit = 0x1p31 - 0x1p20;
  return std::max({in_row, out_row, threads, longest}) < kLimit;
}

/// Threads share each long sum, and as many of the other sums as there are threads left.
DirectSums long_sums(const Roles& roles) {
  constexpr int kBlockShift = std::countr_zero(unsigned{kBlockThreads});
  const std::array order{roles.columns, roles.depth, roles.rows};
  const double terms = order[0]->whole.width * order[1]->whole.width * order[2]->whole.width;
  constexpr double kTermsPerThread = 16;
  int spare = std::min(kBlockShift, std::ilogb(terms / kTermsPerThread));
  DirectSums sums;
  for (std::size_t i = 0; i < order.size(); ++i) {
    sums.shifts[i] = std::min(spare, std::ilogb(order[i]->whole.width));
    spare -= sums.shifts[i];
  }
  return sums;
}

int band_for(int64_t width) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::max<int64_t>(width, 2))));
}

bool plan_expand(KernelPlan& plan, const Roles& roles, Tables& tables) {
  const Taps& rows = roles.rows->taps;
  const Reach reach(rows);
  const int64_t width = expand_band_width(rows, reach);
  if (width > kWidestBand) return false;
  plan.band = band_for(std::max(width, std::min(roles.columns->taps.max_count(), kWidestBand)));
  plan.geometry.band = tables.add_expand_band(rows, reach, plan.band);
  return true;
}

bool plan_contract(KernelPlan& plan, const Roles& roles, const Tuning& tuning, Tables& tables) {
  const Taps& rows = roles.rows->taps;
  const Reach reach(rows);
  const int64_t width = contract_band_width(rows, reach);
  if (width > kWidestBand) return false;
  plan.band = band_for(width);
  if (!plan_contract_tiles(plan, roles.columns->taps, tuning.tile_threads, tables)) return false;
  // The weights of an identity repeat after one turn of the band.
  Taps turn;
  for (int row = 0; row < plan.band; ++row) turn.append(row, std::array{1.0});
  const bool is_identity = plan.geometry.rows.is_identity;
  plan.geometry.band = tables.add_contract_band(is_identity ? turn : rows,
                                                is_identity ? Reach(turn) : reach, plan.band);
  return true;
}

bool plan_bytes(KernelPlan& plan, const Roles& roles, Tables& tables) {
  const Geometry& g = plan.geometry;
  if (!g.depth.is_identity || g.columns.fixed_point.is_wide) return false;
  const auto tables_of = [&](const ResizedAxis* axis) {
    return ByteTables::add(axis->taps, axis->in_size, tables);
  };
  const auto tiles = plan_byte_tiles(
      g, tables_of(roles.columns),
      g.rows.is_identity ? ByteTables::identity(g.rows.out_size) : tables_of(roles.rows));
  plan.bytes = tiles.value_or(ByteTiles{});
  return tiles.has_value();
}

Kernel choose_fixed_point_kernel(KernelPlan& plan, const Roles& roles, const Tuning& tuning,
                                 Tables& tables) {
  if (tuning.direct || !fits_32_bits(plan)) return Kernel::kDirect;
  constexpr double kFewTaps = 4;
  const Geometry& g = plan.geometry;
  const bool suits_expand =
      std::max(roles.rows->whole.width, roles.columns->whole.width) <= kFewTaps &&
      (g.rows.is_identity || std::abs(g.columns.out_stride) <= std::abs(g.rows.out_stride));
  if ((tuning.bytes || !suits_expand) && plan_bytes(plan, roles, tables)) return Kernel::kBytes;
  return plan_expand(plan, roles, tables) ? Kernel::kExpand : Kernel::kDirect;
}

Kernel choose_kernel(KernelPlan& plan, const Roles& roles, const Tuning& tuning, Tables& tables) {
  if (plan.final_step.kind == FinalStep::Kind::kVote) return Kernel::kDirect;
  if (plan.format == Format::kFixedPoint)
    return choose_fixed_point_kernel(plan, roles, tuning, tables);
  if (std::max({roles.depth->whole.width, roles.rows->whole.width, roles.columns->whole.width}) >
      kLongSum) {
    plan.sums = long_sums(roles);
    return Kernel::kDirect;
  }
  plan.sums.columns_first =
      tuning.columns_first.value_or(takes_columns_first(roles.rows->whole, roles.columns->whole));
  if (tuning.direct || !fits_32_bits(plan)) return Kernel::kDirect;
  if (plan.arithmetic == Arithmetic::kCopy) return Kernel::kPick;
  if (plan.arithmetic == Arithmetic::kDouble && plan.format != Format::kFloat64) {
    return Kernel::kDirect;
  }
  if (plan.sums.columns_first) {
    return plan_expand(plan, roles, tables) ? Kernel::kExpand : Kernel::kDirect;
  }
  return !plan.final_step.compares() && plan_contract(plan, roles, tuning, tables)
             ? Kernel::kContract
             : Kernel::kDirect;
}

}  // namespace

KernelPlan plan_kernel(const ResizeProblem& problem, const Tuning& tuning) {
  const Roles roles = roles_of(problem);
  KernelPlan plan;
  plan.arithmetic = problem.arithmetic;
  plan.in_type = problem.in_type;
  plan.out_type = problem.out_type;
  plan.format = format_of(problem);
  plan.geometry = geometry_of(problem, roles);
  plan.row_profile = roles.rows->whole;
  plan.column_profile = roles.columns->whole;
  plan.final_step = problem.final_step;
  plan.final_step.class_stride *= size_of(problem.in_type);
  plan.forced_strip_rows = tuning.strip_rows;

  Tables tables(problem.arithmetic);
  plan.kernel = choose_kernel(plan, roles, tuning, tables);
  if (plan.kernel != Kernel::kBytes) {
    tables.add_rows(roles.depth->taps, plan.geometry.depth);
    tables.add_rows(roles.columns->taps, plan.geometry.columns);
  }
  if (plan.kernel == Kernel::kPick || plan.kernel == Kernel::kDirect) {
    tables.add_rows(roles.rows->taps, plan.geometry.rows);
  }
  plan.tables = std::move(tables).take();
  return plan;
}

}  // namespace tenscale::detail::cuda
