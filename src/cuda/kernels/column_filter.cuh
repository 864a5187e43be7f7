// Filters input rows along their columns, straight from global memory.
#pragma once

#include "cuda/kernels/strip.cuh"

namespace tenscale::detail::cuda {

/// The column taps of the output elements that one thread owns. The first `kTaps` of each stay in
/// registers for the whole strip.
template <class Elements, int kTaps, Access kAccess>
class ColumnFilter {
 public:
  using Sum = typename Elements::Sum;
  using Raw = typename Elements::Raw;
  static constexpr bool kIsWide = kAccess == Access::kWide;
  static constexpr int kCount = elements_per_thread(Elements::kFormat, kTaps, !kIsWide);

  __device__ ColumnFilter(const Call& call, uint32_t lane)
      : call_(call), elements_(call.tensors), lane_(lane) {
#pragma unroll
    for (int p = 0; p < kPixels; ++p) {
      const OutputElement output = find(p);
      from_[p] = output.from;
      to_[p] = output.to;
#pragma unroll
      for (int k = 0; k < kTaps; ++k)
        weights_[p][k] = k < output.taps.count ? weight(output, k) : 0;
    }
  }

  __device__ __forceinline__ void filter(const std::byte* row, Sum (&sums)[kCount]) const {
    const auto stride = static_cast<int32_t>(call_.geometry.columns.in_stride);
    Loaded loaded[kPixels][kTaps];
#pragma unroll
    for (int p = 0; p < kPixels; ++p) {
#pragma unroll
      for (int k = 0; k < kTaps; ++k)
        loaded[p][k] = load(row + k * stride + from_[p], weights_[p][k]);
    }
#pragma unroll
    for (int j = 0; j < kCount; ++j) sums[j] = 0;
#pragma unroll
    for (int p = 0; p < kPixels; ++p) {
#pragma unroll
      for (int k = 0; k < kTaps; ++k) add(sums, p, weights_[p][k], loaded[p][k]);
    }
    if (kTaps == kMostTaps && call_.geometry.columns.max_count > kTaps) add_further_taps(row, sums);
    finish_pass(call_.geometry.columns, sums);
  }

  __device__ __forceinline__ void prefetch_from(const std::byte* row) const {
#pragma unroll
    for (int p = 0; p < (kAccess == Access::kInterleaved ? kPixels : 1); ++p)
      prefetch(row + from_[p]);
  }

  __device__ __forceinline__ void store(std::byte* row, const Sum (&sums)[kCount]) const {
    if constexpr (kAccess == Access::kInterleaved) {
#pragma unroll
      for (int j = 0; j < kCount; ++j) elements_.store(row + to_[j], sums[j]);
    } else {
      write(row + to_[0], narrow_all<Raw>(sums));
    }
  }

 private:
  /// Only the widest instance is given more taps than it holds.
  static constexpr int kMostTaps = 8;
  static constexpr int kPixels = kIsWide ? 1 : kCount;
  static constexpr int kPerPixel = kCount / kPixels;
  using Loaded = Vector<Raw, kPerPixel>;

  __device__ OutputElement find(int pixel) const {
    return find_output(call_, owned_element<kAccess, kCount>(call_, lane_, pixel));
  }

  __device__ Sum weight(const OutputElement& output, int tap) const {
    return tap_weight<Sum>(call_, call_.geometry.columns, output.taps, tap);
  }

  /// A tap of zero weight may lie outside the row or on a NaN, so it reads as zero.
  __device__ __forceinline__ Loaded load(const std::byte* address, Sum weight) const {
    Loaded loaded = {};
    if constexpr (kIsWide) {
      if (weight != 0) loaded = read<Loaded>(address);
    } else {
      if (weight != 0) loaded.at[0] = elements_.load(address);
    }
    return loaded;
  }

  __device__ __forceinline__ void add(Sum (&sums)[kCount], int pixel, Sum weight,
                                      const Loaded& loaded) const {
#pragma unroll
    for (int j = 0; j < kPerPixel; ++j) {
      sums[pixel + j] = multiply_add(weight, elements_.value(loaded.at[j]), sums[pixel + j]);
    }
  }

  __device__ __forceinline__ void add_further_taps(const std::byte* row,
                                                   Sum (&sums)[kCount]) const {
#pragma unroll
    for (int p = 0; p < kPixels; ++p) {
      const OutputElement output = find(p);
      for (int k = kTaps; k < output.taps.count; ++k) {
        const Sum further = weight(output, k);
        add(sums, p, further,
            load(row + k * call_.geometry.columns.in_stride + output.from, further));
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
