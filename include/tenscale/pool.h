// Average pooling, which is a resize with taps of its own.
#pragma once

#include <cstdint>
#include <optional>

#include "tenscale/resize.h"

namespace tenscale {

/// These are PyTorch's. Each list has one entry for each of `axes`.
struct PoolOptions {
  Dims axes{};
  Dims kernel{};
  /// If empty, the kernel's lengths.
  Dims stride{};
  /// If empty, none.
  Dims padding{};
  bool ceil_mode = false;
  bool count_include_pad = true;
  /// If set, every sum is divided by this, and not by its count.
  std::optional<std::int64_t> divisor{};
};

/// What to give `resize` and `resize_backward`. Adaptive pooling is the method "torch.area".
Translation translate_avg_pool(const Dims& input_shape, const PoolOptions& options);

void avg_pool(const ConstView& input, const View& output, const PoolOptions& options,
              const Context& context = {});

void avg_pool_backward(const ConstView& grad_output, const View& grad_input,
                       const PoolOptions& options, const Context& context = {});

}  // namespace tenscale
