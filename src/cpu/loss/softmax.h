// The vector kernels of the loss. Each takes a range of labels.
#pragma once

#include "taps/axis_profile.h"

namespace tenscale::detail::cpu {

/// Each array has an entry for each label, and room for whole vectors.
template <class Sum>
struct LabelArrays {
  /// Classes as floats. An ignored label is -1.
  Sum* labels;
  Sum* peaks;
  /// Forward, the other fields of a Softmax. Backward, the factors of exp(logit - peak), of the
  /// label's own class, and of every class's weight.
  Sum* first;
  Sum* second;
  Sum* third;
};

template <class Sum>
struct ClassLogits {
  Sum* logits;
  Sum number;
  Sum weight;
  /// Of the classes before it.
  Sum earlier_weights;
  bool smooths;
  /// Negative taps turn a class of minus infinity into NaN or plus infinity, which is undone.
  bool is_masked;
};

/// A vector has at most so many entries.
constexpr int64_t kMostLanes = 16;

/// Forward adds the class to the labels' softmax, and backward replaces its logits by their
/// gradient. `range` starts at a multiple of kMostLanes.
void run_softmax(Direction direction, const ClassLogits<float>& one,
                 const LabelArrays<float>& arrays, Span range);
void run_softmax(Direction direction, const ClassLogits<double>& one,
                 const LabelArrays<double>& arrays, Span range);

/// Stores the inverses of `sums`, and replaces those by their logarithms in whole vectors.
void take_logarithms(float* sums, float* inverses, int64_t count);
void take_logarithms(double* sums, double* inverses, int64_t count);

}  // namespace tenscale::detail::cpu
