// Queues the kernels. Each function picks the compiled instance and its grid.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/resize/plan/launch_plan.h"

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
void launch_ending(const KernelPlan& plan, const Launch& launch, cudaStream_t stream);

/// The same for sums in scratch memory.
void launch_ending(const EndingProblem& problem, const Operands& operands, cudaStream_t stream);

}  // namespace tenscale::detail::cuda
