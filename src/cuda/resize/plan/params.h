// What the resize kernels are given. Host and device code share these plain structures.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "problem/resize_problem.h"
#include "taps/fixed_point.h"
#include "tenscale/tensor.h"

namespace tenscale::detail::cuda {

using std::uint32_t;

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xFFFFFFFF;
/// The most that one thread moves with one instruction.
constexpr int kChunkBytes = 16;
/// The least that memory moves.
constexpr int64_t kSectorBytes = 32;
constexpr int kBlockShift = 8;
constexpr int kBlockThreads = 1 << kBlockShift;
/// A block that ends in an argmax keeps this many rows of each thread in shared memory.
constexpr int kCompareRows = 12;
constexpr int kCompareThreads = 128;

/// Divides numbers below 2^31 with one multiplication.
class Divisor {
 public:
  struct Result {
    uint32_t quotient;
    uint32_t remainder;
  };

  Divisor(int64_t value = 1)
      : value_(static_cast<uint32_t>(value)),
        shift_(std::bit_width(value_ - 1)),
        factor_(
            static_cast<uint32_t>((((std::uint64_t{1} << shift_) - value_) << 32) / value_ + 1)) {}

  [[nodiscard]] TENSCALE_HOST_DEVICE uint32_t value() const { return value_; }
  [[nodiscard]] TENSCALE_HOST_DEVICE Result divide(uint32_t number) const {
    const auto high = static_cast<uint32_t>(std::uint64_t{number} * factor_ >> 32);
    const uint32_t quotient = (high + number) >> shift_;
    return {quotient, number - quotient * value_};
  }

 private:
  uint32_t value_;
  uint32_t shift_;
  uint32_t factor_;
};

/// Where an array starts in a plan's one block of tables, in bytes.
using TableOffset = int64_t;

struct alignas(8) Bounds {
  int32_t begin;
  int32_t end;
};

/// An output's weights lie in pieces of this many, the last padded with zeros.
constexpr int kTapsAtOnce = 4;

/// Tap k of an output reads input `start + k`. Its pieces of weights are `pitch` pieces apart.
struct alignas(16) TapRow {
  int32_t start;
  int32_t count;
  int64_t first_weight;
};

struct Axis {
  int32_t in_size = 1;
  int32_t out_size = 1;
  /// In bytes, as all strides here are.
  int64_t in_stride = 0;
  int64_t out_stride = 0;
  /// Such an axis may be as long as a batch, so its tables hold only output 0.
  bool is_identity = true;
  /// The weights of neighbouring outputs are interleaved, so that a warp reads them together.
  int32_t pitch = 1;
  TableOffset rows = 0;
  TableOffset weights = 0;
  /// An identity passes on whatever it is given.
  FixedPoint fixed_point{.is_wide = true};
};

/// The columns' taps for pick and expand: `pitch` first inputs, and as many weights for each tap.
/// Zeros pad all to one width, and lead where the row ends.
struct PaddedTaps {
  TableOffset starts = 0;
  TableOffset weights = 0;
  int32_t pitch = 0;
  int32_t width = 0;
  /// The width is that of the band, and no padding lies outside the row.
  bool fits_band = true;
};

/// What pick and expand do for one output row.
template <class Sum, int kBand>
struct alignas(16) ExpandStep {
  /// The input rows that the next output passes over, and those that it is the first to need.
  int32_t skipped;
  int32_t fresh;
  /// For the inputs that end this output's reach.
  Sum weights[kBand];
};

/// What contract does for one input row.
template <class Sum, int kBand>
struct alignas(16) ContractStep {
  /// The first output that it can still add to, as a distance from its own number.
  int32_t first_open;
  int32_t unused;
  /// For the outputs from that one on.
  Sum weights[kBand];
};

/// The rows' taps, as a band of fixed width for a thread that marches down the rows.
struct Band {
  /// The Bounds of each output; see Reach.
  TableOffset reach = 0;
  TableOffset steps = 0;
  /// The bytes between steps. Those of an identity are all the same one.
  int32_t step_pitch = 0;
};

/// Every problem is seen as slabs of [depth][rows][columns][channels].
struct Geometry {
  Slabs slabs;
  Axis depth;
  Axis rows;
  Axis columns;
  Band band;
  PaddedTaps padded_columns;
  int32_t channels = 1;
  int64_t channel_in_stride = 0;
  int64_t channel_out_stride = 0;

  [[nodiscard]] TENSCALE_HOST_DEVICE int64_t outputs() const {
    return slabs.count * depth.out_size * rows.out_size * columns.out_size * channels;
  }
};

struct Tensors {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  const std::byte* tables = nullptr;
  DType from_type = DType::kFloat32;
  DType to_type = DType::kFloat32;
  float threshold = 0;
};

/// How the elements that a thread owns lie in a row.
enum class Access : std::uint8_t {
  /// One lane apart, and moved one by one. It suits any strides and alignment.
  kInterleaved,
  /// Side by side, and moved as one vector on the larger side of the resize.
  kPacked,
  /// Channels of one pixel, which share their taps and are vectors on both sides.
  kWide,
};

/// Expand, contract and staged are compiled for these element types, and once for any mix of types
/// that float32 holds. Expand also has bytes in fixed point, contract can write any float type but
/// float64, and staged can have float32 on either side of a half type.
enum class Format : std::uint8_t {
  kFloat32,
  kFloat16,
  kBFloat16,
  kUInt8,
  kInt16,
  kUInt16,
  kInt32,
  kFloat64,
  kMixed,
  kFixedPoint
};

TENSCALE_HOST_DEVICE constexpr bool sums_in_double(Format format) {
  return format == Format::kFloat64 || format == Format::kInt32;
}

/// Up to 16 bytes, but no more than keeps a thread's sums and weights in registers.
TENSCALE_HOST_DEVICE constexpr int elements_per_thread(Format format, int band, bool own_weights) {
  const int in_vector = sums_in_double(format)                                   ? 2
                        : format == Format::kFloat32 || format == Format::kMixed ? 4
                                                                                 : 8;
  const int in_registers = (own_weights ? 16 : 32) / band;
  return in_vector < in_registers ? in_vector : in_registers;
}

/// Expand's threads hold weights for each element unless they are wide, and also addresses if they
/// are interleaved.
TENSCALE_HOST_DEVICE constexpr int expand_elements(Format format, int band, Access access) {
  const int count = elements_per_thread(format, band, access != Access::kWide);
  return access == Access::kInterleaved && count > 4 ? 4 : count;
}

/// The same for pick, which moves units of one or more elements.
TENSCALE_HOST_DEVICE constexpr int pick_units(int64_t unit_bytes, Access access) {
  const int count = static_cast<int>(kChunkBytes / unit_bytes);
  return access == Access::kInterleaved && count > 4 ? 4 : count;
}

/// The strides within a row, in elements, so that one multiply-add forms an address.
struct RowStrides {
  int32_t element_bytes = 1;
  int32_t column = 0;
  int32_t channel = 0;
};

/// A strip is some consecutive output rows at one depth of one slab. A group of `lanes` threads
/// marches down it.
struct Strips {
  int64_t first_slab = 0;
  uint32_t count = 0;
  int32_t rows = 1;
  Divisor per_plane;
  Divisor planes_per_slab;
  Divisor lanes;
  /// The channels of a row, or of a tile.
  Divisor channels;
  RowStrides in;
  RowStrides out;
  /// How far ahead of its loads a thread asks for inputs, if at all.
  int32_t prefetched_rows = 0;
};

/// Contract cuts a row into tiles of some output columns and some channels.
struct Tiles {
  int32_t columns = 1;
  Divisor column_tiles;
  Divisor per_row;
  /// The Bounds of each tile's input columns.
  TableOffset inputs = 0;
  int32_t strips_per_block = 1;
};

/// How many finished rows wait in shared memory for contract's column pass.
TENSCALE_HOST_DEVICE constexpr int batch_rows(Format format, int band) {
  return !sums_in_double(format) && elements_per_thread(format, band, false) == 8 ? 4 : 8;
}

enum class Role : std::uint8_t { kDepth, kRows, kColumns };

/// The first pass's first.
using PassOrder = std::array<Role, kMaxAxes>;
constexpr PassOrder kColumnsFirst{Role::kColumns, Role::kDepth, Role::kRows};
constexpr PassOrder kColumnsLast{Role::kDepth, Role::kRows, Role::kColumns};

}  // namespace tenscale::detail::cuda
