// Sampling at points and in boxes, as the back ends see it. Strides are in elements.
#pragma once

#include "base/dtype.h"
#include "base/walk.h"
#include "taps/axis_profile.h"
#include "tenscale/sample.h"

namespace tenscale::detail {

/// A tensor of (samples, channels, places), where the places are its pixels, points or bins in
/// row-major order. A grid's channels are its coordinates.
struct Channelled {
  /// Null for a gradient that is not wanted.
  void* data = nullptr;
  DType type = DType::kFloat32;
  int64_t sample_stride = 0;
  int64_t channel_stride = 0;
  Walk places;
  /// Of each spatial axis, outermost first.
  int64_t strides[kMaxAxes] = {};

  template <class T>
  [[nodiscard]] TENSCALE_HOST_DEVICE T* at(int64_t sample, int64_t channel = 0) const {
    return static_cast<T*>(data) + sample * sample_stride + channel * channel_stride;
  }
};

struct GridProblem {
  Direction direction = Direction::kForward;
  GridOptions options;
  int64_t samples = 1;
  int32_t channels = 1;
  int32_t dims = 2;
  /// Of the input's spatial axes, outermost first. The grid names them in the opposite order.
  int32_t lengths[kMaxAxes] = {1, 1, 1};
  /// Of one sample.
  int32_t pixels = 1;
  int32_t points = 1;
  Channelled input;
  Channelled grid;
  /// The result, or its gradient.
  Channelled output;
  Channelled grad_input;
  Channelled grad_grid;

  [[nodiscard]] TENSCALE_HOST_DEVICE int taps() const {
    return 1 << static_cast<int>(options.mode);
  }
  [[nodiscard]] TENSCALE_HOST_DEVICE int corners() const {
    return taps() * taps() * (dims == 3 ? taps() : 1);
  }
};

struct RoiProblem {
  Direction direction = Direction::kForward;
  RoiOptions options;
  int64_t samples = 1;
  int64_t box_count = 0;
  int32_t channels = 1;
  /// Down and across.
  int32_t lengths[2] = {1, 1};
  int32_t bins[2] = {1, 1};
  /// The input, or its gradient.
  Channelled image;
  /// Its samples are the boxes, and its channels their five numbers.
  Channelled boxes;
  /// The result, or its gradient.
  Channelled pooled;
};

}  // namespace tenscale::detail
