// Resizes columns last, for rows that shrink.
#include "cuda/kernels/launch.h"
#include "cuda/kernels/strip.cuh"

namespace tenscale::detail::cuda {
namespace {

/// The part of every row that a block works on.
struct Tile {
  Bounds inputs;
  Bounds outputs;
  int first_channel;
};

__device__ Tile find_tile(const Call& call, uint32_t number) {
  const auto [channel_tile, column_tile] = call.tiles.column_tiles.divide(number);
  const int first = column_tile * call.tiles.columns;
  return {table_at<Bounds>(call, call.tiles.inputs, column_tile),
          {first, min(first + call.tiles.columns, call.geometry.columns.out_size)},
          int(channel_tile * call.strips.channels.value())};
}

/// A batch of finished rows in shared memory. Each holds the elements of all threads of the block.
template <class Elements, int kBand, Access kAccess>
struct Batch {
  using Sum = typename Elements::Sum;
  static constexpr int kCount = elements_per_thread(Elements::kFormat, kBand, false);
  static constexpr int kRows = batch_rows(Elements::kFormat, kBand);
  /// The elements that the column pass takes at once.
  static constexpr int kUnit = kAccess == Access::kWide ? 16 / sizeof(Sum) : 1;
  using Unit = Vector<Sum, kUnit>;

  /// One spare unit in 32 elements spreads strided accesses over the banks.
  __device__ static constexpr uint32_t place(uint32_t element) {
    return element + element / 32 * kUnit;
  }

  alignas(16) Sum rows[kRows][kBlockThreads * kCount / 32 * (32 + kUnit)];
};

/// A thread's march down the input, with a few elements of each row. Every input row is read once
/// and added into the `kBand` output rows that are open.
template <class Elements, int kBand, Access kAccess>
class RowSums {
 public:
  using Sum = typename Elements::Sum;
  using Shared = Batch<Elements, kBand, kAccess>;
  static constexpr int kCount = Shared::kCount;

  __device__ RowSums(const Call& call, const Strip& strip, const Tile& tile, uint32_t lane,
                     Shared& shared)
      : call_(call), strip_(strip), elements_(call.tensors), lane_(lane), shared_(shared) {
    const Geometry& g = call.geometry;
    const auto offset_of = [&](uint32_t element) -> int32_t {
      const auto [column, within] = call.strips.channels.divide(element);
      const int channel = tile.first_channel + within;
      // A lane beyond the tile reads the start of the row, and no output uses its sums.
      const bool is_inside = tile.inputs.begin + column < tile.inputs.end && channel < g.channels;
      return is_inside ? (tile.inputs.begin + column) * g.columns.in_stride +
                             channel * g.channel_in_stride
                       : 0;
    };
#pragma unroll
    for (int j = 0; j < kLoadsPerRow; ++j) from_[j] = offset_of(owned(j));
    prefetched_ = offset_of(lane * kCount);
    const Bounds reach = row_reach(call, strip.rows.begin);
    next_ = reach.begin;
    open_ = reach.begin < reach.end ? first_open(next_) : strip.rows.begin;
    last_ = row_reach(call, strip.rows.end - 1).end;
  }

  /// Finishes the output rows `batch`, which go to shared memory.
  __device__ __forceinline__ void finish(Bounds batch) {
    const int end = row_reach(call_, batch.end - 1).end;
    if (call_.geometry.depth.is_identity) {
      while (next_ < end) add_rows(min(end - next_, kInFlight), batch);
    } else {
      while (next_ < end) add_row_of_planes(batch);
    }
    close_until(batch.end, batch);
  }

 private:
  static constexpr int kLoadsPerRow = kAccess == Access::kInterleaved ? kCount : 1;
  static constexpr int kInFlight = kLoadsPerRow > 4 ? 2 : 4;
  using Row = Loaded<Elements, kCount, kAccess != Access::kInterleaved>;
  /// Asking for rows this far ahead keeps memory busy during the column pass.
  static constexpr int kPrefetched = 4;

  __device__ uint32_t owned(int j) const { return owned_element<kAccess, kCount>(call_, lane_, j); }

  __device__ int first_open(int input) const {
    const Geometry& g = call_.geometry;
    return g.rows.is_identity ? input : table_at<int32_t>(call_, g.band.first_open, input);
  }

  /// Starts the loads of up to kInFlight rows, and then hands the values of each to `use`.
  template <class Use>
  __device__ __forceinline__ void read_rows(const std::byte* row, int64_t stride, int count,
                                            Use use) const {
    const int64_t ahead =
        next_ + 2 * kPrefetched <= last_ ? kPrefetched * call_.geometry.rows.in_stride : 0;
    Row loaded[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      // Loading the last row again costs less than a branch between the loads.
      if (i > 0 && i < count) row += stride;
      if constexpr (kAccess == Access::kInterleaved) {
#pragma unroll
        for (int j = 0; j < kCount; ++j) {
          loaded[i].registers.at[j] = elements_.load(offset_by(row, from_[j]));
        }
      } else {
        loaded[i] = Row(elements_, row + from_[0]);
      }
      prefetch(row + prefetched_ + ahead);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (i > 0 && i >= count) break;
      Sum values[kCount];
#pragma unroll
      for (int j = 0; j < kCount; ++j) values[j] = loaded[i].value(elements_, j);
      use(i, values);
    }
  }

  __device__ __forceinline__ void add_rows(int count, Bounds batch) {
    const int64_t stride = call_.geometry.rows.in_stride;
    read_rows(strip_.from + next_ * stride, stride, count,
              [&](int /*i*/, const auto& row) { add_row(row, batch); });
  }

  __device__ __forceinline__ void add_row_of_planes(Bounds batch) {
    const Axis& depth = call_.geometry.depth;
    const std::byte* from = strip_.from + next_ * call_.geometry.rows.in_stride;
    Sum row[kCount] = {};
    for (int d = 0; d < strip_.depth.count; d += kInFlight, from += kInFlight * depth.in_stride) {
      read_rows(from, depth.in_stride, strip_.depth.count - d, [&](int i, const auto& values) {
        add_weighted(depth, row, tap_weight<Sum>(call_, depth, strip_.depth, d + i), values);
      });
    }
    add_row(row, batch);
  }

  __device__ __forceinline__ void add_row(const Sum (&row)[kCount], Bounds batch) {
    const Geometry& g = call_.geometry;
    const auto weights = table_at<Vector<Sum, kBand>>(
        call_, g.band.weights, g.rows.is_identity ? next_ & (kBand - 1) : next_);
    close_until(first_open(next_++), batch);
#pragma unroll
    for (int k = 0; k < kBand; ++k) add_weighted(g.rows, sums_[k], weights.at[k], row);
  }

  __device__ __forceinline__ void close_until(int output, Bounds batch) {
#pragma unroll 1
    for (; open_ < output; ++open_) {
#pragma unroll
      for (int k = 0; k < kBand; ++k) {
        const bool is_next = (open_ & (kBand - 1)) == k;
        // Rows before the strip are open too, but belong to its neighbour.
        if (is_next && open_ >= batch.begin) keep(sums_[k], shared_.rows[open_ - batch.begin]);
#pragma unroll
        for (int j = 0; j < kCount; ++j) sums_[k][j] = is_next ? 0 : sums_[k][j];
      }
    }
  }

  __device__ __forceinline__ void keep(const Sum (&sums)[kCount], Sum* row) const {
#pragma unroll
    for (int j = 0; j < kCount; j += Shared::kUnit) {
      typename Shared::Unit unit{};
#pragma unroll
      for (int u = 0; u < Shared::kUnit; ++u) unit.at[u] = sums[j + u];
      const uint32_t place = kAccess == Access::kInterleaved
                                 ? Shared::place((threadIdx.x - lane_) * kCount + owned(j))
                                 : Shared::place(threadIdx.x * kCount) + j;
      write(row + place, unit);
    }
  }

  const Call& call_;
  const Strip& strip_;
  Elements elements_;
  uint32_t lane_;
  Shared& shared_;
  int32_t from_[kLoadsPerRow];
  /// Between them, the lanes touch the whole row.
  int32_t prefetched_;
  /// The next input row, the first output row that is open, and the end of the strip's inputs.
  int next_;
  int open_;
  int last_;
  /// Output row y is at y % kBand.
  Sum sums_[kBand][kCount] = {};
};

/// The lanes of a strip take the tile's outputs in turn, each for all rows of the batch.
template <class Elements, class Shared>
__device__ __forceinline__ void filter_columns(const Call& call, const Strip& strip,
                                               const Tile& tile, uint32_t lane, Bounds batch,
                                               const Shared& shared) {
  using Sum = typename Elements::Sum;
  constexpr int kUnit = Shared::kUnit;
  const Geometry& g = call.geometry;
  const Elements elements(call.tensors);
  const uint32_t channels = call.strips.channels.value();
  const uint32_t count = (tile.outputs.end - tile.outputs.begin) * channels;
  const uint32_t strip_start = (threadIdx.x - lane) * Shared::kCount;
  for (uint32_t element = lane * kUnit; element < count;
       element += call.strips.lanes.value() * kUnit) {
    const auto [within_tile, within_channels] = call.strips.channels.divide(element);
    const int column = tile.outputs.begin + within_tile;
    const int channel = tile.first_channel + within_channels;
    if (channel >= g.channels) continue;
    const TapRow taps = tap_row(call, g.columns, column);
    const Sum* weight = &table_at<Sum>(call, g.columns.weights, taps.first_weight);
    Sum sums[Shared::kRows][kUnit] = {};
    uint32_t input = strip_start + (taps.start - tile.inputs.begin) * channels + within_channels;
#pragma unroll 2
    for (int k = 0; k < taps.count; ++k, input += channels, weight += g.columns.pitch) {
      const Sum value = __ldg(weight);
#pragma unroll
      for (int i = 0; i < Shared::kRows; ++i) {
        add_weighted(g.columns, sums[i], value,
                     read<typename Shared::Unit>(&shared.rows[i][Shared::place(input)]).at);
      }
    }
    std::byte* to = strip.to + batch.begin * g.rows.out_stride +
                    int32_t(column * g.columns.out_stride + channel * g.channel_out_stride);
#pragma unroll
    for (int i = 0; i < Shared::kRows; ++i, to += g.rows.out_stride) {
      if (batch.begin + i >= batch.end) break;
      if constexpr (kUnit == 1) {
        elements.store(to, sums[i][0]);
      } else {
        write(to, narrow_all<typename Elements::Stored>(sums[i]));
      }
    }
  }
}

/// A block takes one tile of a few strips, with `lanes` threads for each strip. They alternate
/// between finishing a batch of rows and filtering its columns.
template <class Elements, int kBand, Access kAccess>
__global__ void __launch_bounds__(
    kBlockThreads, resident_blocks(kBand, elements_per_thread(Elements::kFormat, kBand, false),
                                   kAccess == Access::kInterleaved))
    contract(const __grid_constant__ Call call) {
  using Shared = Batch<Elements, kBand, kAccess>;
  __shared__ Shared shared;
  const auto [strip_group, tile_number] = call.tiles.per_row.divide(blockIdx.x);
  const auto [strip_in_block, lane] = call.strips.lanes.divide(threadIdx.x);
  const uint32_t number = strip_group * call.tiles.strips_per_block + strip_in_block;
  const bool has_strip = strip_in_block < call.tiles.strips_per_block && number < call.strips.count;
  const Strip strip = find_strip(call, has_strip ? number : 0);
  const Tile tile = find_tile(call, tile_number);

  RowSums<Elements, kBand, kAccess> rows(call, strip, tile, lane, shared);
  for (int done = 0; done < call.strips.rows; done += Shared::kRows) {
    const int first = strip.rows.begin + done;
    const Bounds batch{first, min(first + Shared::kRows, strip.rows.end)};
    const bool has_rows = has_strip && batch.begin < batch.end;
    if (done > 0) __syncthreads();
    if (has_rows) rows.finish(batch);
    __syncthreads();
    if (has_rows) filter_columns<Elements>(call, strip, tile, lane, batch, shared);
  }
}

template <class Elements, int kBand>
auto instance_for(Access access) {
  if constexpr (Elements::kFormat != Format::kMixed) {
    if (access == Access::kWide) return contract<Elements, kBand, Access::kWide>;
    if (access == Access::kPacked) return contract<Elements, kBand, Access::kPacked>;
  }
  return contract<Elements, kBand, Access::kInterleaved>;
}

}  // namespace

void launch_contract(const KernelPlan& plan, const Launch& launch, cudaStream_t stream) {
  const Strips& strips = launch.call.strips;
  const Tiles& tiles = launch.call.tiles;
  const unsigned blocks = ceil_div(strips.count, tiles.strips_per_block) * tiles.per_row.value();
  const unsigned threads = round_up(tiles.strips_per_block * strips.lanes.value(), 32);
  visit_instance(plan.format, plan.band, [&](auto elements, auto band) {
    using Elements = typename decltype(elements)::type;
    if constexpr (Elements::kFormat != Format::kFixedPoint) {
      instance_for<Elements, band()>(launch.access)<<<blocks, threads, 0, stream>>>(launch.call);
    }
  });
}

}  // namespace tenscale::detail::cuda
