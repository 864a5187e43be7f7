// Filters input rows along their columns, straight from global memory.
#pragma once

#include "cuda/resize/kernels/march.cuh"

namespace tenscale::detail::cuda {

/// The taps stay in registers for the whole strip. A row is given by its `first_input`.
template <class Elements, int kTaps, Access kAccess,
          int kOwned = expand_elements(Elements::kFormat, kTaps, kAccess)>
class ColumnFilter : public OwnedColumns<typename Elements::Sum, kTaps, kAccess, kOwned> {
  using Owned = OwnedColumns<typename Elements::Sum, kTaps, kAccess, kOwned>;
  using Stored = typename Elements::Stored;
  using Owned::call_;
  using Owned::kPixels;

 public:
  using Sum = typename Elements::Sum;
  static constexpr int kCount = kOwned;

  __device__ ColumnFilter(const Call& call, uint32_t lane)
      : Owned(call, lane), elements_(call.tensors) {}

  __device__ __forceinline__ void filter(const std::byte* row, Sum (&sums)[kCount]) const {
    const Axis& columns = call_.geometry.columns;
    if (call_.geometry.padded_columns.fits_band) {
      // The usual distance between taps is compiled in: planar rows, or for bytes three channels.
      constexpr int kUsual = sizeof(Stored) == 1 ? 3 : sizeof(Stored);
      const auto stride = static_cast<int32_t>(columns.in_stride);
      const bool is_usual = !kIsWide && stride == kUsual;
      is_usual ? padded_sums(row, kUsual, sums) : padded_sums(row, columns.in_stride, sums);
      if (!may_hold_nan(sums)) return finish_pass(columns, sums);
    }
    careful_sums(row, sums);
    finish_pass(columns, sums);
  }

  /// The row is given by its `first_output`.
  __device__ __forceinline__ void store(std::byte* row, const Sum (&sums)[kCount]) const {
    if constexpr (kAccess == Access::kInterleaved) {
#pragma unroll
      for (int j = 0; j < kCount; ++j) elements_.store(this->output(row, j), sums[j]);
    } else {
      write(row, narrow_all<Stored>(sums));
    }
  }

 private:
  static constexpr bool kIsWide = kAccess == Access::kWide;
  static constexpr int kPerPixel = kCount / kPixels;

  /// A zero weight on an Inf or a NaN shows as a NaN.
  __device__ static bool may_hold_nan(const Sum (&sums)[kCount]) {
    if constexpr (!std::is_integral_v<Stored>) {
      Sum total = 0;
#pragma unroll
      for (int j = 0; j < kCount; j += 2) total = fma(sums[j], sums[j + 1], total);
      return isnan(total);
    }
    return false;
  }

  __device__ __forceinline__ void padded_sums(const std::byte* row, int64_t stride,
                                              Sum (&sums)[kCount]) const {
#pragma unroll
    for (int p = 0; p < kPixels; ++p) {
      const std::byte* from = this->input(row, p);
#pragma unroll
      for (int k = 0; k < kTaps; ++k, from += stride) {
        const Loaded<Elements, kPerPixel, kIsWide> loaded(elements_, from);
#pragma unroll
        for (int j = 0; j < kPerPixel; ++j) {
          sums[p + j] = multiply_add(this->weights_[k].at[p], loaded.value(elements_, j),
                                     k == 0 ? 0 : sums[p + j]);
        }
      }
    }
  }

  /// Takes any number of taps from the table, and reads no input whose weight is zero.
  __device__ __forceinline__ void careful_sums(const std::byte* row, Sum (&sums)[kCount]) const {
    const Geometry& g = call_.geometry;
    const PaddedTaps& taps = g.padded_columns;
#pragma unroll
    for (int p = 0; p < kPixels; ++p) {
      const std::byte* from = this->input(row, p);
      // Hiding the element's number keeps what only this rare path needs out of the registers.
      int element = p;
      asm volatile("" : "+r"(element));
      const Sum* weight = &table_at<Sum>(call_, taps.weights, this->place_of(element).quotient);
#pragma unroll
      for (int j = 0; j < kPerPixel; ++j) sums[p + j] = 0;
#pragma unroll 1
      for (int k = 0; k < taps.width; ++k, weight += taps.pitch, from += g.columns.in_stride) {
        if (*weight == 0) continue;
        const Loaded<Elements, kPerPixel, kIsWide> loaded(elements_, from);
#pragma unroll
        for (int j = 0; j < kPerPixel; ++j) {
          sums[p + j] = multiply_add(*weight, loaded.value(elements_, j), sums[p + j]);
        }
      }
    }
  }

  Elements elements_;
};

}  // namespace tenscale::detail::cuda
