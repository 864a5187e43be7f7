// Places images in a result of any strides.
#pragma once

#include "tenscale/preprocess.h"

namespace tenscale::detail {

/// Refuses what is not an image with the channels of the first.
void check_image(std::span<const ConstView> images, std::size_t number);

/// Refuses a box that does not lie within image `number`.
void check_box(const Rectangle& box, const Layout& image, std::size_t number);

/// As `place_images`, but the caller has checked `result`, and that the placements lie within it.
void place_checked(std::span<const ConstView> images, std::span<const Placement> placements,
                   const View& result, const PixelOptions& options, const Context& context);

}  // namespace tenscale::detail
