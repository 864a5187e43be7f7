// Choices that change the speed of the CPU back end but never its results. Tests force them.
#pragma once

#include <algorithm>

#include "cpu/kernels.h"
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
  /// Transposing counts as this many times as slow as it is thought to be.
  double along_preference = 1;
  /// Rows of a tensor this large are asked for ahead, where several are used side by side.
  int64_t distant_bytes = 512 << 10;
  /// A tensor this large is in no cache, so an input is asked for ahead in any case.
  int64_t uncached_bytes = 16 << 20;
  /// `across` asks for its inputs only as far as the second-level cache.
  bool asks_second_level = prefers_second_level();
  /// A result this large would not stay in the cache anyway, and is written past it.
  int64_t streamed_bytes = gains_from_streaming() ? 20 << 20 : INT64_MAX;
  /// A store waits for its cache line, so a distant result that is not streamed is asked for about
  /// so far ahead. That gains up to a quarter on results of 8 to 20 MB (Zen 3).
  int64_t result_lead_bytes = 1536;
  /// Less work than this is not worth waking another thread for.
  int64_t threaded_bytes = 256 << 10;

  [[nodiscard]] bool streams(int64_t result_bytes) const { return result_bytes >= streamed_bytes; }

  [[nodiscard]] int64_t lead_for(int64_t result_bytes) const {
    return result_bytes >= distant_bytes && !streams(result_bytes) ? result_lead_bytes : 0;
  }
};

}  // namespace tenscale::detail::cpu
