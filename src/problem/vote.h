// Finds the label with the most weight under one output's taps, on either device.
#pragma once

#include <cmath>
#include <cstdint>

#include "base/integers.h"

namespace tenscale::detail {

template <class Label>
struct Tally {
  Label label;
  bool is_used;
  double weight;
};

/// A tie goes to `centre`, the label under the output's centre, or else to the smallest label.
template <class Label>
TENSCALE_HOST_DEVICE void keep_heavier(Tally<Label>& best, const Tally<Label>& tally,
                                       Label centre) {
  // Totals that are equal in exact arithmetic differ by less than this.
  constexpr double kTie = 1e-10;
  const double lead = tally.weight - best.weight;
  const bool wins_tie = best.label != centre && (tally.label == centre || tally.label < best.label);
  if (!best.is_used || lead > kTie || (lead >= -kTie && wins_tie)) best = tally;
}

/// Whether `label` outweighs all other taps together, as the one under an output's centre mostly
/// does. `for_each_tap` is as below.
template <class Label, class ForEachTap>
TENSCALE_HOST_DEVICE bool has_majority(Label label, ForEachTap for_each_tap) {
  double lead = 0;
  for_each_tap(
      [&](Label other, double weight) { lead += other == label ? weight : -std::abs(weight); });
  return lead > 0;
}

/// Counts one label in each pass over the taps, from the smallest up, which needs no memory.
/// `for_each_tap(cast)` calls `cast(label, weight)` for each tap. Fails if there are many labels.
template <class Label, class ForEachTap>
TENSCALE_HOST_DEVICE bool vote_among_few(Label centre, ForEachTap for_each_tap, Label& winner) {
  constexpr int kFew = 4;
  Tally<Label> best{0, false, 0};
  Label counted = 0;
  for (int pass = 0; pass < kFew; ++pass) {
    Tally<Label> next{0, false, 0};
    bool has_more = false;
    for_each_tap([&](Label label, double weight) {
      if (pass > 0 && label <= counted) return;
      has_more |= next.is_used && label != next.label;
      if (!next.is_used || label < next.label) next = {label, true, 0};
      if (label == next.label) next.weight += weight;
    });
    keep_heavier(best, next, centre);
    winner = best.label;
    if (!has_more) return true;
    counted = next.label;
  }
  return false;
}

/// The totals live in a hash table of `slots` tallies, a power of two, so the cost does not depend
/// on how many labels there are. If they do not fit, they are counted in several rounds, each for a
/// share of the hashes.
template <class Label, class ForEachTap>
TENSCALE_HOST_DEVICE Label vote(Tally<Label>* tallies, int64_t slots, Label centre,
                                ForEachTap for_each_tap) {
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
      if (tallies[slot].is_used) keep_heavier(best, tallies[slot], centre);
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
