// Numbers that change how fast a call is, but never its result.
#pragma once

#include <span>
#include <type_traits>

namespace tenscale::detail {

/// A coefficient of a cost model, or a switch that is on unless it is 0. Only benchmarks change
/// one, and only while no call runs: `benchmarks.refit` the first kind, `benchmarks.ablate` the
/// second.
struct Knob {
  const char* name;
  double value;

  constexpr operator double() const { return value; }
};

/// `Group` holds nothing but knobs, or groups of them.
template <class Group>
std::span<Knob> knobs_of(Group& group) {
  static_assert(std::is_standard_layout_v<Group> && sizeof(Group) % sizeof(Knob) == 0);
  return {reinterpret_cast<Knob*>(&group), sizeof(group) / sizeof(Knob)};
}

}  // namespace tenscale::detail
