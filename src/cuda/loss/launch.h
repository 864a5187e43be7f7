// What the kernels of the loss are given.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/resize/plan/params.h"
#include "cuda/runtime/index_report.h"
#include "problem/loss_problem.h"

namespace tenscale::detail::cuda {

/// A block takes at least this many classes at a time.
constexpr int kFewestClassesAtOnce = 6;
/// Forward, a block takes a strip with as many rows as there are sums in so many bytes.
constexpr int kLossStripBytes = 32;

/// Backward, a block makes the gradient of some columns of the logits, from some columns of labels.
struct LossSegment {
  Bounds made;
  Bounds labels;
};

/// Strides are in elements. Axes that the call lacks come first, and have one entry.
struct LossCall {
  LossOperands operands;
  DType logit_type;
  int32_t samples;
  int32_t classes;
  int64_t sample_stride;
  int64_t class_stride;
  int64_t labels;
  /// Without a resize, these lead from a label's number to its logits and to their gradient.
  bool resizes;
  Walk pixels;
  Walk grad_pixels;

  /// The `in_stride` of each is that of the logits.
  Axis axes[kMaxAxes];
  bool has_negative_taps;
  /// The pieces of a row, and for forward those of a column.
  int32_t segments;
  int32_t strips;
  int32_t threads;

  /// Only for backward. The `out_stride` of each is that of the gradient.
  Axis transposed[kMaxAxes];
  int64_t grad_sample_stride;
  int64_t grad_class_stride;
  TableOffset segment_list;

  const std::byte* tables;
  IndexReport report;
  /// The sum of the classes' weights, if there are weights and labels are smoothed.
  double* class_weights;
  /// Only for forward: the sums of the losses and of the weights, for each block.
  double* totals;
  int64_t forward_blocks;
};

void launch_loss(const LossCall& call, Direction direction, cudaStream_t stream);

/// The part of that which takes the place of the kernels that resize.
void launch_plain_loss(const LossCall& call, Direction direction, cudaStream_t stream);

}  // namespace tenscale::detail::cuda
