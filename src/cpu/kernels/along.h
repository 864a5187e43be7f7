// The tables of the kernels that work along a row of small pixels.
#pragma once

#include "cpu/kernels/across.h"

namespace tenscale::detail::cpu {

/// Some neighbouring elements of a line of results, which one vector makes.
struct AlongPiece {
  int32_t first_input;
  int32_t first_output;
  /// Only for kShuffleHalves.
  int32_t upper_input = 0;
};

/// So many lines go through `along` side by side.
constexpr int kGroupLines = 4;

/// How each lane of a vector gets its own input.
enum class Gather : std::uint8_t {
  /// Each tap's inputs lie within one vector.
  kPermute,
  /// The inputs of all taps lie within two vectors, which are loaded once. For AVX-512.
  kWindow,
  /// For each half of a vector of 8 floats, the inputs of two taps lie within 4.
  kShuffleHalves,
  /// Each lane's next few inputs are loaded as one block, and the blocks are transposed.
  kTransposeBlocks,
  /// For the schemes for bytes: the inputs of two taps of a quad, up to four results, lie
  /// within 16.
  kBytePairs,
  /// The same for four taps.
  kByteFours,
};

constexpr int taps_at_once(Gather gather, int64_t sum_bytes) {
  if (gather == Gather::kTransposeBlocks) return static_cast<int>(16 / sum_bytes);
  if (gather == Gather::kPermute || gather == Gather::kWindow) return 1;
  return gather == Gather::kByteFours ? 4 : 2;
}

/// The inputs that are loaded at once for `lanes` results, if they are loaded as a window.
constexpr int64_t window_length(Gather gather, int64_t lanes) {
  return gather == Gather::kWindow ? 2 * lanes : lanes;
}

/// How many places of a window a lane's first tap may have, such that its last tap lies inside:
///
///     window:  [ places for a first tap | (taps - 1) * channels ]
constexpr int64_t window_places(Gather gather, int64_t lanes, int64_t taps, int64_t channels) {
  return window_length(gather, lanes) - (gather == Gather::kWindow ? (taps - 1) * channels : 0);
}

/// The lines are whole rows of pixels. Their `length` is that of the results.
struct AlongTaps {
  Gather gather = Gather::kPermute;
  int32_t taps = 1;
  int64_t channels = 1;
  /// Only for bytes.
  FixedPoint fixed_point{};
  bool has_high_weights = false;
  std::span<const AlongPiece> pieces{};
  /// For each piece, 1 + `taps` vectors: where each lane finds its first input, and its weights.
  ///
  /// For bytes, a piece is 16 bytes of results, and has blocks of kQuadSlots int32: the first input
  /// of each quad, and the shuffle that closes the gaps of short quads. Then each quad has the
  /// shuffle for its first two taps, and for each two taps their low halves and any high ones.
  const void* slots = nullptr;
};

constexpr int64_t kQuadSlots = 4;
constexpr int64_t kShuffleBytes = 16;
/// A shuffle gives zero for it.
constexpr std::uint8_t kNoPlace = 0x80;

/// As `window_places`, for a quad in its block of 16 bytes.
constexpr int64_t quad_places(Gather gather, int64_t channels) {
  return kShuffleBytes - (taps_at_once(gather, 1) - 1) * channels;
}

/// The taps of `bytes_to_columns`, whose lines are rows of pixels. Their `length` is that of the
/// inputs.
struct ColumnTaps {
  static constexpr int64_t kMostChannels = 4;
  /// For each channel of two pixels: two vectors of words, and one of bytes.
  static constexpr int64_t kRingVectors = 3;

  struct Output {
    int32_t start;
    int32_t count;
    /// Its `count + 1` weights: of zero and the first tap, then of each tap and the next or zero.
    std::uint32_t weights;
  };

  FixedPoint fixed_point{};
  bool has_high_weights = false;
  int64_t channels = 1;
  std::span<const Output> outputs{};
  const WeightPair* weights = nullptr;
  /// The input that the lines start with.
  int64_t first_input = 0;
  /// Aligned scratch memory for so many pairs of pixels, a multiple of 8.
  std::byte* ring = nullptr;
  int64_t ring_pairs = 0;
};

/// A line of results is made in blocks of `width` bytes, of which the last ends with the line. A
/// block picks its bytes from `windows_each` windows of as many inputs.
struct Shuffles {
  int64_t width = kShuffleBytes;
  int64_t windows_each = 1;
  /// For each window: where it starts, and for each byte of the block a place in it or kNoPlace.
  const int32_t* offsets = nullptr;
  const std::uint8_t* places = nullptr;
};

/// Whether `along` itself reads and writes these types. Only a window is loaded seldom enough to
/// widen half types each time.
constexpr bool along_takes(Gather gather, DType from, DType to, DType sum_type) {
  const bool widens = gather == Gather::kWindow && is_half(from);
  return (from == sum_type || widens) && across_takes(from, to, sum_type);
}

}  // namespace tenscale::detail::cpu
