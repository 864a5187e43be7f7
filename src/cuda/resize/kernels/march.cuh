// What pick and expand share: a thread owns a few elements of an output row, and marches down.
#pragma once

#include "cuda/resize/kernels/strip.cuh"

namespace tenscale::detail::cuda {

/// The first inputs and the `kTaps` weights of the `kCount` elements that a thread owns. Addresses
/// in a row count from the first of them.
template <class Sum, int kTaps, Access kAccess, int kCount>
class OwnedColumns {
 public:
  static constexpr int kPixels = kAccess == Access::kWide ? 1 : kCount;

  __device__ OwnedColumns(const Call& call, uint32_t lane) : call_(call), lane_(lane) {
    const Strips& strips = call.strips;
    if (kAccess == Access::kPacked && strips.channels.value() == 1) {
      read_taps([&]<class T>(const T* table) {
        return read_only<Vector<T, kPixels>>(table + lane * kCount);
      });
#pragma unroll
      for (int32_t& from : from_.at) from *= strips.in.column;
    } else {
      Divisor::Result places[kPixels];
#pragma unroll
      for (int p = 0; p < kPixels; ++p) places[p] = place_of(p);
      read_taps([&]<class T>(const T* table) {
        Vector<T, kPixels> entries;
#pragma unroll
        for (int p = 0; p < kPixels; ++p) entries.at[p] = table[places[p].quotient];
        return entries;
      });
#pragma unroll
      for (int p = 0; p < kPixels; ++p) {
        from_.at[p] = from_.at[p] * strips.in.column + places[p].remainder * strips.in.channel;
        to_[p] = places[p].quotient * strips.out.column + places[p].remainder * strips.out.channel;
      }
    }
    if (kAccess == Access::kPacked) to_[0] = lane * kCount;
#pragma unroll
    for (int p = 1; p < kPixels; ++p) {
      from_.at[p] = opaque(from_.at[p] - from_.at[0]);
      if (kAccess != Access::kInterleaved) continue;
      to_[p] = opaque(to_[p] - to_[0]);
      // In plain sight this would become an indexed load, and move the object out of the registers.
      if (opaque(lane % kPixels - p) == 0) sampled_ = from_.at[p];
    }
  }

  __device__ const std::byte* first_input(const std::byte* row) const {
    return stepped(row, from_.at[0], call_.strips.in.element_bytes);
  }
  __device__ std::byte* first_output(std::byte* row) const {
    return stepped(row, to_[0], call_.strips.out.element_bytes);
  }
  __device__ const std::byte* input(const std::byte* first, int pixel) const {
    return pixel == 0 ? first : stepped(first, from_.at[pixel], call_.strips.in.element_bytes);
  }
  /// Between them, the lanes ask for all inputs in the row.
  __device__ void prefetch_from(const std::byte* first) const {
    prefetch(kAccess == Access::kInterleaved
                 ? stepped(first, sampled_, call_.strips.in.element_bytes)
                 : first);
  }
  /// Only for interleaved elements.
  __device__ std::byte* output(std::byte* first, int pixel) const {
    return pixel == 0 ? first : stepped(first, to_[pixel], call_.strips.out.element_bytes);
  }

 protected:
  /// The column and the channel of element `j`. Past the row's end it repeats the last, which is
  /// then written twice with one value.
  __device__ Divisor::Result place_of(int j) const {
    const Geometry& g = call_.geometry;
    const uint32_t element = owned_element<kAccess, kCount>(call_, lane_, j);
    const uint32_t last = g.columns.out_size * g.channels - 1;
    return call_.strips.channels.divide(kAccess == Access::kInterleaved ? min(element, last)
                                                                        : element);
  }

  const Call& call_;
  Vector<Sum, kPixels> weights_[kTaps];

 private:
  /// `entries(table)` reads those of this thread's columns.
  template <class Entries>
  __device__ __forceinline__ void read_taps(Entries entries) {
    const PaddedTaps& taps = call_.geometry.padded_columns;
    from_ = entries(&table_at<int32_t>(call_, taps.starts, 0));
#pragma unroll
    for (int k = 0; k < kTaps; ++k) {
      weights_[k] = entries(&table_at<Sum>(call_, taps.weights, k * taps.pitch));
    }
  }

  uint32_t lane_;
  /// In elements: the first from the start of the row, and the others from the first.
  Vector<int32_t, kPixels> from_;
  int32_t to_[kPixels];
  /// One of `from_`, which differs between neighbouring lanes.
  int32_t sampled_ = 0;
};

/// Calls `take(row)` once for each input row that the strip needs, and `emit(weights)` for each
/// output row as soon as all its inputs are taken.
template <class Step, class Take, class Emit>
__device__ __forceinline__ void march(const Call& call, const Strip& strip, const std::byte* plane,
                                      Take take, Emit emit) {
  const Geometry& g = call.geometry;
  const auto stride = static_cast<int32_t>(g.rows.in_stride);
  const Bounds first = row_reach(call, strip.rows.begin);
  const std::byte* from = stepped(plane, first.begin, stride);
  const std::byte* steps =
      stepped(call.tensors.tables + g.band.steps, strip.rows.begin, g.band.step_pitch);
  int fresh = first.end - first.begin;
  int left = strip.rows.end - strip.rows.begin;
#pragma unroll 1
  do {
    const auto step = read_only<Step>(steps);
    steps += g.band.step_pitch;
#pragma unroll 1
    for (; fresh > 0; --fresh, from += g.rows.in_stride) take(from);
    emit(step.weights);
    fresh = step.fresh;
    from = stepped(from, step.skipped, stride);
  } while (--left > 0);
}

}  // namespace tenscale::detail::cuda
