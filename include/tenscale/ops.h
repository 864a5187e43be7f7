// PaddlePaddle's interpolate operator, with the attributes that a saved program holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tenscale/resize.h"

namespace tenscale::ops {

struct InterpolateAttributes {
  /// "v2", "v1", "2016" or "onednn".
  std::string version = "v2";
  std::string interp_method = "bilinear";
  /// "NCHW" or "NHWC" at any rank, their 1D and 3D spellings, or a blocked name like "nChw16c".
  std::string data_layout = "NCHW";
  bool align_corners = true;
  int align_mode = 1;

  // The first of these that is given decides the size.
  std::optional<Dims> size_tensor{};
  std::optional<Dims> out_size{};
  std::optional<std::vector<double>> scale_tensor{};
  std::vector<double> scale{};
  std::int64_t out_d = -1;
  std::int64_t out_h = -1;
  std::int64_t out_w = -1;
};

/// The values of a size or scale tensor on any device. On a GPU these wait for the stream.
Dims read_sizes(const ConstView& tensor, const Context& context = {});
std::vector<double> read_scales(const ConstView& tensor, const Context& context = {});

Translation translate(const Dims& input_shape, const InterpolateAttributes& attributes);

Dims interpolate_shape(const Dims& input_shape, const InterpolateAttributes& attributes);

void interpolate(const ConstView& input, const View& output,
                 const InterpolateAttributes& attributes, const Context& context = {});

void interpolate_grad(const ConstView& grad_output, const View& grad_input,
                      const InterpolateAttributes& attributes, const Context& context = {});

}  // namespace tenscale::ops
