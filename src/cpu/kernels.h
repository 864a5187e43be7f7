// The vector kernels, as plain functions that are compiled once for each instruction set.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/dtype.h"
#include "taps/fixed_point.h"

namespace tenscale::detail::cpu {

/// Where one line of work reads and writes, in bytes from the call's addresses.
struct Line {
  int64_t from = 0;
  int64_t to = 0;
};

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
  /// If the input is dense and probably not in the cache: the bytes by which a line moves through
  /// it.
  int64_t read_ahead = 0;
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

/// Two taps of a fixed-point pass.
struct TapPair {
  std::array<int32_t, 2> inputs;
  std::array<int16_t, 2> low;
  /// Twice over, for a 32-bit broadcast. Within 64 of zero, so that two products fit an int16.
  std::array<int8_t, 4> high;
};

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

/// How each lane of a vector gets its own input.
enum class Gather : std::uint8_t {
  /// Each tap's inputs lie within one vector.
  kPermute,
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
  return gather == Gather::kPermute ? 1 : gather == Gather::kByteFours ? 4 : 2;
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

/// Picks output bytes from the 16 input bytes at `offset`.
struct ShuffleWindow {
  static constexpr std::uint8_t kNone = 0x80;
  std::array<std::uint8_t, kShuffleBytes> picks;
  int32_t offset;
};

/// Whether vectors convert between `type` and the type that sums are taken in.
constexpr bool converts_in_vectors(DType type, DType sum_type) {
  if (sum_type == DType::kFloat64) return type == DType::kFloat32;
  return sum_type == DType::kFloat32 && type != sum_type && fits_float(type);
}

/// Whether `across` itself can read or write `type`. The other side must then be `sum_type`.
constexpr bool across_converts(DType type, DType sum_type) {
  return converts_in_vectors(type, sum_type) && type != DType::kInt8 && type != DType::kInt16 &&
         type != DType::kUInt16 && type != DType::kBool;
}

struct KernelSet {
  const char* instruction_set;
  int64_t vector_bytes;

  /// Makes each output line as a weighted sum of input lines.
  void (*across)(const Lines& lines, const AcrossTaps& taps);
  /// Resizes each line, which has the type of the sums, or bytes. Null without vectors.
  void (*along)(const Lines& lines, const AlongTaps& taps);
  /// Writes element j of line i to row j, column i of a dense matrix. The number of lines is a
  /// multiple of a vector's lanes.
  void (*lines_to_columns)(const Lines& lines);
  /// The inverse.
  void (*columns_to_lines)(const Lines& lines);
  /// Changes the type, from or to that of the sums.
  void (*convert)(const Lines& lines, DType sum_type);
  void (*copy)(const Lines& lines);
  /// Makes each 16 bytes of a line from `windows_each` windows. The last 16 end with the line.
  void (*shuffle)(const Lines& lines, const ShuffleWindow* windows, int windows_each);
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
