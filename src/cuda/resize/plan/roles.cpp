#include "cuda/resize/plan/roles.h"

#include <algorithm>
#include <array>

namespace tenscale::detail::cuda {
namespace {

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

/// In multiply-adds for each input, with the reading and writing of the two tensors.
double cost_of(const PassOrder& order, const Roles& roles) {
  constexpr double kMoving = 2;
  double elements = 1;
  double cost = kMoving;
  for (const Role role : order) {
    const AxisProfile& axis = roles.of(role)->whole;
    elements *= axis.growth();
    if (!axis.is_identity) cost += elements * (axis.width + 1);
  }
  return cost + kMoving * elements;
}

}  // namespace

const ResizedAxis& absent_axis() {
  static const auto* axis = [] {
    auto* one = new ResizedAxis;
    one->fixed_point = Axis().fixed_point;
    one->taps = Taps::identity(1);
    return one;
  }();
  return *axis;
}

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
  for (Dim& dim : outer) dim = problem.with_byte_strides(dim);
  // Without a row axis a thread marches over slabs, so that its column taps still serve many rows.
  if (geometry.rows.is_identity && !outer.empty() && outer.back().size <= kMaxLength / 2) {
    const auto size = static_cast<int32_t>(outer.back().size);
    geometry.rows = {size, size, outer.back().in_stride, outer.back().out_stride};
    outer.pop_back();
  }
  geometry.slabs = Slabs(outer);
  return geometry;
}

/// The marching kernels have two orders. Another one pays where one axis grows and another shrinks,
/// but only the staged kernel is fast with it, which must hold all inputs of an output.
PassOrder pass_order(const Roles& roles) {
  const PassOrder marching =
      takes_columns_first(roles.rows->whole, roles.columns->whole) ? kColumnsFirst : kColumnsLast;
  const auto [least, most] = std::minmax(
      {roles.depth->whole.growth(), roles.rows->whole.growth(), roles.columns->whole.growth()});
  constexpr double kMostStagedTerms = 2000;
  const double terms =
      roles.depth->whole.width * roles.rows->whole.width * roles.columns->whole.width;
  if (least >= 1 || most <= 1 || terms > kMostStagedTerms) return marching;

  // Argmax and threshold are fast only with the columns first, so that order is left unwillingly.
  const double clear_gain = marching == kColumnsFirst ? 2 : 1.3;
  PassOrder best = marching;
  double lowest = cost_of(marching, roles) / clear_gain;
  PassOrder order = kColumnsLast;
  do {
    if (const double cost = cost_of(order, roles); cost < lowest) {
      std::tie(best, lowest) = std::pair(order, cost);
    }
  } while (std::next_permutation(order.begin(), order.end()));
  return best;
}

std::vector<int> axes_in(const PassOrder& order, const ResizeProblem& problem, const Roles& roles) {
  std::vector<int> axes;
  for (const Role role : order) {
    const ResizedAxis* axis = roles.of(role);
    if (axis != &absent_axis()) axes.push_back(static_cast<int>(axis - problem.axes.data()));
  }
  return axes;
}

}  // namespace tenscale::detail::cuda
