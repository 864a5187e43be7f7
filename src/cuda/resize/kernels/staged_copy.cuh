// Moves a tile between a tensor and shared memory, in whole aligned chunks wherever it lies.
#pragma once

#include "cuda/resize/kernels/async_copy.cuh"
#include "cuda/resize/plan/staged_params.h"

namespace tenscale::detail::cuda {

/// `Byte` is const for the input. Threads spread over the runs and over the parts of each.
template <class Byte, class Engine>
class TileCopy {
 public:
  __device__ TileCopy(const StagedCopy& copy, int element_bytes, const std::byte* tables,
                      Byte* tensor, std::byte* buffer, Engine& engine)
      : copy_(copy),
        element_bytes_(element_bytes),
        runs_(reinterpret_cast<const Run*>(tables + copy.runs)),
        tensor_(tensor),
        shared_(buffer + (copy.is_chunked ? past_chunk(tensor) : 0)),
        engine_(engine) {}

  /// The tile's first element.
  __device__ std::byte* shared() const { return shared_; }

  /// Chunks reach past the ends of a run, but not past the tensor's `end`, nor before the start of
  /// its allocation, which is aligned.
  __device__ __forceinline__ void start_fetch(Byte* end) const {
    const auto fetch = [&](std::byte* shared, Byte* chunk) {
      if (chunk + kChunkBytes <= end) return fetch_chunk(shared, chunk);
#pragma unroll 1
      while (chunk < end) *shared++ = *chunk++;
    };
    if (!copy_.is_chunked) {
      return for_each(copy_.length, [&](Byte* tensor, std::byte* shared, int i) {
        move_element(shared + i * element_bytes_, tensor + i * copy_.stride);
      });
    }
    if constexpr (Engine::kExists) {
      if (uses_engine()) {
        return for_each_run([&](Byte* tensor, std::byte* shared) {
          const int past = past_chunk(tensor);
          const int rest = (past + bytes()) % kChunkBytes;
          engine_.fetch(shared - past, tensor - past, past + bytes() - rest);
          if (rest > 0) fetch(shared + bytes() - rest, tensor + bytes() - rest);
        });
      }
    }
    for_each(copy_.touched_chunks, [&](Byte* tensor, std::byte* shared, int chunk) {
      const int at = chunk * kChunkBytes - past_chunk(tensor);
      if (at < bytes()) fetch(shared + at, tensor + at);
    });
  }

  __device__ __forceinline__ void finish_fetch() const {
    if constexpr (Engine::kExists) {
      if (uses_engine()) engine_.wait_for_fetches();
    }
    wait_for_chunks();
    __syncthreads();
  }

  /// It first waits for the block to finish the tile.
  __device__ __forceinline__ void store() const {
    if constexpr (Engine::kExists) {
      if (uses_engine()) {
        Engine::publish();
        __syncthreads();
        for_each_run([&](Byte* tensor, std::byte* shared) {
          const int head = head_of(tensor);
          Engine::store(tensor + head, shared + head, (bytes() - head) & -kChunkBytes);
        });
        store_ends();
        return Engine::wait_for_stores();
      }
    }
    __syncthreads();
    if (!copy_.is_chunked) {
      return for_each(copy_.length, [&](Byte* tensor, std::byte* shared, int i) {
        move_element(tensor + i * copy_.stride, shared + i * element_bytes_);
      });
    }
    for_each(copy_.whole_chunks, [&](Byte* tensor, std::byte* shared, int chunk) {
      const int at = head_of(tensor) + chunk * kChunkBytes;
      if (at + kChunkBytes <= bytes()) write(tensor + at, read<uint4>(shared + at));
    });
    store_ends();
  }

 private:
  __device__ int bytes() const { return copy_.length.value() * element_bytes_; }

  __device__ bool uses_engine() const {
    return copy_.is_chunked && bytes() >= StagedCopy::kShortestBulkRun;
  }

  /// The bytes of a run before its first whole chunk.
  __device__ static int head_of(Byte* run) { return -past_chunk(run) & (kChunkBytes - 1); }

  __device__ __forceinline__ void move_element(std::byte* to, const std::byte* from) const {
    if (element_bytes_ == 1) write(to, read<uint8_t>(from));
    if (element_bytes_ == 2) write(to, read<uint16_t>(from));
    if (element_bytes_ == 4) write(to, read<uint32_t>(from));
    if (element_bytes_ == 8) write(to, read<uint64_t>(from));
  }

  /// What lies before the first whole chunk of each run, and after the last.
  __device__ __forceinline__ void store_ends() const {
    if (copy_.is_even && past_chunk(tensor_) == 0) return;
    const int places = kChunkBytes / element_bytes_;
    for (int item = threadIdx.x; item < copy_.run_count * places; item += kBlockThreads) {
      const Run run = read_only<Run>(runs_ + item / places);
      Byte* tensor = tensor_ + run.in_tensor;
      const std::byte* shared = shared_ + run.in_shared;
      const int head = head_of(tensor);
      const int first = item % places * element_bytes_;
      const int last = head + ((bytes() - head) & -kChunkBytes) + first;
      if (first < head) move_element(tensor + first, shared + first);
      if (last < bytes()) move_element(tensor + last, shared + last);
    }
  }

  /// The lanes of a warp use the engine one after another, so neighbouring runs go to other warps.
  template <class Move>
  __device__ __forceinline__ void for_each_run(Move move) const {
    for (int number = threadIdx.x % kWarp * (kBlockThreads / kWarp) + threadIdx.x / kWarp;
         number < copy_.run_count; number += kBlockThreads) {
      const Run run = read_only<Run>(runs_ + number);
      move(tensor_ + run.in_tensor, shared_ + run.in_shared);
    }
  }

  template <class Move>
  __device__ __forceinline__ void for_each(const Divisor& parts, Move move) const {
#pragma unroll 2
    for (int item = threadIdx.x; item < copy_.run_count * parts.value(); item += kBlockThreads) {
      const auto [number, part] = parts.divide(item);
      const Run run = read_only<Run>(runs_ + number);
      move(tensor_ + run.in_tensor, shared_ + run.in_shared, part);
    }
  }

  const StagedCopy& copy_;
  int element_bytes_;
  const Run* runs_;
  Byte* tensor_;
  std::byte* shared_;
  Engine& engine_;
};

}  // namespace tenscale::detail::cuda
