// The fixed-point schemes with many taps: one tile of an image, with both passes on chip.
//
// "Columns" are the axis of the first pass and "rows" that of the second. Shared memory holds
// lines of bytes that run along the axis to be filtered, so one instruction weights several taps.
// The first pass writes its results transposed, which lets the second be the same code.
#pragma once

#include "cuda/kernels/strip.cuh"

namespace tenscale::detail::cuda {

__device__ __forceinline__ Bounds words_of(const Call& call, const Axis& axis,
                                           const ByteAxis& tables, int output) {
  return axis.is_identity ? Bounds{output / 4, output / 4 + 1}
                          : table_at<Bounds>(call, tables.words, output);
}

/// As WordWeights.
__device__ __forceinline__ int4 identity_weights(int output) {
  const int one = 1 << (16 * (output % 2));
  return output % 4 < 2 ? int4{one, 0, 0, 0} : int4{0, one, 0, 0};
}

/// Signed weights times unsigned bytes, for which there are no intrinsics.
__device__ __forceinline__ void add_word(int4 weights, uint32_t bytes, bool has_high, int& low,
                                         int& high) {
  asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(low) : "r"(weights.x), "r"(bytes));
  asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(low) : "r"(weights.y), "r"(bytes));
  if (has_high) asm("dp4a.s32.u32 %0, %1, %2, %0;" : "+r"(high) : "r"(weights.z), "r"(bytes));
}

/// Lines of bytes in shared memory.
struct SharedLines {
  uint32_t* words;
  int pitch;
  int count;
  /// The number in the whole axis of each line's first word.
  int first_word;
};

/// Calls `emit(output, line, byte)`. A thread takes one output of four lines, which share weights.
/// Neighbouring threads take neighbouring lines, or with `outputs_first` neighbouring outputs.
template <bool kHasHigh, class Emit>
__device__ __forceinline__ void filter_lines_as(const Call& call, const Axis& axis,
                                                const ByteAxis& tables, const SharedLines& lines,
                                                Bounds outputs, bool outputs_first, Emit emit) {
  constexpr int kLines = 4;
  const int groups = (lines.count + kLines - 1) / kLines;
  const int output_count = outputs.end - outputs.begin;
  const int fast_count = outputs_first ? output_count : groups;
  const float inverse = 1.0F / fast_count;
  for (int item = threadIdx.x; item < groups * output_count; item += kBlockThreads) {
    const int slow = static_cast<int>((item + 0.5F) * inverse);
    const int fast = item - slow * fast_count;
    const int output = outputs.begin + (outputs_first ? fast : slow);
    const int group = outputs_first ? slow : fast;
    const Bounds words = words_of(call, axis, tables, output);
    const uint32_t* from[kLines];
#pragma unroll
    for (int i = 0; i < kLines; ++i) {
      from[i] = lines.words + min(group + i * groups, lines.count - 1) * lines.pitch +
                (words.begin - lines.first_word);
    }
    int low[kLines] = {};
    int high[kLines] = {};
    const auto add = [&](int4 weights, int word) {
#pragma unroll
      for (int i = 0; i < kLines; ++i) add_word(weights, from[i][word], kHasHigh, low[i], high[i]);
    };
    if (axis.is_identity) {
      add(identity_weights(output), 0);
    } else {
      const auto* weights = reinterpret_cast<const int4*>(call.tensors.tables + tables.weights) +
                            int64_t{output} * tables.most_words;
#pragma unroll 2
      for (int word = 0; word < words.end - words.begin; ++word) add(__ldg(weights + word), word);
    }
#pragma unroll
    for (int i = 0; i < kLines; ++i) {
      const int line = group + i * groups;
      if (line < lines.count) emit(output, line, axis.fixed_point.finish(low[i] + (high[i] << 16)));
    }
  }
}

template <class... Rest>
__device__ __forceinline__ void filter_lines(const Call& call, const Axis& axis,
                                             const ByteAxis& tables, Rest... rest) {
  tables.has_high_weights ? filter_lines_as<true>(call, axis, tables, rest...)
                          : filter_lines_as<false>(call, axis, tables, rest...);
}

/// Gathers `count` words, each of four inputs `stride` apart. The usual strides are compiled in.
template <int kStride>
__device__ __forceinline__ void gather_words(const std::byte* from, int64_t stride,
                                             int64_t from_step, uint32_t* to, int to_step,
                                             int count) {
  const auto input = [&](int k) -> uint32_t {
    return __ldg(reinterpret_cast<const uint8_t*>(from) + k * (kStride > 0 ? kStride : stride));
  };
#pragma unroll 4
  for (int i = 0; i < count; ++i, from += from_step, to += to_step) {
    *to = __byte_perm(__byte_perm(input(0), input(1), 0x40), __byte_perm(input(2), input(3), 0x40),
                      0x5410);
  }
}

/// The part of the result that one block makes.
struct ByteTile {
  Bounds columns;
  Bounds rows;
  int first_channel;
  int64_t slab;
};

/// Fills `lines` with the tile's channels of some rows, the first of which starts at `from`.
/// Threads spread along whichever axis is closer in memory, and each walks along the other.
__device__ __forceinline__ void stage_lines(const Call& call, const ByteTile& tile,
                                            const std::byte* from, int row_count, int word_count,
                                            const SharedLines& lines) {
  const Geometry& g = call.geometry;
  const Divisor& channels = call.bytes.tile_channels;
  const int64_t stride = g.columns.in_stride;
  const int inputs = min(4 * word_count, call.bytes.columns.in_size - 4 * lines.first_word);
  const int whole_words = inputs / 4;
  const auto address = [&](int row, int word, int channel) {
    return from + row * g.rows.in_stride + 4 * int64_t{lines.first_word + word} * stride +
           min(tile.first_channel + channel, g.channels - 1) * g.channel_in_stride;
  };

  const bool spreads_words = llabs(stride) < llabs(g.rows.in_stride);
  const int spread = (spreads_words ? whole_words : row_count) * channels.value();
  const int walkers = max(kBlockThreads / max(spread, 1), 1);
  const int64_t from_step = walkers * (spreads_words ? g.rows.in_stride : 4 * stride);
  const int to_step = walkers * (spreads_words ? channels.value() * lines.pitch : 1);
  for (int item = threadIdx.x; item < spread * walkers; item += kBlockThreads) {
    const int walker = item / spread;
    const auto [place, channel] = channels.divide(item - walker * spread);
    const int row = spreads_words ? walker : place;
    const int word = spreads_words ? place : walker;
    const int count = ((spreads_words ? row_count : whole_words) - walker + walkers - 1) / walkers;
    uint32_t* to = lines.words + (row * channels.value() + channel) * lines.pitch + word;
    const std::byte* first = address(row, word, channel);
    if (stride == 3) {
      gather_words<3>(first, stride, from_step, to, to_step, count);
    } else {
      gather_words<0>(first, stride, from_step, to, to_step, count);
    }
  }
  // The end of the axis may cut the last word short. Its missing bytes have zero weights.
  for (int line = threadIdx.x; line < lines.count && inputs % 4 != 0; line += kBlockThreads) {
    const auto [row, channel] = channels.divide(line);
    uint32_t word = 0;
    for (int k = 0; k < inputs % 4; ++k)
      word |= read<uint8_t>(address(row, whole_words, channel) + k * stride) << 8 * k;
    lines.words[line * lines.pitch + whole_words] = word;
  }
}

__device__ __forceinline__ ByteTile find_byte_tile(const Call& call, uint32_t number) {
  const ByteTiles& tiles = call.bytes;
  const auto [after_channels, channel_tile] = tiles.channel_tiles.divide(number);
  const auto [after_columns, column_tile] = tiles.column_tiles.divide(after_channels);
  const auto [slab, row_tile] = tiles.row_tiles.divide(after_columns);
  const auto part = [](int index, int length, const Axis& axis) {
    return Bounds{index * length, min((index + 1) * length, axis.out_size)};
  };
  return {part(column_tile, tiles.tile_columns, call.geometry.columns),
          part(row_tile, tiles.tile_rows, call.geometry.rows),
          int(channel_tile * tiles.tile_channels.value()), call.strips.first_slab + slab};
}

/// The whole block calls this. `store(address, channel, byte)` writes one result.
template <class Store>
__device__ __forceinline__ void resize_byte_tile(const Call& call, uint32_t number, Store store) {
  __shared__ uint32_t shared[ByteTiles::kSharedBytes / 4];
  const Geometry& g = call.geometry;
  const ByteTiles& tiles = call.bytes;
  const ByteTile tile = find_byte_tile(call, number);
  const int channels = tiles.tile_channels.value();
  const auto words_read = [&](const Axis& axis, const ByteAxis& tables, Bounds outputs) {
    return Bounds{words_of(call, axis, tables, outputs.begin).begin,
                  words_of(call, axis, tables, outputs.end - 1).end};
  };
  const Bounds across = words_read(g.columns, tiles.columns, tile.columns);
  const Bounds down = words_read(g.rows, tiles.rows, tile.rows);
  const SharedLines between{shared, tiles.between_pitch,
                            (tile.columns.end - tile.columns.begin) * channels, down.begin};

  const int end_row = min(4 * down.end, tiles.rows.in_size);
  for (int first_row = 4 * down.begin; first_row < end_row; first_row += tiles.batch_rows) {
    const int row_count = min(tiles.batch_rows, end_row - first_row);
    const SharedLines staged{shared + tiles.tile_columns * channels * tiles.between_pitch,
                             tiles.in_pitch, row_count * channels, across.begin};
    stage_lines(call, tile,
                call.tensors.from + g.slab_in.offset(tile.slab) + first_row * g.rows.in_stride,
                row_count, across.end - across.begin, staged);
    __syncthreads();
    auto* bytes = reinterpret_cast<uint8_t*>(shared) + (first_row - 4 * down.begin);
    filter_lines(
        call, g.columns, tiles.columns, staged, tile.columns, false,
        [&](int column, int line, int value) {
          const auto [row, channel] = tiles.tile_channels.divide(line);
          bytes[((column - tile.columns.begin) * channels + channel) * 4 * between.pitch + row] =
              value;
        });
    __syncthreads();
  }

  std::byte* to = call.tensors.to + g.slab_out.offset(tile.slab);
  const bool rows_are_close =
      !g.rows.is_identity && llabs(g.rows.out_stride) < llabs(g.columns.out_stride);
  filter_lines(call, g.rows, tiles.rows, between, tile.rows, rows_are_close,
               [&](int row, int line, int value) {
                 const auto [column, within] = tiles.tile_channels.divide(line);
                 const int channel = tile.first_channel + within;
                 if (channel >= g.channels) return;
                 store(to + row * g.rows.out_stride +
                           (tile.columns.begin + column) * g.columns.out_stride +
                           channel * g.channel_out_stride,
                       channel, value);
               });
}

}  // namespace tenscale::detail::cuda
