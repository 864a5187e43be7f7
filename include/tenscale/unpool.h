// Max-unpooling along one to three axes, forward and backward.
#pragma once

#include "tenscale/runtime.h"
#include "tenscale/tensor.h"

namespace tenscale {

struct UnpoolOptions {
  /// The pooled axes. An index is a row-major offset into these axes of the unpooled tensor.
  Dims axes{};
  /// An index out of range is always skipped. With `check` the call then throws
  /// std::out_of_range; on a GPU it has to wait for the stream to find out.
  bool check = true;
  /// If not null, a flag on the tensors' device that such an index clears. Nothing waits for it.
  bool* all_valid = nullptr;
  /// If this is false, or the stream is being captured, a GPU's `check` is a device-side assertion.
  /// Like PyTorch's, one that fails leaves the process unable to use the GPU.
  bool wait = true;
};

/// The result's shape, from one `size` for each axis.
Dims unpooled_shape(const Dims& input_shape, const UnpoolOptions& options, const Dims& size);

/// Puts each input at its index and zero elsewhere. Of equal indices, the last in row-major order
/// wins. `indices` is int32 or int64, and has the shape of `input`.
void max_unpool(const ConstView& input, const ConstView& indices, const View& output,
                const UnpoolOptions& options, const Context& context = {});

/// Reads `grad_output` at each index. A skipped index gets zero.
void max_unpool_backward(const ConstView& grad_output, const ConstView& indices,
                         const View& grad_input, const UnpoolOptions& options,
                         const Context& context = {});

}  // namespace tenscale
