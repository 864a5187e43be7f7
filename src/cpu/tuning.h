// Choices that change the speed of the CPU back end but never its results. Tests force them.
#pragma once

#include <algorithm>

#include "cpu/kernels/kernel_set.h"
#include "cpu/knobs.h"
#include "cpu/processor.h"

namespace tenscale::detail::cpu {

struct Tuning {
  const KernelSet* kernels = &best_kernels();
  /// The scratch memory of one tile, which should usually stay in the second-level cache.
  int64_t tile_bytes = 448 << 10;
  /// `across` is not given shorter lines, if it can be helped.
  int64_t shortest_line_bytes = std::max<int64_t>(kernels->vector_bytes, 32);
  /// The same for the axes before the last, with floats. Volumes whose rows fill most of an
  /// AVX-512 vector are up to twice as fast in half vectors as transposed.
  int64_t shortest_row_bytes = std::min<int64_t>(shortest_line_bytes, 40);
  /// Multiplies the estimated cost of transposing. Tests raise it to force the `along` kernel.
  double along_preference = 1;
  /// A tensor this large exceeds the L2 cache.
  int64_t l2_bytes = 512 << 10;
  /// A tensor this large exceeds one core's share of the last-level cache.
  int64_t llc_bytes = 16 << 20;
  /// A result this large would not stay in the cache anyway, and gets non-temporal stores.
  int64_t non_temporal_bytes = gains_from_non_temporal_stores() ? 20 << 20 : INT64_MAX;
  /// A plain store waits for its cache line, so a result that exceeds L2 is prefetched this far
  /// ahead.
  int64_t result_prefetch_bytes = mechanisms.result_prefetch != 0 ? 1536 : 0;
  /// Less work than this is not worth waking another thread for.
  int64_t threaded_bytes = 256 << 10;

  [[nodiscard]] bool is_non_temporal(int64_t result_bytes) const {
    return result_bytes >= non_temporal_bytes && mechanisms.non_temporal_stores != 0;
  }

  [[nodiscard]] int64_t prefetch_for(int64_t result_bytes) const {
    return result_bytes >= l2_bytes && !is_non_temporal(result_bytes) ? result_prefetch_bytes : 0;
  }
};

}  // namespace tenscale::detail::cpu
