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
  return {table_entry<Bounds>(call, call.tiles.inputs, column_tile),
          {first, min(first + call.tiles.columns, call.geometry.columns.out_size)},
          int(channel_tile * call.strips.channels.value())};
}

/// A thread's march down the input, with a few elements of each row. Every input row is read once
/// and added into the `kBand` output rows that are open. Finished rows go to shared memory.
template <class Elements, int kBand, Access kAccess>
class RowSums {
 public:
  using Sum = typename Elements::Sum;
  static constexpr int kCount = elements_per_thread(Elements::kFormat, kBand, false);

  __device__ RowSums(const Call& call, const Strip& strip, const Tile& tile, uint32_t lane)
      : call_(call), strip_(strip), elements_(call.tensors), lane_(lane) {
    const Geometry& g = call.geometry;
#pragma unroll
    for (int j = 0; j < kLoadsPerRow; ++j) {
      const auto [column, within] = call.strips.channels.divide(owned(j));
      const int channel = tile.first_channel + within;
      // A lane beyond the tile reads the start of the row, and no output uses its sums.
      const bool is_inside = tile.inputs.begin + column < tile.inputs.end && channel < g.channels;
      from_[j] = is_inside ? (tile.inputs.begin + column) * g.columns.in_stride +
                                 channel * g.channel_in_stride
                           : 0;
    }
    const Bounds reach = row_reach(call, strip.rows.begin);
    next_ = reach.begin;
    open_ = reach.begin < reach.end ? first_open(next_) : strip.rows.begin;
  }

  /// Finishes the output rows `batch`, and writes row `batch.begin + i` to row i of `shared`.
  __device__ __forceinline__ void finish(Bounds batch, Sum* shared) {
    const Geometry& g = call_.geometry;
    const int planes = strip_.depth.count;
    const int end = planes > 0 ? row_reach(call_, batch.end - 1).end : 0;
    // The loads run through the planes of one input row, then those of the next.
    Cursor adding{next_, 0};
    Sum row[kCount] = {};
    while (adding.row < end) {
      Loaded loaded[kRowsInFlight];
      Cursor loading = adding;
#pragma unroll
      for (Loaded& one : loaded) {
        if (loading.row < end) one = load(loading);
        loading.advance(planes);
      }
#pragma unroll
      for (const Loaded& one : loaded) {
        if (adding.row >= end) break;
        Sum values[kCount];
#pragma unroll
        for (int j = 0; j < kCount; ++j) values[j] = elements_.value(one.at[j]);
        add_weighted(row, tap_weight<Sum>(call_, g.depth, strip_.depth, adding.plane), values);
        if (adding.plane + 1 == planes) add_row(adding.row, row, batch, shared);
        adding.advance(planes);
      }
    }
    next_ = adding.row;
    close_until(batch.end, batch, shared);
  }

 private:
  static constexpr int kLoadsPerRow = kAccess == Access::kPacked ? 1 : kCount;
  static constexpr int kRowsInFlight = kLoadsPerRow > 4 ? 2 : 4;
  using Loaded = Vector<typename Elements::Raw, kCount>;

  struct Cursor {
    int row;
    int plane;

    __device__ void advance(int planes) {
      if (++plane == planes) *this = {row + 1, 0};
    }
  };

  __device__ uint32_t owned(int j) const { return owned_element<kAccess, kCount>(call_, lane_, j); }

  __device__ int first_open(int input) const {
    const Geometry& g = call_.geometry;
    return g.rows.is_identity ? input : table_entry<int32_t>(call_, g.band.first_open, input);
  }

  __device__ __forceinline__ Loaded load(Cursor at) const {
    const Geometry& g = call_.geometry;
    const std::byte* row = strip_.from + at.plane * g.depth.in_stride + at.row * g.rows.in_stride;
    if constexpr (kAccess == Access::kPacked) {
      return read<Loaded>(row + from_[0]);
    } else {
      Loaded loaded;
#pragma unroll
      for (int j = 0; j < kCount; ++j) loaded.at[j] = elements_.load(row + from_[j]);
      return loaded;
    }
  }

  /// Also zeroes `row` for the next one.
  __device__ __forceinline__ void add_row(int input, Sum (&row)[kCount], Bounds batch,
                                          Sum* shared) {
    const auto weights = band_weights<Sum, kBand>(call_, input);
    close_until(first_open(input), batch, shared);
#pragma unroll
    for (int k = 0; k < kBand; ++k) add_weighted(sums_[k], weights.at[k], row);
#pragma unroll
    for (Sum& value : row) value = 0;
  }

  __device__ __forceinline__ void close_until(int output, Bounds batch, Sum* shared) {
#pragma unroll 1
    for (; open_ < output; ++open_) {
      // Rows before the strip are open too, but belong to its neighbour.
      if (open_ >= batch.begin) {
        Sum* row = shared + (open_ - batch.begin) * call_.tiles.shared_pitch;
#pragma unroll
        for (int j = 0; j < kCount; ++j) {
          row[kAccess == Access::kPacked ? padded(owned(0)) + j : padded(owned(j))] = sums_[0][j];
        }
      }
      shift_up(sums_);
    }
  }

  const Call& call_;
  const Strip& strip_;
  Elements elements_;
  uint32_t lane_;
  int32_t from_[kLoadsPerRow];
  /// The next input row, and the output row that `sums_[0]` belongs to.
  int next_;
  int open_;
  Sum sums_[kBand][kCount] = {};
};

/// The lanes of a strip take the tile's output elements in turn, each for all rows of the batch.
template <class Elements, class Sum>
__device__ __forceinline__ void filter_columns(const Call& call, const Strip& strip,
                                               const Tile& tile, uint32_t lane, Bounds batch,
                                               const Sum* shared) {
  const Geometry& g = call.geometry;
  const Elements elements(call.tensors);
  const uint32_t channels = call.strips.channels.value();
  const uint32_t count = (tile.outputs.end - tile.outputs.begin) * channels;
  for (uint32_t element = lane; element < count; element += call.strips.lanes.value()) {
    const auto [within_tile, within_channels] = call.strips.channels.divide(element);
    const int column = tile.outputs.begin + within_tile;
    const int channel = tile.first_channel + within_channels;
    if (channel >= g.channels) continue;
    const TapRow taps = tap_row(call, g.columns, column);
    Sum sums[Tiles::kRows] = {};
    uint32_t input = (taps.start - tile.inputs.begin) * channels + within_channels;
#pragma unroll 4
    for (int k = 0; k < taps.count; ++k, input += channels) {
      Sum values[Tiles::kRows];
#pragma unroll
      for (int i = 0; i < Tiles::kRows; ++i) {
        values[i] = shared[i * call.tiles.shared_pitch + padded(input)];
      }
      add_weighted(sums, tap_weight<Sum>(call, g.columns, taps, k), values);
    }
    std::byte* to = strip.to + batch.begin * g.rows.out_stride +
                    int32_t(column * g.columns.out_stride + channel * g.channel_out_stride);
#pragma unroll
    for (int i = 0; i < Tiles::kRows; ++i, to += g.rows.out_stride) {
      if (batch.begin + i < batch.end) elements.store(to, sums[i]);
    }
  }
}

/// A block takes one tile of a few strips, with `lanes` threads for each strip. They alternate
/// between finishing a batch of rows and filtering its columns.
template <class Elements, int kBand, Access kAccess>
__global__ void __launch_bounds__(kBlockThreads) contract(const __grid_constant__ Call call) {
  using Sum = typename Elements::Sum;
  extern __shared__ double shared_memory[];
  const auto [strip_group, tile_number] = call.tiles.per_row.divide(blockIdx.x);
  const auto [strip_in_block, lane] = call.strips.lanes.divide(threadIdx.x);
  const uint32_t number = strip_group * call.tiles.strips_per_block + strip_in_block;
  const bool has_strip = strip_in_block < call.tiles.strips_per_block && number < call.strips.count;
  const Strip strip = find_strip(call, has_strip ? number : 0);
  const Tile tile = find_tile(call, tile_number);
  Sum* shared = reinterpret_cast<Sum*>(shared_memory) +
                strip_in_block * Tiles::kRows * call.tiles.shared_pitch;

  RowSums<Elements, kBand, kAccess> rows(call, strip, tile, lane);
  for (int done = 0; done < call.strips.rows; done += Tiles::kRows) {
    const int first = strip.rows.begin + done;
    const Bounds batch{first, min(first + Tiles::kRows, strip.rows.end)};
    const bool has_rows = has_strip && batch.begin < batch.end;
    if (done > 0) __syncthreads();
    if (has_rows) rows.finish(batch, shared);
    __syncthreads();
    if (has_rows) filter_columns<Elements>(call, strip, tile, lane, batch, shared);
  }
}

template <class Elements, int kBand>
auto instance_for(Access access) {
  if constexpr (Elements::kFormat != Format::kMixed) {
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
    const std::size_t shared_bytes =
        sizeof(typename Elements::Sum) * tiles.strips_per_block * Tiles::kRows * tiles.shared_pitch;
    const auto kernel = instance_for<Elements, band()>(launch.access);
    kernel<<<blocks, threads, shared_bytes, stream>>>(launch.call);
  });
}

}  // namespace tenscale::detail::cuda
