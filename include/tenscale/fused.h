// Resizes that end in another step, without holding the resized floats.
#pragma once

#include <cstdint>

#include "tenscale/resize.h"
#include "tenscale/window.h"

namespace tenscale {

/// The index of the first maximum along `class_axis` of the float32 resize; a NaN counts as the
/// maximum. `output` lacks that axis, and has any integer type that holds the classes.
/// `options.axes` count the axes of `logits`.
void resize_argmax(const ConstView& logits, const View& output, std::int64_t class_axis,
                   const ResizeOptions& options, const Context& context = {});

/// Whether the float32 resize exceeds `threshold`. `output` is bool.
void resize_threshold(const ConstView& input, const View& output, float threshold,
                      const ResizeOptions& options, const Context& context = {});

/// The label with the largest total weight. A tie goes to the label under the output's centre if
/// that is among the tied, and else to the smallest. Both tensors have one integer or bool type.
/// With a `window`, `labels` is the block that `source_window` names.
void resize_labels(const ConstView& labels, const View& output, const ResizeOptions& options,
                   const Context& context = {}, const Window* window = nullptr);

}  // namespace tenscale
