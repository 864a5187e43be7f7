// The vector kernels, as plain functions that are compiled once for each instruction set.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/dtype.h"
#include "taps/fixed_point.h"

namespace tenscale::detail::cpu {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kPage = 4096;

/// Starts fetching a cache line. The address may lie past the tensor.
[[gnu::always_inline]] inline void ask_for(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// The same, but the line stays in the second-level cache.
[[gnu::always_inline]] inline void ask_second_level_for(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

/// Where one line of work reads and writes, in bytes from the call's addresses.
struct Line {
  int64_t from = 0;
  int64_t to = 0;
};

class Lookahead;

/// What every kernel is given: equally long contiguous lines.
struct Lines {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  DType from_type = DType::kUInt8;
  DType to_type = DType::kUInt8;
  std::span<const Line> lines;
  /// In elements.
  int64_t length = 0;
  /// Write past the cache. The thread must call `fence` before others read the result.
  bool stream = false;
  /// Unless null, it is told of what is streamed.
  Lookahead* lookahead = nullptr;
  /// If the input is dense and probably not in the cache: the bytes by which a line moves through
  /// it.
  int64_t read_ahead = 0;
  /// `across` asks for inputs only as far as the second-level cache.
  bool asks_second_level = false;
  /// For kernels that take several lines side by side: the bytes from one line to the next where
  /// the next are to be asked for ahead, and else 0.
  Line pitch_ahead{};
  /// Unless 0, each store asks for what lies so many bytes after it.
  int64_t result_lead = 0;
};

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
/// Of each of those two: their sums, their weights and one input fill the 16 registers of AVX2.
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
  /// Else outputs are made one at a time, even if they have more.
  bool is_paired = true;
  /// Unless 0, pairs ask for what lies so many bytes after each input.
  int64_t input_lead = 0;
  /// The input whose line is at offset 0.
  int64_t first_input = 0;
  /// The bytes between the lines of neighbouring inputs, and of neighbouring outputs.
  int64_t from_pitch = 0;
  int64_t to_pitch = 0;
};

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

/// Those of them within which the first taps lie, so that it holds the others too.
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

/// The inputs within which the first taps of a quad lie, so that one block holds the others too.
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

/// Whether `convert` takes these types, of which one is that of the sums.
constexpr bool convert_takes(DType from, DType to, DType sum_type) {
  if ((from == sum_type) == (to == sum_type)) return false;
  const DType other = from == sum_type ? to : from;
  if (sum_type == DType::kFloat64) return other == DType::kFloat32;
  return sum_type == DType::kFloat32 && fits_float(other);
}

/// Whether `across` itself reads and writes these types, if its sums are floats or doubles.
constexpr bool across_takes(DType from, DType to, DType sum_type) {
  const DType other = from == sum_type ? to : from;
  if (from == to) return from == sum_type || (is_half(other) && sum_type == DType::kFloat32);
  return convert_takes(from, to, sum_type) &&
         (is_half(other) || other == DType::kFloat32 || other == DType::kUInt8);
}

/// The same for `along`. Only a window is loaded seldom enough to widen half types each time.
constexpr bool along_takes(Gather gather, DType from, DType to, DType sum_type) {
  const bool widens = gather == Gather::kWindow && size_of(from) == 2;
  return (from == sum_type || widens) && across_takes(from, to, sum_type);
}

struct KernelSet {
  const char* instruction_set;
  int64_t vector_bytes;
  /// The width that `shuffle` takes beside kShuffleBytes, if bytes move in aligned pairs.
  int64_t pair_shuffle_bytes;

  /// Makes each output line as a weighted sum of input lines.
  void (*across)(const Lines& lines, const AcrossTaps& taps);
  /// The same along two dimensions in turn, each with few taps. Both types are that of the sums,
  /// and each line of results is whole cache lines.
  void (*across_twice)(const Lines& lines, const AcrossTaps& first, const AcrossTaps& second);
  /// Resizes each line, of bytes or of what `along_takes`. Null without vectors.
  void (*along)(const Lines& lines, const AlongTaps& taps);
  /// Writes element j of line i to row j, column i of a dense matrix. The number of lines is a
  /// multiple of a vector's lanes.
  void (*lines_to_columns)(const Lines& lines);
  /// The inverse.
  void (*columns_to_lines)(const Lines& lines);
  /// `lines_to_columns` and `across` in one, for bytes. Null without vectors.
  void (*bytes_to_columns)(const Lines& lines, const ColumnTaps& taps);
  /// Changes the type, from or to that of the sums.
  void (*convert)(const Lines& lines, DType sum_type);
  void (*copy)(const Lines& lines);
  void (*shuffle)(const Lines& lines, const Shuffles& table);
  /// These two take dense scratch memory, and round `count` up to whole vectors.
  /// Where a value `beats` the best so far, it becomes the best and `number` the winner.
  void (*keep_larger)(const float* values, float number, float* best, float* winners,
                      int64_t count);
  /// Replaces each value by 1 if it exceeds `threshold`, and else by 0.
  void (*mark_above)(float* values, float threshold, int64_t count);
  void (*fence)();
};

/// For the best instruction set that the processor has.
const KernelSet& best_kernels();

}  // namespace tenscale::detail::cpu
