// The instruction sets that get kernels: AVX-512, AVX2, SSE4, NEON, and the compiler's baseline.
#pragma once

// The kernels need a vector length that is known when they are compiled, and gain nothing from the
// later kinds of AVX-512. Highway gives better targets lower bits.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
