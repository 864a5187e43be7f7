// A fixed-point scheme on one tile of an image, with both passes on chip. Each pass transposes,
// which lets the second be the same code as the first.
#pragma once

#include "cuda/resize/kernels/byte_gather.cuh"

namespace tenscale::detail::cuda {

/// The part of the result that one block makes. Its rows and columns count in groups.
struct ByteTile {
  Bounds columns;
  Bounds rows;
  int first_channel;
  uint32_t slab;
};

__device__ __forceinline__ ByteTile find_byte_tile(const ByteCall& call, uint32_t number) {
  const auto [after_channels, channel_tile] = call.channel_tiles.divide(number);
  const auto [after_columns, column_tile] = call.column_tiles.divide(after_channels);
  const auto [slab, row_tile] = call.row_tiles.divide(after_columns);
  const auto part = [](int index, int length, const ByteAxis& axis) {
    return Bounds{index * length, min((index + 1) * length, axis.groups)};
  };
  return {part(column_tile, call.column_groups, call.columns),
          part(row_tile, call.row_groups, call.rows),
          int(channel_tile * call.tile_channels.value()), slab};
}

/// One dimension of a tile of results, with its strides in shared and in global memory.
struct ResultDim {
  int size;
  int from_stride;
  int64_t to_stride;
};

/// Threads spread over the channels and the closer axis, in the order of memory, and walk along the
/// other axis.
__device__ __forceinline__ void store_results(const std::byte* from, std::byte* to,
                                              ResultDim channels, ResultDim columns,
                                              ResultDim rows) {
  const bool walks_rows = llabs(columns.to_stride) <= llabs(rows.to_stride);
  const ResultDim across = walks_rows ? columns : rows;
  const ResultDim along = walks_rows ? rows : columns;
  const bool channels_first = llabs(channels.to_stride) < llabs(across.to_stride);
  const int spread = across.size * channels.size;
  const int walkers = max(kBlockThreads / spread, 1);
  for (int item = threadIdx.x; item < spread * walkers; item += kBlockThreads) {
    const int first = item / spread;
    const int fast_size = channels_first ? channels.size : across.size;
    const int slow = item % spread / fast_size;
    const int fast = item % spread % fast_size;
    const int channel = channels_first ? fast : slow;
    const int place = channels_first ? slow : fast;
    const std::byte* byte = from + channel * channels.from_stride + place * across.from_stride +
                            first * along.from_stride;
    std::byte* address =
        to + channel * channels.to_stride + place * across.to_stride + first * along.to_stride;
#pragma unroll 4
    for (int i = first; i < along.size; i += walkers) {
      write(address, read<uint8_t>(byte));
      byte += walkers * along.from_stride;
      address += walkers * along.to_stride;
    }
  }
}

/// The whole block calls this, with the addresses of the tile's slab.
__device__ __forceinline__ void resize_byte_tile(const ByteCall& call, const ByteTile& tile,
                                                 const std::byte* from, std::byte* to) {
  __shared__ __align__(16) std::byte between[ByteCall::kSharedBytes];
  std::byte* const staged = between + call.between_bytes;
  const std::byte* tables = call.tensors.tables;
  const Bounds across = inputs_of_groups(tables, call.columns, tile.columns);
  const Bounds down = inputs_of_groups(tables, call.rows, tile.rows);
  const int channels = call.tile_channels.value();
  const int channels_left = call.channels - tile.first_channel;
  // Between the passes, line `channel * width + column` runs down the rows.
  const int width = (tile.columns.end - tile.columns.begin) * call.columns.group_outputs;

  from += tile.first_channel * call.channel_in_stride;
  for (int first_row = down.begin; first_row < down.end; first_row += call.batch_rows) {
    const int row_count = min(call.batch_rows, down.end - first_row);
    const ByteLines lines{staged, call.in_pitch, channels, (row_count + 7) / 8, across.begin};
    ByteGather{call, from + first_row * call.rows.in_stride, row_count, channels_left, lines}.run(
        (across.end - across.begin + 3) / 4);
    __syncthreads();
    filter_lines(tables, call.columns, tile.columns, lines,
                 ByteResults{between + (first_row - down.begin), call.between_pitch,
                             width * call.between_pitch});
    __syncthreads();
  }
  filter_lines(tables, call.rows, tile.rows,
               ByteLines{between, call.between_pitch, 1, (width * channels + 7) / 8, down.begin},
               ByteResults{staged, call.result_pitch, 0});
  __syncthreads();

  const auto dim_of = [&](const ByteAxis& axis, Bounds groups, int from_stride) {
    const int first = groups.begin * axis.group_outputs;
    to += first * axis.out_stride;
    return ResultDim{min(groups.end * axis.group_outputs, axis.out_size) - first, from_stride,
                     axis.out_stride};
  };
  const ResultDim columns = dim_of(call.columns, tile.columns, 1);
  const ResultDim rows = dim_of(call.rows, tile.rows, call.result_pitch);
  store_results(staged, to + tile.first_channel * call.channel_out_stride,
                {min(channels, channels_left), width, call.channel_out_stride}, columns, rows);
}

}  // namespace tenscale::detail::cuda
