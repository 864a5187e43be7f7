// Copies between global and shared memory that take no registers and do not wait.
#pragma once

#include "cuda/resize/kernels/elements.cuh"

// On sm_120 a bulk copy to `shared::cluster` compiles to a call into the driver, which reserves
// gigabytes. CUDA 12.8 brought both that architecture and the plain destination.
#if CUDART_VERSION >= 12080
#define TENSCALE_BULK_DESTINATION "shared::cta"
#else
#define TENSCALE_BULK_DESTINATION "shared::cluster"
#endif

namespace tenscale::detail::cuda {

__device__ __forceinline__ int past_chunk(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % kChunkBytes;
}

/// Starts to copy an aligned chunk. With a cache hint, ptxas 13.0 makes an illegal instruction.
/// What many blocks have in common goes through the L1 cache. Else they all queue for one slice of
/// L2, which can cost a quarter.
template <bool kIsCommon = false>
__device__ __forceinline__ void fetch_chunk(std::byte* shared, const std::byte* global) {
#if __CUDA_ARCH__ >= 800
  const uint32_t to = address_of(shared);
  if constexpr (kIsCommon) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global) : "memory");
  } else {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global) : "memory");
  }
#else
  write(shared, read<uint4>(global));
#endif
}

/// For this thread's.
__device__ __forceinline__ void wait_for_chunks() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// From Hopper on, one instruction moves any number of whole chunks. That gains up to a sixth on
/// tiles with long runs (superres_cubic backward). It lives in shared memory, and serves one fetch.
class CopyEngine {
 public:
#if __CUDA_ARCH__ >= 900
  static constexpr bool kExists = true;

  /// One thread calls this, before a barrier.
  __device__ void prepare() {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address_of(&arrivals_)),
                 "r"(kBlockThreads));
    publish();
  }

  /// An input is read once, so it should leave the L2 cache first. Else it pushes out what earlier
  /// kernels wrote, often the rest of the same tensor, and has to wait while that is written back.
  __device__ void fetch(std::byte* shared, const std::byte* global, int bytes) {
    uint64_t policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    asm volatile(
        "mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(address_of(&arrivals_)),
        "r"(bytes)
        : "memory");
    asm volatile("cp.async.bulk." TENSCALE_BULK_DESTINATION
                 ".global.mbarrier::complete_tx::bytes.L2::cache_hint "
                 "[%0], [%1], %2, [%3], %4;" ::"r"(address_of(shared)),
                 "l"(global), "r"(bytes), "r"(address_of(&arrivals_)), "l"(policy)
                 : "memory");
  }

  /// The whole block calls this.
  __device__ void wait_for_fetches() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address_of(&arrivals_))
                 : "memory");
    for (uint32_t has_arrived = 0; has_arrived == 0;) {
      asm volatile(
          "{ .reg .pred done; mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0; "
          "selp.b32 %0, 1, 0, done; }"
          : "=r"(has_arrived)
          : "r"(address_of(&arrivals_))
          : "memory");
    }
  }

  /// Lets the engine see what this thread has written to shared memory, after the next barrier.
  __device__ static void publish() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

  __device__ static void store(std::byte* global, const std::byte* shared, int bytes) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(global),
                 "r"(address_of(shared)), "r"(bytes)
                 : "memory");
  }

  /// Until this thread's stores no longer need shared memory.
  __device__ static void wait_for_stores() {
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
  }

 private:
  uint64_t arrivals_;
#else
  static constexpr bool kExists = false;
#endif
};

}  // namespace tenscale::detail::cuda
