#include "cpu/processor.h"

#include "base/parallel.h"

namespace tenscale::detail::cpu {

bool gains_from_non_temporal_stores() {
#ifdef __x86_64__
  // A core of these servers writes 5 GB/s past the cache, and 8 through it. But the second also
  // reads the result, so that about eight cores would fill a socket's channels.
  __builtin_cpu_init();
  const bool is_skylake_server = __builtin_cpu_is("skylake-avx512") ||
                                 __builtin_cpu_is("cascadelake") || __builtin_cpu_is("cooperlake");
  if (is_skylake_server) return pool_size() >= 8;
#endif
  return true;
}

}  // namespace tenscale::detail::cpu
