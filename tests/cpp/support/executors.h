// Stands in for threads, in an order that they would rarely take.
#pragma once

#include <algorithm>

#include "tenscale/runtime.h"

namespace tenscale::test {

/// Runs ranges of `length` items, the last one first.
class BackwardsExecutor : public Executor {
 public:
  explicit BackwardsExecutor(int64_t length = 1) : length_(length) {}

  void parallel_for(int64_t count, const Task& task) override {
    for (int64_t end = count; end > 0; end -= length_, ++ranges_) {
      task(std::max<int64_t>(end - length_, 0), end);
    }
  }

  [[nodiscard]] int64_t ranges() const { return ranges_; }

 private:
  int64_t length_;
  int64_t ranges_ = 0;
};

}  // namespace tenscale::test
