// One pass of a fixed-point scheme over lines of bytes in shared memory, on the tensor cores.
#pragma once

#include "cuda/resize/kernels/elements.cuh"
#include "cuda/resize/plan/byte_params.h"

namespace tenscale::detail::cuda {

/// Lines run along the axis to be filtered. Eight of them are an octet, and each plane has the same
/// number of octets.
struct ByteLines {
  std::byte* data;
  int pitch;
  int planes;
  int octets;
  /// The number in the whole axis of each line's first byte.
  int first_input;
};

/// The results are transposed: those of neighbouring lines are neighbouring bytes.
struct ByteResults {
  std::byte* data;
  int output_pitch;
  int plane_pitch;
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

constexpr int kOctetsAtOnce = ByteCall::kOctetsAtOnce;

/// One group of outputs for the first `octets` of kOctetsAtOnce. The addresses are this lane's.
template <int kDigits>
__device__ __forceinline__ void filter_octets(const ByteAxis& axis, const uint4* weights, int steps,
                                              uint32_t from, int pitch, int octets, uint32_t to,
                                              int output_pitch) {
  int sums[kOctetsAtOnce][kDigits][4] = {};
#pragma unroll 1
  do {
    uint4 digits[kDigits];
#pragma unroll
    for (int d = 0; d < kDigits; ++d, weights += kWarp) digits[d] = __ldg(weights);
#pragma unroll
    for (int i = 0; i < kOctetsAtOnce; ++i) {
      const std::byte* line = at_address(from + (i < octets ? i * 8 * pitch : 0));
      const uint2 bytes{read<uint32_t>(line), read<uint32_t>(line + 16)};
#pragma unroll
      for (int d = 0; d < kDigits; ++d) add_step(digits[d], bytes, sums[i][d]);
    }
    from += ByteAxis::kStepInputs;
  } while (--steps > 0);

#pragma unroll
  for (int half = 0; half < 2; ++half, to += 8 * output_pitch) {
    const bool is_output = threadIdx.x % kWarp / 4 + 8 * half < axis.group_outputs;
#pragma unroll
    for (int i = 0; i < kOctetsAtOnce; ++i) {
      const auto result = [&](int j) {
        uint32_t total = 0;
#pragma unroll
        for (int d = kDigits - 1; d >= 0; --d) total = (total << 8) + sums[i][d][2 * half + j];
        return static_cast<int>(total + axis.fixed_point.bias) >> axis.fixed_point.shift;
      };
      const uint16_t pair = pack_bytes(result(0), result(1), 0);
      if (is_output && i < octets) write(at_address(to + 8 * i), pair);
    }
  }
}

/// A warp takes one group of outputs in one plane, and all its octets or every few.
template <int kDigits>
__device__ __forceinline__ void filter_lines_as(const std::byte* tables, const ByteAxis& axis,
                                                Bounds groups, const ByteLines& lines,
                                                const ByteResults& results) {
  constexpr int kWarps = kBlockThreads / kWarp;
  const int lane = threadIdx.x % kWarp;
  const int group_count = groups.end - groups.begin;
  const int jobs = group_count * lines.planes;
  const int shares = jobs > 4 ? 1 : jobs > 2 ? 2 : jobs > 1 ? 4 : 8;
  const float inverse = __fdividef(1, group_count);
#pragma unroll 1
  for (int item = __shfl_sync(kWholeWarp, threadIdx.x / kWarp, 0); item < jobs * shares;
       item += kWarps) {
    const int share = shares == 1 ? 0 : item / jobs;
    const int job = item - share * jobs;
    const int plane = static_cast<int>((job + 0.5F) * inverse);
    const int nth = job - plane * group_count;
    const int group = groups.begin + nth;
    const Bounds inputs = inputs_of_groups(tables, axis, {group, group + 1});
    const int steps =
        (inputs.end - inputs.begin + ByteAxis::kStepInputs - 1u) / ByteAxis::kStepInputs;
    const auto* weights = reinterpret_cast<const uint4*>(
        tables + axis.weights + (axis.is_identity ? 0 : group) * axis.group_bytes());
    const uint32_t from =
        opaque(address_of(lines.data) + (plane * lines.octets * 8 + lane / 4) * lines.pitch +
               (inputs.begin - lines.first_input) + lane % 4 * 4);
    const uint32_t to =
        opaque(address_of(results.data) + plane * results.plane_pitch + lane % 4 * 2 +
               (nth * axis.group_outputs + lane / 4) * results.output_pitch);
#pragma unroll 1
    for (int octet = share * kOctetsAtOnce; octet < lines.octets; octet += kOctetsAtOnce * shares) {
      filter_octets<kDigits>(axis, weights + lane, steps, from + octet * 8 * lines.pitch,
                             lines.pitch, lines.octets - octet, to + 8 * octet,
                             results.output_pitch);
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
