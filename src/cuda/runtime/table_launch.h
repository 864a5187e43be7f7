// Queues kernels that read a plan's tables.
#pragma once

#include <string_view>

#include "cuda/runtime/device_tables.h"
#include "tenscale/runtime.h"

namespace tenscale::detail::cuda {

/// Calls `launch(stream)` with `device` current, and throws if a launch failed.
template <class Launch>
void launch_on(int device, const Context& context, std::string_view doing, Launch launch) {
  const DeviceScope scope(device);
  launch(static_cast<cudaStream_t>(context.stream));
  check(cudaGetLastError(), doing);
}

/// The same, once `tables` are filled. They then outlive the kernels.
template <class Launch>
void launch_with(const DeviceTables& tables, const Context& context, std::string_view doing,
                 Launch launch) {
  const DeviceScope scope(tables.device());
  auto* stream = static_cast<cudaStream_t>(context.stream);
  tables.begin_use(stream);
  launch(stream);
  const cudaError_t status = cudaGetLastError();
  tables.end_use(stream);
  check(status, doing);
}

}  // namespace tenscale::detail::cuda
