// Finds the label with the most weight under one output's taps, on either device.
#pragma once

#include <cstdint>

#include "base/integers.h"

namespace tenscale::detail {

template <class Label>
struct Tally {
  Label label;
  bool is_used;
  double weight;
};

/// `for_each_tap(cast)` calls `cast(label, weight)` for each tap. The totals live in a hash table
/// of `slots` tallies, a power of two, so the cost does not depend on how many labels there are.
/// If they do not fit, they are counted in several rounds, each for a share of the hashes.
/// A tie goes to `centre`, the label under the output's centre, or else to the smallest label.
template <class Label, class ForEachTap>
TENSCALE_HOST_DEVICE Label vote(Tally<Label>* tallies, int64_t slots, Label centre,
                                ForEachTap for_each_tap) {
  // Totals that are equal in exact arithmetic differ by less than this.
  constexpr double kTie = 1e-10;
  Tally<Label> best{0, false, 0};
  for (std::uint64_t round = 0, rounds = 1; round < rounds;) {
    for (int64_t slot = 0; slot < slots; ++slot) tallies[slot].is_used = false;
    int64_t used = 0;
    for_each_tap([&](Label label, double weight) {
      std::uint64_t hash = static_cast<std::uint64_t>(label) * 0x9E3779B97F4A7C15U;
      hash ^= hash >> 32;
      if ((hash & (rounds - 1)) != round || used == slots) return;
      auto slot = static_cast<int64_t>(hash >> 40) & (slots - 1);
      while (tallies[slot].is_used && tallies[slot].label != label) slot = (slot + 1) & (slots - 1);
      if (!tallies[slot].is_used) {
        tallies[slot] = {label, true, 0};
        ++used;
      }
      tallies[slot].weight += weight;
    });
    if (used == slots) {
      round = 0;
      rounds *= 2;
      continue;
    }
    for (int64_t slot = 0; slot < slots; ++slot) {
      const Tally<Label>& tally = tallies[slot];
      if (!tally.is_used) continue;
      const double lead = tally.weight - best.weight;
      const bool wins_tie =
          best.label != centre && (tally.label == centre || tally.label < best.label);
      if (!best.is_used || lead > kTie || (lead >= -kTie && wins_tie)) best = tally;
    }
    ++round;
  }
  return best.label;
}

/// Enough slots that `taps` different labels leave half of them free, but at most `most`.
TENSCALE_HOST_DEVICE inline int64_t slots_for(double taps, int64_t most) {
  int64_t slots = 2;
  while (static_cast<double>(slots) < 2 * taps && slots < most) slots *= 2;
  return slots;
}

}  // namespace tenscale::detail
