// Copies from the host that do not make it wait.
#pragma once

#include <cstddef>
#include <span>

#include "cuda/runtime/device.h"

namespace tenscale::detail::cuda {

/// Queues a copy on `stream`, which must not be under capture. `bytes` may be freed at once. The
/// host waits only while more than 64 MB of earlier uploads are still queued.
void upload(std::byte* destination, std::span<const std::byte> bytes, int device,
            cudaStream_t stream);

}  // namespace tenscale::detail::cuda
