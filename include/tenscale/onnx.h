// The ONNX Resize operator of opset 19.
#pragma once

#include <string>
#include <vector>

#include "tenscale/resize.h"

namespace tenscale::onnx {

/// The operator's inputs and attributes, by their names. An empty list is one that is not given.
struct Resize {
  std::vector<double> roi{};
  std::vector<double> scales{};
  Dims sizes{};

  std::string mode = "nearest";
  std::string coordinate_transformation_mode = "half_pixel";
  std::string nearest_mode = "round_prefer_floor";
  std::string keep_aspect_ratio_policy = "stretch";
  double cubic_coeff_a = -0.75;
  double extrapolation_value = 0;
  bool exclude_outside = false;
  bool antialias = false;
  Dims axes{};
};

using tenscale::Translation;

/// At most three axes may change.
Translation translate(const Dims& input_shape, const Resize& node);

}  // namespace tenscale::onnx
