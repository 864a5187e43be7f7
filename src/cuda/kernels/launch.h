// Queues the kernels. Each function picks the compiled instance and its grid.
#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "cuda/plan/launch_plan.h"
#include "problem/unpool_problem.h"

namespace tenscale::detail::cuda {

/// Fails if the build has no code for the current device, or none that its driver can compile.
cudaError_t load_a_kernel();

void launch_pick(const Launch& launch, cudaStream_t stream);
void launch_expand(const KernelPlan& plan, const Launch& launch, cudaStream_t stream);
void launch_contract(const KernelPlan& plan, const Launch& launch, cudaStream_t stream);
void launch_direct(const KernelPlan& plan, const Launch& launch, cudaStream_t stream);
void launch_staged(const KernelPlan& plan, const Tensors& tensors, cudaStream_t stream);
void launch_bytes(const KernelPlan& plan, const Tensors& tensors, cudaStream_t stream);

/// Expand or direct, as the plan says.
void launch_final_step(const KernelPlan& plan, const Launch& launch, cudaStream_t stream);

struct DirectImage {
  Call call;
  Arithmetic arithmetic;
};

/// For each channel, the 256 elements that the bytes turn into.
struct Lookup {
  const std::byte* table;
  int32_t element_bytes;
};

template <class T>
struct Uploaded {
  std::span<const T> on_host;
  const T* on_device;
};

struct BatchCall {
  Uploaded<FormulaCall> formulas;
  /// What the formulas' offsets refer to.
  std::byte* formula_tables;
  Uploaded<ByteCall> tiled;
  Uploaded<DirectImage> direct;
  Lookup lookup;
};

void launch_batch(const BatchCall& call, cudaStream_t stream);

/// Starts as zero.
struct IndexReport {
  int64_t is_bad;
  int64_t index;
};

/// Forward unpooling writes tiles of this many elements of a group.
constexpr int64_t kUnpoolTile = 4096;
constexpr int64_t kUnpoolScratchPerTile = 2 * sizeof(int64_t) + sizeof(int32_t);

struct UnpoolCall {
  UnpoolProblem problem;
  UnpoolData data;
  Span groups;
  /// Forward only: zeroed memory for each tile of `groups`.
  void* scratch = nullptr;
  /// May be null.
  IndexReport* report = nullptr;
};

void launch_unpool(const UnpoolCall& call, cudaStream_t stream);

}  // namespace tenscale::detail::cuda
