// Moves a tile between a tensor and shared memory, in whole aligned chunks wherever it lies.
#pragma once

#include "cuda/kernels/elements.cuh"
#include "cuda/plan/staged_params.h"

namespace tenscale::detail::cuda {

__device__ __forceinline__ int past_chunk(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % kChunkBytes;
}

/// Starts to copy the first `bytes` of an aligned chunk. It takes no register and does not wait.
__device__ __forceinline__ void fetch_chunk(std::byte* shared, const std::byte* global, int bytes) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                   static_cast<uint32_t>(__cvta_generic_to_shared(shared))),
               "l"(global), "r"(bytes)
               : "memory");
#else
  if (bytes == kChunkBytes) return write(shared, read<uint4>(global));
  for (int i = 0; i < bytes; ++i) shared[i] = global[i];
#endif
}

__device__ __forceinline__ void wait_for_chunks() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

__device__ __forceinline__ void move_element(std::byte* to, const std::byte* from, int bytes) {
  if (bytes == 1) write(to, read<uint8_t>(from));
  if (bytes == 2) write(to, read<uint16_t>(from));
  if (bytes == 4) write(to, read<uint32_t>(from));
  if (bytes == 8) write(to, read<uint64_t>(from));
}

/// `Byte` is const for the input. Threads spread over the runs and over the parts of each.
template <class Byte>
class TileCopy {
 public:
  __device__ TileCopy(const StagedCopy& copy, int element_bytes, const std::byte* tables,
                      Byte* tensor, std::byte* buffer)
      : copy_(copy),
        element_bytes_(element_bytes),
        runs_(reinterpret_cast<const Run*>(tables + copy.runs)),
        tensor_(tensor),
        shared_(buffer + (copy.is_chunked ? past_chunk(tensor) : 0)) {}

  /// The tile's first element.
  __device__ std::byte* shared() const { return shared_; }

  /// A run's first chunk may start before it, but never before the allocation, which is aligned.
  __device__ __forceinline__ void fetch() const {
    if (!copy_.is_chunked) {
      return for_each(copy_.length, [&](Byte* tensor, std::byte* shared, int i) {
        move_element(shared + i * element_bytes_, tensor + i * copy_.stride, element_bytes_);
      });
    }
    for_each(copy_.touched_chunks, [&](Byte* tensor, std::byte* shared, int chunk) {
      const int at = chunk * kChunkBytes - past_chunk(tensor);
      if (at < bytes()) fetch_chunk(shared + at, tensor + at, min(bytes() - at, kChunkBytes));
    });
  }

  __device__ __forceinline__ void store() const {
    if (!copy_.is_chunked) {
      return for_each(copy_.length, [&](Byte* tensor, std::byte* shared, int i) {
        move_element(tensor + i * copy_.stride, shared + i * element_bytes_, element_bytes_);
      });
    }
    const auto head_of = [](Byte* tensor) { return -past_chunk(tensor) & (kChunkBytes - 1); };
    for_each(copy_.whole_chunks, [&](Byte* tensor, std::byte* shared, int chunk) {
      const int at = head_of(tensor) + chunk * kChunkBytes;
      if (at + kChunkBytes <= bytes()) write(tensor + at, read<uint4>(shared + at));
    });
    if (copy_.is_even && past_chunk(tensor_) == 0) return;
    // What lies before the first whole chunk of a run, and after the last.
    const int places = kChunkBytes / element_bytes_;
    for (int item = threadIdx.x; item < copy_.run_count * places; item += kBlockThreads) {
      const Run run = read_only(runs_ + item / places);
      Byte* tensor = tensor_ + run.in_tensor;
      const std::byte* shared = shared_ + run.in_shared;
      const int head = head_of(tensor);
      const int first = item % places * element_bytes_;
      const int last = head + ((bytes() - head) & -kChunkBytes) + first;
      if (first < head) move_element(tensor + first, shared + first, element_bytes_);
      if (last < bytes()) move_element(tensor + last, shared + last, element_bytes_);
    }
  }

 private:
  __device__ int bytes() const { return copy_.length.value() * element_bytes_; }

  template <class Move>
  __device__ __forceinline__ void for_each(const Divisor& parts, Move move) const {
#pragma unroll 2
    for (int item = threadIdx.x; item < copy_.run_count * parts.value(); item += kBlockThreads) {
      const auto [number, part] = parts.divide(item);
      const Run run = read_only(runs_ + number);
      move(tensor_ + run.in_tensor, shared_ + run.in_shared, part);
    }
  }

  const StagedCopy& copy_;
  int element_bytes_;
  const Run* runs_;
  Byte* tensor_;
  std::byte* shared_;
};

}  // namespace tenscale::detail::cuda
