// A block takes a tile through all passes in shared memory. Alignment and the order of the passes
// make no difference to it.
#include "cuda/kernels/launch.h"
#include "cuda/kernels/staged_copy.cuh"

namespace tenscale::detail::cuda {
namespace {

/// Where a block's tile starts: in the two tensors, and along the axis of each pass.
struct TilePlace {
  const std::byte* from;
  std::byte* to;
  int first_input[kBlockRank];
  int first_output[kBlockRank];
};

__device__ __forceinline__ void find_tile(const StagedCall& call, TilePlace& place) {
  uint32_t number = blockIdx.x;
  int64_t from = 0;
  int64_t to = 0;
#pragma unroll
  for (int d = kBlockRank - 1; d >= 0; --d) {
    const StagedDim& dim = call.dims[d];
    const auto [rest, index] = dim.tiles.divide(number);
    number = rest;
    const int output = min(int(index) * dim.length, dim.last_start);
    const auto* inputs = reinterpret_cast<const int32_t*>(call.tensors.tables + dim.first_inputs);
    const int input = dim.first_inputs < 0 ? output : __ldg(inputs + index);
    from += input * dim.in_stride;
    to += output * dim.out_stride;
    place.first_input[d] = input;
    place.first_output[d] = output;
  }
  place.from = call.tensors.from + from + call.slabs.in.offset(number);
  place.to = call.tensors.to + to + call.slabs.out.offset(number);
}

/// The offset in the pass's table of the taps of a tile.
template <class Sum>
__device__ __forceinline__ int64_t taps_offset(const StagedPass& pass, const TilePlace& place) {
  return int64_t{place.first_output[pass.dim]} * pass.tap_pitch * sizeof(Sum);
}

template <class Sum>
__device__ __forceinline__ void fetch_taps(const StagedCall& call, const StagedPass& pass,
                                           const TilePlace& place, std::byte* shared) {
  const std::byte* taps = call.tensors.tables + pass.taps + taps_offset<Sum>(pass, place);
  const int bytes = past_chunk(taps) + pass.outputs * pass.tap_pitch * sizeof(Sum);
#pragma unroll 1
  for (int at = threadIdx.x * kChunkBytes; at < bytes; at += kBlockThreads * kChunkBytes) {
    fetch_chunk(shared + pass.taps_at + at, taps - past_chunk(taps) + at);
  }
}

/// A thread keeps to one group of lines, which share each weight, and makes some of their outputs.
template <class From, class To>
__device__ __forceinline__ void run_pass(const StagedCall& call, const StagedPass& pass,
                                         const TilePlace& place, const std::byte* shared,
                                         const std::byte* from, std::byte* to) {
  using Sum = typename From::Sum;
  constexpr int kLines = LineGroup::kLines;
  const From source(call.tensors);
  const To destination(call.tensors);
  const auto* all_taps = reinterpret_cast<const Sum*>(shared + pass.taps_at +
                                                      taps_offset<Sum>(pass, place) % kChunkBytes);
  const auto* groups = reinterpret_cast<const LineGroup*>(call.tensors.tables + pass.groups);
  const int first_input = place.first_input[pass.dim];
  // No lane branches on its own, so the compiler can keep what moves along the lines in registers
  // that a warp shares, and adds it for free in each access.
  const int first_task = __shfl_sync(kWholeWarp, threadIdx.x, 0);
#pragma unroll 1
  for (int warp_task = first_task; warp_task < pass.tasks; warp_task += kBlockThreads) {
    const auto [rest, near] = pass.near_groups.divide(warp_task + threadIdx.x % kWarp);
    const auto [far, first_output] = pass.near_outputs.divide(rest);
    const int number = far * pass.near_groups.value() + near;
    const int outputs_left = number < pass.group_count ? pass.outputs - first_output : 0;
    const LineGroup lines = read_only<LineGroup>(groups + min(number, pass.group_count - 1));
    uint32_t starts[kLines];
    uint32_t results[kLines];
#pragma unroll
    for (int j = 0; j < kLines; ++j) {
      starts[j] = opaque(address_of(from) + lines.from[j]);
      results[j] = opaque(address_of(to) + first_output * pass.to_step + lines.to[j]);
    }
    uint32_t written = 0;
#pragma unroll 1
    for (int done = 0; done < pass.outputs; done += pass.near_outputs.value()) {
      const Sum* taps = all_taps + min(first_output + done, pass.outputs - 1) * pass.tap_pitch;
      const int skipped = (read<int32_t>(taps) - first_input) * pass.from_step;
      uint32_t inputs[kLines];
#pragma unroll
      for (int j = 0; j < kLines; ++j) inputs[j] = opaque(starts[j] + skipped);
      Sum sums[kLines] = {};
      uint32_t along = 0;
      int left = pass.width;
#pragma unroll 2
      do {
        const Sum weight = *++taps;
#pragma unroll
        for (int j = 0; j < kLines; ++j) {
          const Sum value = source.value(source.load_shared(at_address(inputs[j] + along)));
          if (weight != 0) sums[j] = multiply_add(weight, value, sums[j]);
        }
        along = opaque(along + pass.from_step);
      } while (--left > 0);
#pragma unroll
      for (int j = 0; j < kLines; ++j) {
        if (done < outputs_left) destination.store(at_address(results[j] + written), sums[j]);
      }
      written = opaque(written + pass.near_outputs.value() * pass.to_step);
    }
  }
}

/// `Engine` is a parameter so that what uses it is left out where it does not exist.
template <class Elements, class Engine = CopyEngine>
__global__ void __launch_bounds__(kBlockThreads, StagedCall::kResidentBlocks)
    staged(const __grid_constant__ StagedCall call) {
  using Sum = typename Elements::Sum;
  using Between = Typed<Elements::kFormat, Sum, Sum>;
  extern __shared__ __align__(kChunkBytes) std::byte shared[];
  __shared__ TilePlace place;
  __shared__ Engine engine;
  if (threadIdx.x == 0) find_tile(call, place);
  if constexpr (Engine::kExists) {
    if (threadIdx.x == kWarp) engine.prepare();
  }
  __syncthreads();

  const auto bytes_of = [](const StagedCopy& copy) {
    return Elements::kFormat == Format::kMixed ? copy.element_bytes
                                               : int{sizeof(typename Elements::Stored)};
  };
  const StagedPass& first = call.passes[0];
  const StagedPass& last = call.passes[call.pass_count - 1];
  const std::byte* tables = call.tensors.tables;
  const TileCopy in(call.in, bytes_of(call.in), tables, place.from, shared + first.from_at, engine);
  in.start_fetch(call.tensors.from + call.in_end);
#pragma unroll
  for (int i = 0; i < kMaxAxes; ++i) {
    if (i < call.pass_count) fetch_taps<Sum>(call, call.passes[i], place, shared);
  }
  in.finish_fetch();

  const TileCopy out(call.out, bytes_of(call.out), tables, place.to, shared + last.to_at, engine);
  if (call.pass_count == 1) {
    run_pass<Elements, Elements>(call, first, place, shared, in.shared(), out.shared());
  } else {
    run_pass<Elements, Between>(call, first, place, shared, in.shared(), shared + first.to_at);
    __syncthreads();
    if (const StagedPass& middle = call.passes[1]; call.pass_count == 3) {
      run_pass<Between, Between>(call, middle, place, shared, shared + middle.from_at,
                                 shared + middle.to_at);
      __syncthreads();
    }
    run_pass<Between, Elements>(call, last, place, shared, shared + last.from_at, out.shared());
  }
  out.store();
}

template <class Elements>
void launch_as(const StagedCall& call, cudaStream_t stream) {
  if (call.shared_bytes > StagedCall::kUsualSharedBytes) {
    cudaFuncSetAttribute(staged<Elements>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         StagedCall::kMostSharedBytes);
  }
  staged<Elements><<<call.blocks, kBlockThreads, call.shared_bytes, stream>>>(call);
}

}  // namespace

void launch_staged(const KernelPlan& plan, const Tensors& tensors, cudaStream_t stream) {
  StagedCall call = plan.staged;
  call.tensors = tensors;
  if (plan.arithmetic == Arithmetic::kCopy) {
    return visit_size(size_of(plan.in_type), [&]<class T>(T /*element*/) {
      // Whole-number sums with weights of 1 copy the bits.
      launch_as<Typed<Format::kFixedPoint, T, std::common_type_t<T, uint32_t>>>(call, stream);
    });
  }
  visit_format(plan.format(), [&](auto elements) {
    using Elements = typename decltype(elements)::type;
    if constexpr (Elements::kFormat != Format::kFixedPoint) launch_as<Elements>(call, stream);
  });
}

}  // namespace tenscale::detail::cuda
