// Fetches the inputs of the next tile while the results of this one go past the cache.
#pragma once

#include "cpu/kernels.h"

namespace tenscale::detail::cpu {

/// The core waits for streamed results in any case, and the next first pass then need not wait for
/// its inputs. That gains a sixth on large results that grow a little (backward detect_shrink).
class Lookahead {
 public:
  /// Asks for what `inputs` reads, evenly over the writing of `result_bytes`.
  Lookahead(const Lines& inputs, int64_t result_bytes)
      : first_(inputs.from),
        lines_(inputs.lines),
        line_bytes_(inputs.length * size_of(inputs.from_type)),
        pace_(std::ssize(lines_) * (line_bytes_ / kCacheLine + 1)),
        price_(result_bytes) {}

  void advance(int64_t written_bytes) {
    for (credit_ += written_bytes * pace_; credit_ >= price_; credit_ -= price_) {
      if (next_ >= end_ && !start_line()) return;
      __builtin_prefetch(next_);
      next_ += kCacheLine;
    }
  }

 private:
  bool start_line() {
    if (lines_.empty()) return false;
    next_ = first_ + lines_.front().from;
    end_ = next_ + line_bytes_;
    next_ -= reinterpret_cast<uintptr_t>(next_) % kCacheLine;
    lines_ = lines_.subspan(1);
    return true;
  }

  const std::byte* first_;
  /// Those that have not been started.
  std::span<const Line> lines_;
  int64_t line_bytes_;
  /// Each written byte earns `pace_`, and each cache line that is asked for costs `price_`.
  int64_t pace_;
  int64_t price_;
  int64_t credit_ = 0;
  const std::byte* next_ = nullptr;
  const std::byte* end_ = nullptr;
};

}  // namespace tenscale::detail::cpu
