// The taps of `across`, which makes each output line a weighted sum of input lines.
#pragma once

#include <array>

#include "cpu/kernels/lines.h"
#include "taps/fixed_point.h"

namespace tenscale::detail::cpu {

template <class Sum>
struct Tap {
  int32_t input;
  Sum weight;
};

/// A weight is `low + 65536 * high`.
constexpr std::array<int16_t, 2> weight_halves(int32_t weight) {
  return {static_cast<int16_t>(weight), static_cast<int16_t>((weight + 0x8000) >> 16)};
}

/// The weights of two taps of a fixed-point pass.
struct WeightPair {
  std::array<int16_t, 2> low;
  /// Twice over, for a 32-bit broadcast. Within 64 of zero, so that two products fit an int16.
  std::array<int8_t, 4> high;

  static constexpr int32_t kLargest = 64 << 16;

  constexpr void set(int place, int32_t weight) {
    const auto halves = weight_halves(weight);
    low.at(place) = halves[0];
    high.at(place) = high.at(place + 2) = static_cast<int8_t>(halves[1]);
  }
};

struct TapPair {
  std::array<int32_t, 2> inputs;
  WeightPair weights;
};

/// Up to this many taps, `across` makes one output at a time, and else two.
constexpr int64_t kFewTaps = 2;
/// The vectors that each output of a pair makes at once. Their sums, two weights and one input fill
/// the 16 registers of AVX2.
constexpr int kPairVectors = 6;

/// Each of `Lines` stands for one line per input and one per output.
struct AcrossTaps {
  DType sum_type = DType::kFloat32;
  /// Only if the sums are int32.
  FixedPoint fixed_point{};
  bool has_high_weights = false;
  /// TapPair for int32 sums, and else Tap<Sum>. No Tap is zero, so a NaN cannot pass through one.
  const void* taps = nullptr;
  /// Output i has the taps from `bounds[i]` up to `bounds[i + 1]`.
  std::span<const std::uint32_t> bounds;
  /// How many of output i's last taps have the inputs of the next output's first ones. Not for
  /// int32 sums.
  const std::uint32_t* shared = nullptr;
  /// No output has more than kFewTaps.
  bool has_few_taps = false;
  /// The input whose line is at offset 0.
  int64_t first_input = 0;
  /// The bytes between the lines of neighbouring inputs, and of neighbouring outputs.
  int64_t from_pitch = 0;
  int64_t to_pitch = 0;
};

/// Whether `across` itself reads and writes these types, if its sums are floats or doubles.
constexpr bool across_takes(DType from, DType to, DType sum_type) {
  const DType other = from == sum_type ? to : from;
  if (from == to) return from == sum_type || (is_half(other) && sum_type == DType::kFloat32);
  return convert_takes(from, to, sum_type) && (size_of(from) == 2 || is_half(other) ||
                                               other == DType::kFloat32 || other == DType::kUInt8);
}

}  // namespace tenscale::detail::cpu
