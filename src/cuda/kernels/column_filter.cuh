// Filters input rows along their columns, straight from global memory.
#pragma once

#include "cuda/kernels/strip.cuh"

namespace tenscale::detail::cuda {

/// One element's sum over just its non-zero taps, read from the table.
template <class Elements>
__device__ __forceinline__ typename Elements::Sum careful_sum(const Call& call,
                                                              const std::byte* row,
                                                              uint32_t element) {
  using Sum = typename Elements::Sum;
  const Axis& columns = call.geometry.columns;
  const Elements elements(call.tensors);
  const OutputElement output = find_output(call, element);
  Sum sum = 0;
#pragma unroll 1
  for (int k = 0; k < output.taps.count; ++k) {
    const Sum weight = tap_weight<Sum>(call, columns, output.taps, k);
    const Sum value = elements.value(elements.load(row + output.from + k * columns.in_stride));
    if (weight != 0) sum = multiply_add(weight, value, sum);
  }
  return sum;
}

/// The column taps of the output elements that one thread owns, padded with zeros to `kTaps` and
/// kept in registers for the whole strip.
template <class Elements, int kTaps, Access kAccess>
class ColumnFilter {
 public:
  using Sum = typename Elements::Sum;
  static constexpr bool kIsWide = kAccess == Access::kWide;
  static constexpr int kCount = expand_elements(Elements::kFormat, kTaps, kAccess);

  __device__ ColumnFilter(const Call& call, uint32_t lane)
      : call_(call), elements_(call.tensors), lane_(lane) {
    const Axis& columns = call.geometry.columns;
#pragma unroll
    for (int p = 0; p < kPixels; ++p) {
      const OutputElement output = find_output(call, owned(p));
      // At the end of the row the padding goes first, so that it stays inside.
      const int lead = max(output.taps.start + kTaps - max(columns.in_size, kTaps), 0);
      from_[p] = output.from - lead * static_cast<int32_t>(columns.in_stride);
      to_[p] = output.to;
#pragma unroll
      for (int k = 0; k < kTaps; ++k) {
        const bool is_tap = static_cast<uint32_t>(k - lead) < output.taps.count;
        weights_[p][k] = is_tap ? tap_weight<Sum>(call, columns, output.taps, k - lead) : 0;
      }
    }
  }

  __device__ __forceinline__ void filter(const std::byte* row, Sum (&sums)[kCount]) const {
    const Axis& columns = call_.geometry.columns;
    bool is_doubtful =
        columns.max_count > kTaps || (columns.in_size < kTaps && columns.in_size > 1);
    if (!is_doubtful) {
      // Planar rows get their taps' offsets compiled in.
      constexpr int kDense = sizeof(typename Elements::Stored);
      !kIsWide&& columns.in_stride == kDense ? padded_sums(row, kDense, sums)
                                             : padded_sums(row, columns.in_stride, sums);
      if constexpr (std::is_floating_point_v<Sum>) {
        // A zero weight on an Inf or a NaN shows as a NaN.
        Sum total = sums[0];
#pragma unroll
        for (int j = 1; j < kCount; ++j) total += sums[j];
        is_doubtful = isnan(total);
      }
    }
#pragma unroll 1
    for (int redone = 0; is_doubtful && redone < kCount; ++redone) {
      const Sum sum = careful_sum<Elements>(call_, row, owned(redone));
#pragma unroll
      for (int j = 0; j < kCount; ++j) sums[j] = j == redone ? sum : sums[j];
    }
    finish_pass(columns, sums);
  }

  __device__ __forceinline__ void prefetch_from(const std::byte* row) const {
    if (kAccess != Access::kInterleaved) prefetch(row + from_[0]);
  }

  __device__ const std::byte* first_input(const std::byte* row) const { return row + from_[0]; }
  __device__ std::byte* address(std::byte* row, int pixel) const { return row + to_[pixel]; }

  __device__ __forceinline__ void store(std::byte* row, const Sum (&sums)[kCount]) const {
    if constexpr (kAccess == Access::kInterleaved) {
#pragma unroll
      for (int j = 0; j < kCount; ++j) elements_.store(row + to_[j], sums[j]);
    } else {
      write(row + to_[0], narrow_all<typename Elements::Stored>(sums));
    }
  }

 private:
  static constexpr int kPixels = kIsWide ? 1 : kCount;
  static constexpr int kPerPixel = kCount / kPixels;

  __device__ uint32_t owned(int j) const { return owned_element<kAccess, kCount>(call_, lane_, j); }

  __device__ __forceinline__ void padded_sums(const std::byte* row, int64_t stride,
                                              Sum (&sums)[kCount]) const {
#pragma unroll
    for (int p = 0; p < kPixels; ++p) {
      // Hiding the offset stops the compiler from keeping every tap's 64-bit address in registers.
      int32_t offset = from_[p];
      asm volatile("" : "+r"(offset));
      const std::byte* from = row + offset;
#pragma unroll
      for (int k = 0; k < kTaps; ++k, from += stride) {
        const Loaded<Elements, kPerPixel, kIsWide> loaded(elements_, from);
#pragma unroll
        for (int j = 0; j < kPerPixel; ++j) {
          sums[p + j] =
              multiply_add(weights_[p][k], loaded.value(elements_, j), k == 0 ? 0 : sums[p + j]);
        }
      }
    }
  }

  const Call& call_;
  Elements elements_;
  uint32_t lane_;
  int32_t from_[kPixels];
  int32_t to_[kPixels];
  Sum weights_[kPixels][kTaps];
};

}  // namespace tenscale::detail::cuda
