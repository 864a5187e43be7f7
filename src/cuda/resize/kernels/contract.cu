// Resizes columns last, for rows that shrink.
#include "cuda/resize/kernels/launch.h"
#include "cuda/resize/kernels/strip.cuh"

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

/// A batch of finished rows in shared memory. Each holds the elements of all threads of the block,
/// and they take turns every 32 elements, so that their distance is the same for any block.
template <class Elements, int kBand, Access kAccess>
struct Batch {
  using Sum = typename Elements::Sum;
  static constexpr int kCount = elements_per_thread(Elements::kFormat, kBand, false);
  static constexpr int kRows = batch_rows(Elements::kFormat, kBand);
  static constexpr int kRowBytes = 32 * sizeof(Sum);
  /// The elements that the column pass takes at once.
  static constexpr int kUnit = kAccess == Access::kWide ? 16 / sizeof(Sum) : 1;
  using Unit = Vector<Sum, kUnit>;

  /// In the first row. One spare unit in each turn spreads strided accesses over the banks.
  TENSCALE_HOST_DEVICE static constexpr uint32_t offset(uint32_t element) {
    return element * sizeof(Sum) + element / 32 * ((kRows - 1) * kRowBytes + sizeof(Unit));
  }

  __device__ static uint32_t address(uint32_t element) {
    extern __shared__ __align__(kChunkBytes) std::byte shared[];
    return address_of(shared) + offset(element);
  }
};

/// A thread's march down the input, with a few elements of each row. Every input row is read once
/// and added into the `kBand` output rows that are open.
template <class Elements, int kBand, Access kAccess>
class RowSums {
 public:
  using Sum = typename Elements::Sum;
  using Shared = Batch<Elements, kBand, kAccess>;
  static constexpr int kCount = Shared::kCount;

  __device__ RowSums(const Call& call, const Strip& strip, const Tile& tile, uint32_t lane)
      : call_(call), strip_(strip), elements_(call.tensors) {
    const Geometry& g = call.geometry;
    const RowStrides& strides = call.strips.in;
    const auto offset_of = [&](uint32_t element) -> int32_t {
      const auto [column, within] = call.strips.channels.divide(element);
      const int channel = tile.first_channel + within;
      // A lane beyond the tile reads the start of the row, and no output uses its sums.
      const bool is_inside = tile.inputs.begin + column < tile.inputs.end && channel < g.channels;
      return is_inside ? (tile.inputs.begin + column) * strides.column + channel * strides.channel
                       : 0;
    };
#pragma unroll
    for (int j = 0; j < kLoadsPerRow; ++j) {
      const uint32_t element = owned_element<kAccess, kCount>(call, lane, j);
      from_[j] = j == 0 ? offset_of(element) : opaque(offset_of(element) - from_[0]);
      kept_at_[j] = opaque(Shared::address((threadIdx.x - lane) * kCount + element));
    }
    prefetched_ = opaque(offset_of(lane * kCount) - from_[0]);
    const Bounds reach = row_reach(call, strip.rows.begin);
    next_ = reach.begin;
    last_ = row_reach(call, strip.rows.end - 1).end;
    row_ = stepped(stepped(strip.from, from_[0], strides.element_bytes), next_, g.rows.in_stride);
    steps_ = stepped(call.tensors.tables + g.band.steps, next_, g.band.step_pitch);
    open_ = reach.begin < reach.end ? next_ + read_only<Step>(steps_).first_open : strip.rows.begin;
  }

  /// Finishes the output rows `batch`, which go to shared memory.
  __device__ __forceinline__ void finish(Bounds batch) {
    const Geometry& g = call_.geometry;
    const int end = row_reach(call_, batch.end - 1).end;
    if (g.depth.is_identity) {
#pragma unroll 1
      while (next_ < end) {
        read_rows(row_, g.rows.in_stride, end - next_,
                  [&](int /*i*/, const auto& row) { add_row(row, batch); });
      }
    } else {
#pragma unroll 1
      while (next_ < end) add_row_of_planes(batch);
    }
    close_until(batch.end, batch);
  }

 private:
  static constexpr int kLoadsPerRow = kAccess == Access::kInterleaved ? kCount : 1;
  static constexpr int kInFlight = kLoadsPerRow > 4 ? 2 : 4;
  using Row = Loaded<Elements, kCount, kAccess != Access::kInterleaved>;
  using Step = ContractStep<Sum, kBand>;

  __device__ const std::byte* input(const std::byte* row, int j) const {
    return j == 0 ? row : stepped(row, from_[j], call_.strips.in.element_bytes);
  }

  /// Starts the loads of up to kInFlight rows, and then hands the values of each to `use`.
  template <class Use>
  __device__ __forceinline__ void read_rows(const std::byte* first, int32_t stride, int count,
                                            Use use) const {
    const Geometry& g = call_.geometry;
    const int ahead = call_.strips.prefetched_rows;
    const bool asks = next_ + ahead + (g.depth.is_identity ? kInFlight : 1) <= last_;
    Row loaded[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      // Loading the last row again costs less than a branch between the loads.
      const std::byte* row = i == 0 ? first : stepped(first, min(i, count - 1), stride);
      if constexpr (kAccess == Access::kInterleaved) {
#pragma unroll
        for (int j = 0; j < kCount; ++j) loaded[i].registers.at[j] = elements_.load(input(row, j));
      } else {
        loaded[i] = Row(elements_, row);
      }
      if (kAccess == Access::kInterleaved) {
        row = stepped(row, prefetched_, call_.strips.in.element_bytes);
      }
      if (asks) prefetch(stepped(row, ahead, g.rows.in_stride));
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

  __device__ __forceinline__ void add_row_of_planes(Bounds batch) {
    const Axis& depth = call_.geometry.depth;
    const Sum* weights = &table_at<Sum>(call_, depth.weights, strip_.depth.first_weight);
    Sum row[kCount] = {};
#pragma unroll 1
    for (int d = 0; d < strip_.depth.count; d += kInFlight) {
      read_rows(
          stepped(row_, d, depth.in_stride), depth.in_stride, strip_.depth.count - d,
          [&](int i, const auto& values) { add_weighted(depth, row, weights[d + i], values); });
    }
    add_row(row, batch);
  }

  __device__ __forceinline__ void add_row(const Sum (&row)[kCount], Bounds batch) {
    const Geometry& g = call_.geometry;
    const auto step = read_only<Step>(steps_);
    close_until(next_ + step.first_open, batch);
#pragma unroll
    for (int k = 0; k < kBand; ++k) add_weighted(g.rows, sums_[k], step.weights[k], row);
    ++next_;
    row_ += g.rows.in_stride;
    steps_ += g.band.step_pitch;
  }

  __device__ __forceinline__ void close_until(int output, Bounds batch) {
#pragma unroll 1
    for (; open_ < output; ++open_) {
      // Rows before the strip are open too, but belong to its neighbour.
      if (open_ >= batch.begin) keep((open_ - batch.begin) * Shared::kRowBytes);
      shift_up(sums_);
    }
  }

  __device__ __forceinline__ void keep(uint32_t row_offset) const {
#pragma unroll
    for (int j = 0; j < kCount; j += Shared::kUnit) {
      typename Shared::Unit unit{};
#pragma unroll
      for (int u = 0; u < Shared::kUnit; ++u) unit.at[u] = sums_[0][j + u];
      const uint32_t at =
          kAccess == Access::kInterleaved ? kept_at_[j] : kept_at_[0] + j * sizeof(Sum);
      write(at_address(at + row_offset), unit);
    }
  }

  const Call& call_;
  const Strip& strip_;
  Elements elements_;
  /// In elements: the first from the start of the row, and the others from the first.
  int32_t from_[kLoadsPerRow];
  /// Where they go in the first row of the batch.
  uint32_t kept_at_[kLoadsPerRow];
  /// Between them, the lanes touch the whole row.
  int32_t prefetched_;
  /// The next input row: its number, this thread's first element of it, and its step.
  int next_;
  const std::byte* row_;
  const std::byte* steps_;
  /// The end of the strip's inputs.
  int last_;
  /// The output rows from `open_` on.
  int open_;
  Sum sums_[kBand][kCount] = {};
};

/// The lanes of a strip take the tile's outputs in turn, each for all rows of the batch.
template <class Elements, class Shared>
__device__ __forceinline__ void filter_columns(const Call& call, const Strip& strip,
                                               const Tile& tile, uint32_t lane, Bounds batch) {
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
    const auto taps = table_at<TapRow>(call, g.columns.rows, column);
    const auto* weights = &table_at<Sum>(call, g.columns.weights, taps.first_weight);
    const uint32_t first =
        strip_start + (taps.start - tile.inputs.begin) * channels + within_channels;
    Sum sums[Shared::kRows][kUnit] = {};
#pragma unroll 1
    for (int done = 0; done < taps.count;
         done += kTapsAtOnce, weights += kTapsAtOnce * g.columns.pitch) {
      const auto some = read_only<Vector<Sum, kTapsAtOnce>>(weights);
#pragma unroll
      for (int k = 0; k < kTapsAtOnce; ++k) {
        const uint32_t from = Shared::address(first + min(done + k, taps.count - 1) * channels);
#pragma unroll
        for (int i = 0; i < Shared::kRows; ++i) {
          add_weighted(g.columns, sums[i], some.at[k],
                       read_shared<typename Shared::Unit>(from + i * Shared::kRowBytes).at);
        }
      }
    }
    const RowStrides& strides = call.strips.out;
    std::byte* to =
        stepped(stepped(strip.to, batch.begin - strip.rows.begin, g.rows.out_stride),
                column * strides.column + channel * strides.channel, strides.element_bytes);
    const auto store_rows = [&](auto store) {
#pragma unroll
      for (int i = 0; i < Shared::kRows; ++i, to += g.rows.out_stride) {
        if (batch.begin + i >= batch.end) break;
        store(sums[i]);
      }
    };
    if constexpr (kUnit > 1) {
      store_rows([&](const auto& unit) { write(to, narrow_all<typename Elements::Stored>(unit)); });
    } else if (Elements::kFormat == Format::kMixed ||
               call.tensors.to_type == call.tensors.from_type) {
      store_rows([&](const auto& unit) { elements.store(to, unit[0]); });
    } else if constexpr (std::is_same_v<Sum, float>) {
      // Results are few, so choosing their type here costs little. It gains a third on the
      // gradients of autocast, over the instance for mixed types.
      visit_float_type(call.tensors.to_type, [&]<class T>(T /*element*/) {
        store_rows([&](const auto& unit) { write(to, narrow<T>(unit[0])); });
      });
    }
  }
}

/// Limits the registers to what the open rows, the loads and the column pass's sums need.
template <class Elements, int kBand, Access kAccess>
constexpr int contract_blocks() {
  constexpr int kCount = elements_per_thread(Elements::kFormat, kBand, false);
  const int blocks = resident_blocks<typename Elements::Sum>(kBand, kCount);
  const bool needs_more = kCount > 4 ? kBand > 2 : kAccess == Access::kWide;
  return needs_more && blocks > 2 ? blocks - 1 : blocks;
}

/// A block takes one tile of a few strips, with `lanes` threads for each strip. They alternate
/// between finishing a batch of rows and filtering its columns.
template <class Elements, int kBand, Access kAccess>
__global__ void __launch_bounds__(kBlockThreads, contract_blocks<Elements, kBand, kAccess>())
    contract(const __grid_constant__ Call call) {
  using Shared = Batch<Elements, kBand, kAccess>;
  const auto [strip_group, tile_number] = call.tiles.per_row.divide(blockIdx.x);
  const auto [strip_in_block, lane] = call.strips.lanes.divide(threadIdx.x);
  const uint32_t number = strip_group * call.tiles.strips_per_block + strip_in_block;
  const bool has_strip = strip_in_block < call.tiles.strips_per_block && number < call.strips.count;
  const Strip strip = find_strip<true>(call, has_strip ? number : 0);
  const Tile tile = find_tile(call, tile_number);

  RowSums<Elements, kBand, kAccess> rows(call, strip, tile, lane);
  for (int done = 0; done < call.strips.rows; done += Shared::kRows) {
    const int first = strip.rows.begin + done;
    const Bounds batch{first, min(first + Shared::kRows, strip.rows.end)};
    const bool has_rows = has_strip && batch.begin < batch.end;
    if (done > 0) __syncthreads();
    if (has_rows) rows.finish(batch);
    __syncthreads();
    if (has_rows) filter_columns<Elements, Shared>(call, strip, tile, lane, batch);
  }
}

template <class Elements, int kBand, Access kAccess>
void launch_as(const Call& call, cudaStream_t stream) {
  using Shared = Batch<Elements, kBand, kAccess>;
  const Tiles& tiles = call.tiles;
  const unsigned blocks =
      ceil_div(call.strips.count, tiles.strips_per_block) * tiles.per_row.value();
  const unsigned threads = round_up(tiles.strips_per_block * call.strips.lanes.value(), kWarp);
  contract<Elements, kBand, kAccess>
      <<<blocks, threads, Shared::offset(threads * Shared::kCount), stream>>>(call);
}

}  // namespace

void launch_contract(const KernelPlan& plan, const Launch& launch, cudaStream_t stream) {
  visit_instance(plan.format(), plan.band, [&](auto elements, auto band) {
    using Elements = typename decltype(elements)::type;
    if constexpr (Elements::kFormat != Format::kFixedPoint) {
      visit_access<Elements>(launch.access, [&](auto access) {
        launch_as<Elements, decltype(band)::value, access()>(launch.call, stream);
      });
    }
  });
}

}  // namespace tenscale::detail::cuda
