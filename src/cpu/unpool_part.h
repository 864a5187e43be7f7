// Unpools some consecutive positions of one group, in order.
#pragma once

#include "problem/unpool_problem.h"

namespace tenscale::detail::cpu {

/// Places in the unpooled tensor are numbers of elements within the group.
struct UnpoolPart {
  int64_t group = 0;
  Span pooled_positions;
  /// Forward writes only to these places.
  Span owned;
  /// Those before this are zeroed already, and it moves on to `must_clear` at least.
  int64_t cleared = 0;
  int64_t must_clear = 0;
  /// Set by forward: it spans the places of all valid indices, owned or not.
  Span reach;
};

BadIndex unpool_part(const UnpoolProblem& problem, const UnpoolData& data, UnpoolPart& part);

}  // namespace tenscale::detail::cpu
