// Spreads independent items of work over threads.
#pragma once

#include <cstdint>

#include "tenscale/runtime.h"

namespace tenscale::detail {

/// Runs `task` over [0, count) on the context's executor or on the pool, or only on this thread if
/// `threaded` is false or it is itself running a task. An exception from any range is thrown here,
/// once all have finished.
void parallel_for(std::int64_t count, bool threaded, const Context& context,
                  const Executor::Task& task);

void set_pool_size(int count);
int pool_size();

}  // namespace tenscale::detail
