// What the bytes kernel is given. Host and device code share these plain structures.
#pragma once

#include "cuda/resize/plan/params.h"
#include "taps/sliding_filter.h"

namespace tenscale::detail::cuda {

/// The weights of some neighbouring outputs, a group, are a dense matrix for the tensor cores. It
/// is cut into steps of 32 inputs, and each weight into signed digits of base 256.
struct ByteAxis {
  static constexpr int kMostOutputs = 16;
  static constexpr int kStepInputs = 32;
  static constexpr int kDigitBytes = kMostOutputs * kStepInputs;

  int32_t in_size = 1;
  int32_t out_size = 1;
  int32_t group_outputs = kMostOutputs;
  int32_t groups = 1;
  /// Each group has room for this many steps. Even one without inputs runs a step, of zeros.
  int32_t steps = 1;
  /// 2 or 3.
  int32_t digits = 3;
  /// Such an axis may be as long as a batch, so it has only the weights of group 0.
  bool is_identity = false;
  /// The Bounds of each group's inputs, which begin at a multiple of 4.
  TableOffset inputs = 0;
  TableOffset weights = 0;
  /// The rest belongs to a call, and not to the tables.
  int64_t in_stride = 0;
  int64_t out_stride = 0;
  FixedPoint fixed_point{};

  [[nodiscard]] TENSCALE_HOST_DEVICE int64_t group_bytes() const {
    return int64_t{steps} * digits * kDigitBytes;
  }

  /// `output` and `input` count from the group's first. A lane of a warp reads 16 adjacent bytes.
  TENSCALE_HOST_DEVICE void put_weight(std::byte* group, int output, int input,
                                       int32_t weight) const {
    const int lane = output % 8 * 4 + input % 16 / 4;
    const int word = input % kStepInputs / 16 * 2 + output / 8;
    int64_t at =
        int64_t{input / kStepInputs} * digits * kDigitBytes + lane * 16 + word * 4 + input % 4;
    for (int digit = 0; digit < digits; ++digit, at += kDigitBytes) {
      group[at] = static_cast<std::byte>(weight);
      weight = (weight + 128) >> 8;
    }
  }
};

/// "Columns" are the axis of the first pass, and "rows" that of the second.
struct ByteCall {
  static constexpr int kSharedBytes = 47 << 10;
  /// A warp filters this many times 8 lines together, which share the weights.
  static constexpr int kOctetsAtOnce = 3;

  Tensors tensors;
  ByteAxis columns;
  ByteAxis rows;
  int32_t channels = 1;
  int64_t channel_in_stride = 0;
  int64_t channel_out_stride = 0;

  /// The size of a tile, and how many there are.
  int32_t column_groups = 1;
  int32_t row_groups = 1;
  Divisor tile_channels;
  Divisor column_tiles;
  Divisor row_tiles;
  Divisor channel_tiles;

  /// The input rows that are in shared memory at a time; a multiple of 8.
  int32_t batch_rows = 8;
  /// In bytes: of the lines of inputs, those between the passes, and those of results.
  int32_t in_pitch = 0;
  int32_t between_pitch = 0;
  int32_t result_pitch = 0;
  /// The lines between the passes come first. Inputs, and later results, start here.
  int32_t between_bytes = 0;

  [[nodiscard]] TENSCALE_HOST_DEVICE int64_t tiles_per_slab() const {
    return int64_t{column_tiles.value()} * row_tiles.value() * channel_tiles.value();
  }
};

/// Asks a kernel to fill in the tables of `axis`, for the outputs from `first_output` on.
struct FormulaCall {
  ByteAxis axis;
  SlidingFilter formula;
  int64_t first_output = 0;
};

}  // namespace tenscale::detail::cuda
