// What the staged kernel is given. Host and device code share these plain structures.
//
// All tiles have one shape, because the last along a dimension moves back to overlap its neighbour.
// So the host works out every offset within a tile once, and the kernel only reads tables.
#pragma once

#include "cuda/resize/plan/params.h"
#include "problem/block_shape.h"

namespace tenscale::detail::cuda {

/// One word of each bank of shared memory. Addresses this far apart meet in one bank.
constexpr int kBankBytes = 128;

struct StagedDim {
  /// The tiles along it, and the blocks between neighbouring ones.
  Divisor tiles;
  Divisor blocks_per_tile;
  /// Of a tile of the result, and where the last one starts.
  int32_t length = 1;
  int32_t last_start = 0;
  int64_t in_stride = 0;
  int64_t out_stride = 0;
  /// For a resized axis, each tile's first input.
  TableOffset first_inputs = -1;
};

/// Where a run of elements starts, from the start of its tile.
struct alignas(16) Run {
  int64_t in_tensor;
  int32_t in_shared;
};

/// A tile of a tensor, as equally long runs.
struct StagedCopy {
  /// In bytes. From this length on, runs go through the copy engine if there is one.
  static constexpr int kShortestBulkRun = 256;

  TableOffset runs = 0;
  int32_t run_count = 1;
  /// Of a run, in elements, and between them in the tensor, in bytes.
  Divisor length;
  int64_t stride = 0;
  int32_t element_bytes = 1;
  /// Set if the runs are contiguous and move in aligned chunks. Each then lies in shared memory as
  /// far past a multiple of 16 as it does in the tensor.
  bool is_chunked = false;
  /// Every run is whole chunks if the tile's first is aligned.
  bool is_even = false;
  /// The most that a run has.
  Divisor whole_chunks;
  Divisor touched_chunks;
};

/// Where a line of a pass starts, in bytes from the starts of its two buffers.
struct StagedLine {
  std::uint16_t from;
  std::uint16_t to;
};

/// A thread works on a group of lines, and on a bundle of neighbouring outputs of each.
struct StagedPass {
  /// The lines of a group times the outputs of a bundle.
  static constexpr int kSums = 8;

  int32_t dim = 0;
  int32_t outputs = 1;
  /// 1 or 2. A pair of outputs shares the loads of its inputs, which gains a tenth with cubic
  /// filters, and a sixth on the gradient of planar images that grow up to fourfold
  /// (superres_cubic).
  int32_t per_bundle = 1;
  int32_t bundles = 1;
  /// In bytes, between neighbouring elements of a line.
  int32_t from_step = 0;
  int32_t to_step = 0;

  /// The bundles that start at an even output, and those that start at an odd one. Each takes
  /// `tap_bytes`, in slots of a weight for each output: its first input as an int32, and then
  /// `width` slots of weights. Single outputs all count as even.
  TableOffset taps[2] = {};
  int32_t width = 1;
  int32_t tap_bytes = 0;

  TableOffset groups = 0;
  int32_t group_count = 1;
  /// Threads count through this many groups, then this many bundles, and then the other groups.
  Divisor near_groups;
  Divisor near_bundles;
  int32_t tasks = 1;

  /// Where in shared memory the pass finds its taps and its inputs, and puts its results.
  int32_t taps_at = 0;
  int32_t from_at = 0;
  int32_t to_at = 0;
};

struct StagedCall {
  /// What any card gives a block unasked, and what lets four blocks fill a multiprocessor of
  /// Hopper.
  static constexpr int kUsualSharedBytes = 47 << 10;
  static constexpr int kMostSharedBytes = (56 << 10) - 256;
  static constexpr int kResidentBlocks = 4;

  Tensors tensors;
  /// What lies outside the dimensions of a tile.
  Slabs slabs;
  Divisor blocks_per_slab;
  StagedDim dims[kBlockRank];
  /// In bytes, past the input element that lies last in memory.
  int64_t in_end = 0;
  StagedCopy in;
  StagedCopy out;
  StagedPass passes[kMaxAxes];
  int32_t pass_count = 1;
  int32_t shared_bytes = 0;
  int64_t blocks = 0;
};

}  // namespace tenscale::detail::cuda
