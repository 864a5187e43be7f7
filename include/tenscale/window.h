// Resizing an array tile by tile. Tiles have the bits of the same part of a whole resize.
#pragma once

#include <cstdint>
#include <vector>

#include "tenscale/resize.h"

namespace tenscale {

/// A part of a resize's result. Each list has one entry for each resized axis.
struct Window {
  Dims input_size;
  Dims size;
  std::vector<Range> ranges;
};

/// The part of the input that the window needs, whatever the element types. `options.axes` is not
/// used.
std::vector<Range> source_window(const Window& window, const ResizeOptions& options);

/// Computes the window from `block`, which holds just its source window along the resized axes.
void resize_window(const ConstView& block, const View& output, const Window& window,
                   const ResizeOptions& options, const Context& context = {});

}  // namespace tenscale
