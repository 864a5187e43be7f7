// What a method hands over: a recipe for any row of an axis's taps.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include "base/integers.h"
#include "taps/fixed_point.h"
#include "taps/sliding_filter.h"

namespace tenscale::detail {

/// One row while it is being made.
class Row {
 public:
  explicit Row(int64_t in_size) : in_size_(in_size) {}

  /// Adds a tap. Inputs come in ascending order; one outside the axis counts as the edge pixel.
  void add(int64_t input, double weight) {
    input = std::clamp<int64_t>(input, 0, in_size_ - 1);
    if (weights_.empty()) start_ = input;
    while (reach().end <= input) weights_.push_back(0);
    peak_ = std::max(peak_, weights_.back() += weight);
  }

  /// Makes the weights sum to one.
  void normalize() {
    double sum = 0;
    for (const double weight : weights_) sum += weight;
    if (sum == 0) return;
    for (double& weight : weights_) weight /= sum;
  }

  void quantize(int bits) {
    for (double& weight : weights_) weight = quantized(weight, bits);
  }

  void clear() {
    weights_.clear();
    peak_ = 0;
  }

  [[nodiscard]] int64_t in_size() const { return in_size_; }
  /// The inputs that were added, those with zero weights included.
  [[nodiscard]] Span reach() const { return {start_, start_ + std::ssize(weights_)}; }
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }
  /// The most that any weight has been while taps were added.
  [[nodiscard]] double peak() const { return peak_; }

 private:
  int64_t in_size_;
  int64_t start_ = 0;
  double peak_ = 0;
  std::vector<double> weights_;
};

/// Rows are made on demand, so a window of a long axis costs only its own rows.
struct Rule {
  /// Adds at least one tap for the given output. A row's reach moves steadily along the input.
  std::function<void(int64_t output, Row& row)> fill;
  /// About how many inputs one output reads.
  double width = 1;
  /// About how many inputs lie between neighbouring outputs; negative if they run backwards.
  double step = 1;
  /// Every output is a copy of one input.
  bool picks = false;
  /// What an output becomes if all its weights are zero, in a forward resize.
  std::optional<double> outside_value{};
  /// Set if `fill` normalises this formula's weights, and at most quantizes them afterwards.
  std::optional<SlidingFilter> formula{};
};

}  // namespace tenscale::detail
