#include "cpu/processor.h"

#include "base/parallel.h"

namespace tenscale::detail::cpu {

#ifdef __x86_64__
bool gains_from_streaming() {
  __builtin_cpu_init();
  const bool is_skylake_server = __builtin_cpu_is("skylake-avx512") ||
                                 __builtin_cpu_is("cascadelake") || __builtin_cpu_is("cooperlake");
  // One such core streams 5 GB/s, and writes 8 through the cache. But that also reads the result,
  // so about this many cores would fill a socket's channels.
  constexpr int kManyThreads = 8;
  return !is_skylake_server || pool_size() >= kManyThreads;
}

bool prefers_one_stream() {
  __builtin_cpu_init();
  return __builtin_cpu_is("amd");
}

bool prefers_second_level() {
  __builtin_cpu_init();
  // These are Zen 4 and later. Earlier ones ignore the level that a hint names.
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f");
}
#else
bool gains_from_streaming() { return true; }

bool prefers_one_stream() { return false; }

bool prefers_second_level() { return false; }
#endif

}  // namespace tenscale::detail::cpu
