// One pass of a fixed-point scheme over lines of bytes in shared memory, on the tensor cores.
#pragma once

#include "cuda/kernels/elements.cuh"
#include "cuda/plan/byte_params.h"

namespace tenscale::detail::cuda {

/// Lines run along the axis to be filtered. Eight of them are an octet.
struct ByteLines {
  std::byte* data;
  int pitch;
  int octets;
  /// The number in the whole axis of each line's first byte.
  int first_input;
};

__device__ __forceinline__ Bounds inputs_of_groups(const std::byte* tables, const ByteAxis& axis,
                                                   Bounds groups) {
  if (axis.is_identity) {
    return {groups.begin * ByteAxis::kMostOutputs,
            min(groups.end * ByteAxis::kMostOutputs, axis.in_size)};
  }
  const auto* inputs = reinterpret_cast<const Bounds*>(tables + axis.inputs);
  return {__ldg(&inputs[groups.begin].begin), __ldg(&inputs[groups.end - 1].end)};
}

/// The warp adds 16 x 32 signed digits times 32 x 8 bytes. Lane 4i + j holds bytes from 4j and from
/// 16 + 4j of line i, and the sums of outputs i and i + 8 for lines 2j and 2j + 1.
__device__ __forceinline__ void add_step(uint4 digits, uint2 bytes, int (&sums)[4]) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(digits.x), "r"(digits.y), "r"(digits.z), "r"(digits.w), "r"(bytes.x), "r"(bytes.y));
#else
  const auto quarter = [&](uint32_t some_digits, uint32_t some_bytes, int first) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sums[first]), "+r"(sums[first + 1])
        : "r"(some_digits), "r"(some_bytes));
  };
  quarter(digits.x, bytes.x, 0);
  quarter(digits.y, bytes.x, 2);
  quarter(digits.z, bytes.y, 0);
  quarter(digits.w, bytes.y, 2);
#endif
}

__device__ __forceinline__ uint16_t saturated_pair(int first, int second) {
  uint32_t pair;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(pair) : "r"(second), "r"(first));
  return pair;
}

/// A warp takes one group of outputs and a few octets, which share its weights. The results are
/// transposed: an octet's 8 bytes go to `to + place(octet)`, and on by `to_pitch` for each output.
template <int kDigits, class Place>
__device__ __forceinline__ void filter_lines_as(const std::byte* tables, const ByteAxis& axis,
                                                Bounds groups, const ByteLines& lines, std::byte* to,
                                                int to_pitch, Place place) {
  constexpr int kOctets = 3;
  const int lane = threadIdx.x % kWarp;
  const int group_count = groups.end - groups.begin;
  const float inverse = __frcp_rn(group_count);
  for (int item = threadIdx.x / kWarp;; item += kBlockThreads / kWarp) {
    const int bundle = static_cast<int>((item + 0.5F) * inverse);
    const int first_octet = bundle * kOctets;
    if (first_octet >= lines.octets) return;
    const int nth = item - bundle * group_count;
    const int group = groups.begin + nth;
    const Bounds inputs = inputs_of_groups(tables, axis, {group, group + 1});
    const auto* weights = reinterpret_cast<const uint4*>(
        tables + axis.weights + (axis.is_identity ? 0 : group) * axis.group_bytes());
    const std::byte* from = lines.data + (first_octet * 8 + lane / 4) * lines.pitch +
                            (inputs.begin - lines.first_input) + lane % 4 * 4;

    int sums[kOctets][kDigits][4] = {};
#pragma unroll 1
    for (int input = inputs.begin; input < inputs.end; input += ByteAxis::kStepInputs) {
      uint4 digits[kDigits];
#pragma unroll
      for (int d = 0; d < kDigits; ++d) digits[d] = __ldg(weights + d * kWarp + lane);
#pragma unroll
      for (int i = 0; i < kOctets; ++i) {
        const std::byte* line = from + (first_octet + i < lines.octets ? i * 8 * lines.pitch : 0);
        const uint2 bytes{read<uint32_t>(line), read<uint32_t>(line + 16)};
#pragma unroll
        for (int d = 0; d < kDigits; ++d) add_step(digits[d], bytes, sums[i][d]);
      }
      weights += kDigits * kWarp;
      from += ByteAxis::kStepInputs;
    }

#pragma unroll
    for (int i = 0; i < kOctets; ++i) {
      const auto result = [&](int j) {
        uint32_t total = axis.fixed_point.bias;
#pragma unroll
        for (int d = 0; d < kDigits; ++d) total += static_cast<uint32_t>(sums[i][d][j]) << 8 * d;
        return static_cast<int>(total) >> axis.fixed_point.shift;
      };
      std::byte* pair = to + place(first_octet + i) + lane % 4 * 2 +
                        (nth * axis.group_outputs + lane / 4) * to_pitch;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const uint16_t bytes = saturated_pair(result(2 * half), result(2 * half + 1));
        if (first_octet + i < lines.octets && lane / 4 + 8 * half < axis.group_outputs) {
          write(pair + 8 * half * to_pitch, bytes);
        }
      }
    }
  }
}

template <class... Rest>
__device__ __forceinline__ void filter_lines(const std::byte* tables, const ByteAxis& axis,
                                             Rest... rest) {
  axis.digits == 2 ? filter_lines_as<2>(tables, axis, rest...)
                   : filter_lines_as<3>(tables, axis, rest...);
}

}  // namespace tenscale::detail::cuda
