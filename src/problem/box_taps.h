// The taps of a box along one axis, by torchvision's rules, on either device.
#pragma once

#include <algorithm>
#include <cmath>

#include "problem/sample_problem.h"

namespace tenscale::detail {

/// A bin is the mean of evenly spaced bilinear samples, so its weights are a sum of triangles.
template <class Sum>
class BoxAxis {
 public:
  /// `axis` is 0 for down and 1 for across. `box` is a row of the boxes.
  TENSCALE_HOST_DEVICE BoxAxis(const RoiProblem& problem, int axis, const Sum (&box)[5])
      : length_(problem.lengths[axis]), bins_(problem.bins[axis]) {
    const RoiOptions& options = problem.options;
    const auto in_pixels = [&](Sum x) {
      return x * static_cast<Sum>(options.spatial_scale) - (options.aligned ? Sum{0.5} : 0);
    };
    start_ = in_pixels(box[2 - axis]);
    const Sum extent = in_pixels(box[4 - axis]) - start_;
    bin_size_ = (options.aligned || extent > 1 ? extent : 1) / static_cast<Sum>(bins_);
    const Sum samples = options.sampling_ratio > 0 ? static_cast<Sum>(options.sampling_ratio)
                                                   : std::ceil(bin_size_);
    // A box that is not finite, or has more samples than can be counted, gives zeros.
    if (std::isfinite(extent) && samples > 0 && samples < Sum{1 << 30})
      samples_ = static_cast<int32_t>(samples);
  }

  /// The weights of all bins of an axis fit in a list of this length.
  TENSCALE_HOST_DEVICE static int64_t list_length(const RoiProblem& problem, int axis) {
    return problem.lengths[axis] + int64_t{kOverlap} * problem.bins[axis];
  }

  /// Where a bin's weight for input 0 would lie in that list. Neighbouring bins share few inputs,
  /// so each is moved on by as many.
  [[nodiscard]] TENSCALE_HOST_DEVICE int32_t shift(int32_t bin) const {
    return kOverlap * (bin_size_ < 0 ? bins_ - 1 - bin : bin);
  }

  /// Writes the bin's weights to the list, and returns the inputs that they belong to.
  TENSCALE_HOST_DEVICE Span weigh(int32_t bin, Sum* list) const {
    // The samples move steadily, so those within a pixel of the axis are one range.
    const auto last = static_cast<Sum>(length_ - 1);
    const bool ascends = bin_size_ >= 0;
    const int32_t begin =
        first_sample(bin, [&](Sum x) { return ascends ? x >= -1 : x <= last + 1; });
    const int32_t end = first_sample(bin, [&](Sum x) { return ascends ? x > last + 1 : x < -1; });
    if (begin >= end) return {};
    const auto clamped = [&](int32_t sample) {
      return std::clamp(place(bin, sample), Sum{0}, last);
    };
    const auto pixel = [&](Sum x) { return std::min(static_cast<int32_t>(x), length_ - 1); };
    const Span inputs{pixel(clamped(ascends ? begin : end - 1)),
                      std::min(pixel(clamped(ascends ? end - 1 : begin)) + 2, length_)};
    Sum* weights = list + shift(bin);
    for (int64_t input = inputs.begin; input < inputs.end; ++input) weights[input] = 0;
    const Sum share = 1 / static_cast<Sum>(samples_);
    for (int32_t sample = begin; sample < end; ++sample) {
      const Sum x = clamped(sample);
      const Sum fraction = x - static_cast<Sum>(pixel(x));
      weights[pixel(x)] += (1 - fraction) * share;
      if (pixel(x) + 1 < length_) weights[pixel(x) + 1] += fraction * share;
    }
    return inputs;
  }

 private:
  /// Two, and one more for rounding.
  static constexpr int32_t kOverlap = 3;

  [[nodiscard]] TENSCALE_HOST_DEVICE Sum place(int32_t bin, int32_t sample) const {
    return start_ + static_cast<Sum>(bin) * bin_size_ +
           (static_cast<Sum>(sample) + Sum{0.5}) * bin_size_ / static_cast<Sum>(samples_);
  }

  template <class IsPast>
  [[nodiscard]] TENSCALE_HOST_DEVICE int32_t first_sample(int32_t bin, IsPast is_past) const {
    int32_t begin = 0;
    for (int32_t end = samples_; begin < end;) {
      const int32_t middle = begin + (end - begin) / 2;
      if (is_past(place(bin, middle))) {
        end = middle;
      } else {
        begin = middle + 1;
      }
    }
    return begin;
  }

  int32_t length_;
  int32_t bins_;
  Sum start_;
  Sum bin_size_;
  int32_t samples_ = 0;
};

/// Returns -1 if the box names no sample.
template <class Sum>
TENSCALE_HOST_DEVICE int64_t sample_of(const RoiProblem& problem, const Sum (&box)[5]) {
  return box[0] > -1 && box[0] < static_cast<Sum>(problem.samples) ? static_cast<int64_t>(box[0])
                                                                   : -1;
}

}  // namespace tenscale::detail
