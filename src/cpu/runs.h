// Goes through a part of a strided tensor with few divisions.
#pragma once

#include <algorithm>

#include "base/walk.h"

namespace tenscale::detail::cpu {

/// Consecutive entries of a Walk that lie its inner stride apart. After the last run, `count` is 0.
class Run {
 public:
  Run(const Walk& walk, Span entries, int64_t most = INT64_MAX)
      : begin(entries.begin), walk_(walk), end_(entries.end), most_(most) {
    advance();
  }

  void advance() {
    begin += count;
    count = std::min(end_ - begin, most_);
    if (count == 0) return;
    if (walk_.rank > 1) count = std::min(count, walk_.inner_size() - begin % walk_.inner_size());
    offset = walk_.offset(begin);
  }

  int64_t begin;
  int64_t count = 0;
  int64_t offset = 0;

 private:
  const Walk& walk_;
  int64_t end_;
  int64_t most_;
};

}  // namespace tenscale::detail::cpu
