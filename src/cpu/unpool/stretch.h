// Unpools some consecutive positions of one group, in order.
#pragma once

#include "cpu/tuning.h"
#include "problem/unpool_problem.h"

namespace tenscale::detail::cpu {

/// Places in the unpooled tensor are numbers of elements within the group.
struct Stretch {
  int64_t group = 0;
  Span pooled_positions;
  /// Forward writes only to these places.
  Span owned;
  /// Those before this are zeroed already. Forward moves it on.
  int64_t cleared = 0;
  /// The reach starts as some owned places, all of which get zeroed, and forward widens it to span
  /// the places of all valid indices, owned or not.
  Span reach;
  /// The largest index so far that is out of range.
  BadIndex bad;
};

using UnpoolKernel = void (*)(const UnpoolProblem&, const UnpoolData&, Stretch&);

UnpoolKernel unpool_kernel(const UnpoolProblem& problem, const Tuning& tuning);

}  // namespace tenscale::detail::cpu
