// Brings rows of an image into shared memory, with one line for each channel of each row.
#pragma once

#include "cuda/resize/kernels/byte_filter.cuh"

namespace tenscale::detail::cuda {

/// Fills `lines` with `row_count` rows that start at `from`, a plane for each channel. A thread
/// makes the same word of 8 rows; past the end of the image it repeats the last input, which has no
/// weight there.
struct ByteGather {
  const ByteCall& call;
  const std::byte* from;
  int row_count;
  /// Of the image, from the tile's first on.
  int channels_left;
  ByteLines lines;

  __device__ __forceinline__ void run(int words) const {
    const int channels = call.tile_channels.value();
    const bool is_packed = channels == call.channels && call.columns.in_stride == channels &&
                           (channels == 1 || call.channel_in_stride == 1) &&
                           (channels == 1 || channels == 3 || channels == 4);
    // Moving whole words reads up to 4 bytes more, which the end of a row may not have.
    const int inputs_left = call.columns.in_size - lines.first_input;
    const int packed = is_packed ? min(words, (inputs_left - (channels == 1 ? 4 : 2)) / 4) : 0;
    if (packed > 0 && channels == 1) by_words<1>(packed);
    if (packed > 0 && channels == 3) by_words<3>(packed);
    if (packed > 0 && channels == 4) by_words<4>(packed);
    if (packed < words) by_bytes({max(packed, 0), words});
  }

 private:
  __device__ const std::byte* row(int octet, int i) const {
    return from + min(8 * octet + i, row_count - 1) * call.rows.in_stride;
  }

  __device__ void put(int channel, int octet, int i, int word, uint32_t bytes) const {
    write(lines.data + (8 * (channel * lines.octets + octet) + i) * lines.pitch + 4 * word, bytes);
  }

  /// Takes 4 pixels from the aligned words around them.
  template <int kChannels>
  __device__ __forceinline__ void by_words(int words) const {
    const float inverse = __fdividef(1, words);
    for (int item = threadIdx.x; item < words * lines.octets; item += kBlockThreads) {
      const int octet = static_cast<int>((item + 0.5F) * inverse);
      const int word = item - octet * words;
      uint32_t loaded[8][kChannels + 1];
      uint32_t shifts[8];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const auto address = reinterpret_cast<uintptr_t>(row(octet, i)) +
                             int64_t{lines.first_input + 4 * word} * kChannels;
        const auto* aligned = reinterpret_cast<const uint32_t*>(address / 4 * 4);
        shifts[i] = address * 8;
#pragma unroll
        for (int k = 0; k <= kChannels; ++k) loaded[i][k] = __ldg(aligned + k);
      }
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const auto pair = [&](int a, int b) {
          return __byte_perm(__funnelshift_r(loaded[i][a / 4], loaded[i][a / 4 + 1], shifts[i]),
                             __funnelshift_r(loaded[i][b / 4], loaded[i][b / 4 + 1], shifts[i]),
                             a % 4 + (a / 4 == b / 4 ? b % 4 : 4 + b % 4) * 16);
        };
#pragma unroll
        for (int c = 0; c < kChannels; ++c) {
          put(c, octet, i, word,
              __byte_perm(pair(c, c + kChannels), pair(c + 2 * kChannels, c + 3 * kChannels),
                          0x5410));
        }
      }
    }
  }

  /// For any strides. Threads spread over the channels, and then along the closer axis.
  __device__ __forceinline__ void by_bytes(Bounds words) const {
    const int word_count = words.end - words.begin;
    const int octets = lines.octets;
    const bool spreads_words = llabs(call.columns.in_stride) < llabs(call.rows.in_stride);
    const int channels = call.tile_channels.value();
    for (int item = threadIdx.x; item < word_count * octets * channels; item += kBlockThreads) {
      const auto [place, channel] = call.tile_channels.divide(item);
      const int word = words.begin + (spreads_words ? place % word_count : place / octets);
      const int octet = spreads_words ? place / word_count : place % octets;
      int64_t offsets[4];
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        offsets[k] = min(lines.first_input + 4 * word + k, call.columns.in_size - 1) *
                         call.columns.in_stride +
                     min(int(channel), channels_left - 1) * call.channel_in_stride;
      }
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const auto input = [&](int k) -> uint32_t {
          return __ldg(reinterpret_cast<const uint8_t*>(row(octet, i) + offsets[k]));
        };
        put(channel, octet, i, word,
            __byte_perm(__byte_perm(input(0), input(1), 0x40),
                        __byte_perm(input(2), input(3), 0x40), 0x5410));
      }
    }
  }
};

}  // namespace tenscale::detail::cuda
