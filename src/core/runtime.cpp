#include "tenscale/runtime.h"

#include "base/message.h"
#include "base/parallel.h"
#include "cpu/kernels/kernel_set.h"
#include "cuda/backend.h"

namespace tenscale {

void set_num_threads(int count) {
  constexpr int kMostThreads = 4096;
  if (count < 1 || count > kMostThreads) {
    detail::refuse("the number of threads is ", count, "; it must lie in [1, ", kMostThreads, "]");
  }
  detail::set_pool_size(count);
}

int get_num_threads() { return detail::pool_size(); }

Info info() {
  return {.version = TENSCALE_VERSION,
          .instruction_set = detail::cpu::best_kernels().instruction_set,
          .built_with_cuda = detail::cuda::is_built(),
          .gpus = detail::cuda::device_names()};
}

}  // namespace tenscale
