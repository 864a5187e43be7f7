// What a method hands over: a recipe for any row of an axis's taps.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/integers.h"
#include "taps/fixed_point.h"
#include "taps/formula.h"
#include "taps/sliding_filter.h"
#include "taps/taps.h"

namespace tenscale::detail {

/// One row while it is being made.
class Row {
 public:
  explicit Row(int64_t in_size) : in_size_(in_size) {}

  /// Adds a tap. Inputs come in ascending order; one outside the axis counts as the edge pixel.
  void add(int64_t input, double weight) {
    input = std::clamp<int64_t>(input, 0, in_size_ - 1);
    if (count_ == 0) start_ = input;
    while (reach().end <= input) {
      extend_to(count_ + 1);
      storage_[count_ - 1] = 0;
    }
    peak_ = std::max(peak_, storage_[count_ - 1] += weight);
  }

  /// Adds `weight_of(input)` for each of `inputs` to an empty row.
  template <class WeightOf>
  void add_all(Span inputs, WeightOf weight_of) {
    if (inputs.begin < 0 || inputs.end > in_size_ || inputs.size() < 1) {
      for (int64_t input = inputs.begin; input < inputs.end; ++input) add(input, weight_of(input));
      return;
    }
    start_ = inputs.begin;
    extend_to(inputs.size());
    double peak = 0;
    for (int64_t i = 0; i < inputs.size(); ++i) {
      storage_[i] = weight_of(inputs.begin + i);
      peak = std::max(peak, storage_[i]);
    }
    peak_ = peak;
  }

  /// Makes the row all zeros for `inputs`, which lie inside the axis.
  void reach_over(Span inputs) {
    start_ = inputs.begin;
    extend_to(inputs.size());
    std::fill_n(storage_.begin(), count_, 0);
  }

  /// Adds to any input within the reach, in any order.
  void add_within(int64_t input, double weight) { storage_.at(input - start_) += weight; }

  /// Makes the weights sum to one.
  void normalize() {
    double sum = 0;
    for (const double weight : weights()) sum += weight;
    if (sum == 0 || sum == 1) return;
    for (double& weight : std::span(storage_).first(count_)) weight /= sum;
  }

  void quantize(int bits) {
    for (double& weight : std::span(storage_).first(count_)) weight = quantized(weight, bits);
  }

  void clear() {
    count_ = 0;
    peak_ = 0;
  }

  [[nodiscard]] int64_t in_size() const { return in_size_; }
  /// The inputs that were added, those with zero weights included.
  [[nodiscard]] Span reach() const { return {start_, start_ + count_}; }
  [[nodiscard]] std::span<const double> weights() const {
    return std::span(storage_).first(count_);
  }
  /// The most that any weight has been while taps were added.
  [[nodiscard]] double peak() const { return peak_; }

 private:
  void extend_to(int64_t count) {
    if (count > std::ssize(storage_)) storage_.resize(count);
    count_ = count;
  }

  int64_t in_size_;
  int64_t start_ = 0;
  double peak_ = 0;
  int64_t count_ = 0;
  std::vector<double> storage_;
};

/// Rows are made on demand, so a window of a long axis costs only its own rows.
struct Rule {
  /// Adds at least one tap for the given output. A row's reach moves steadily along the input.
  /// If it is not set, a row is the normalised samples of `filter`.
  std::function<void(int64_t output, Row& row)> fill{};
  /// About how many inputs one output reads.
  double width = 1;
  /// About how many inputs lie between neighbouring outputs; negative if they run backwards.
  double step = 1;
  /// Every output is a copy of one input.
  bool picks = false;
  /// What an output becomes if all its weights are zero, in a forward resize.
  std::optional<double> outside_value{};
  Filter filter{};
  std::function<Sampling(int64_t output, int64_t in_size)> sample{};
  /// If set, this stands for `sample`. That saves an allocation.
  std::optional<SlidingFilter> sliding{};
  /// Set if the rows have a closed form, before any `weight_bits`.
  std::optional<Formula> formula{};
  /// If set, the weights are scaled by 2 to this power and rounded.
  std::optional<int> weight_bits{};

  void make_row(int64_t output, Row& row) const;
  [[nodiscard]] Taps make_rows(Span outputs, int64_t in_size) const;

  [[nodiscard]] Sampling sampling(int64_t output, int64_t in_size) const {
    return sliding ? sliding->sampling(output) : sample(output, in_size);
  }
};

}  // namespace tenscale::detail
