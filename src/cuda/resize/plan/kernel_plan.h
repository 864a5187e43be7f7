// Chooses the kernel for a problem and makes its tables. It needs no GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "cuda/resize/plan/byte_params.h"
#include "cuda/resize/plan/staged_params.h"
#include "problem/resize_problem.h"

namespace tenscale::detail::cuda {

enum class Kernel : std::uint8_t {
  /// Copies picked inputs.
  kPick,
  /// Columns, then depth, then rows. For rows that grow, or have few taps.
  kExpand,
  /// Depth, then rows, then columns. For rows that shrink.
  kContract,
  /// Any order, and any alignment, in shared memory.
  kStaged,
  /// Both passes of a fixed-point scheme, on the tensor cores.
  kBytes,
  /// Forms each output on its own, in any order and with the same bits as those above. It
  /// takes what they cannot: 64-bit integers, and bands or rows too wide for them.
  kDirect,
};

/// Lets tests and benchmarks force what is otherwise chosen. Only the order changes the bits.
struct Tuning {
  std::optional<PassOrder> order{};
  /// It is used if it can take the problem.
  std::optional<Kernel> kernel{};
  /// Zero chooses.
  int strip_rows = 0;
  int tile_threads = kBlockThreads;
  int staged_bytes = StagedCall::kMostSharedBytes;
  std::optional<bool> has_two_stages{};
  /// The scratch memory between two stages, unless one entry of the batch needs more.
  int64_t round_bytes = 32 << 20;
  /// The back end sets it to the card's. The default serves tests that have no card.
  int multiprocessors = 128;
};

struct KernelPlan {
  Kernel kernel = Kernel::kDirect;
  Arithmetic arithmetic = Arithmetic::kFloat;
  DType in_type = DType::kFloat32;
  DType out_type = DType::kFloat32;
  /// 2, 4 or 8: the width of the band, and in expand the column taps that are kept in registers.
  int band = 2;
  Geometry geometry;
  AxisProfile depth_profile;
  AxisProfile row_profile;
  AxisProfile column_profile;
  Tiles tiles;
  StagedCall staged;
  double staged_floors = 0;
  ByteCall bytes;
  int64_t tile_channels = 1;
  int64_t tile_lanes = 1;
  PassOrder order = kColumnsFirst;
  int multiprocessors = 1;
  Ending ending;
  int forced_strip_rows = 0;
  std::vector<std::byte> tables;

  /// Which compiled instance of a kernel takes the two types.
  [[nodiscard]] Format format_in(Kernel other) const;
  [[nodiscard]] Format format() const { return format_in(kernel); }
};

KernelPlan plan_kernel(const ResizeProblem& problem, const Tuning& tuning = {});

}  // namespace tenscale::detail::cuda
