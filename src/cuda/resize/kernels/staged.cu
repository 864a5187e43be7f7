// A block takes a tile through all passes in shared memory. Alignment and the order of the passes
// make no difference to it.
#include "cuda/resize/kernels/launch.h"
#include "cuda/resize/kernels/staged_copy.cuh"
#include "cuda/resize/kernels/staged_pass.cuh"

namespace tenscale::detail::cuda {
namespace {

/// Where a block's tile starts: in the two tensors, along each dimension of the input, and in the
/// taps of each pass.
struct TilePlace {
  const std::byte* from;
  std::byte* to;
  int first_input[kBlockRank];
  const std::byte* taps[kMaxAxes];
};

__device__ __forceinline__ int tile_number(const StagedDim& dim) {
  return dim.tiles.divide(dim.blocks_per_tile.divide(blockIdx.x).quotient).remainder;
}

__device__ __forceinline__ int first_output(const StagedDim& dim) {
  return min(tile_number(dim) * dim.length, dim.last_start);
}

__device__ __forceinline__ void find_inputs(const StagedCall& call, TilePlace& place) {
  int64_t offset = call.slabs.in.offset(call.blocks_per_slab.divide(blockIdx.x).quotient);
#pragma unroll
  for (int d = 0; d < kBlockRank; ++d) {
    const StagedDim& dim = call.dims[d];
    const auto* inputs = reinterpret_cast<const int32_t*>(call.tensors.tables + dim.first_inputs);
    const uint32_t input =
        dim.first_inputs < 0 ? first_output(dim) : __ldg(inputs + tile_number(dim));
    offset += input * dim.in_stride;
    place.first_input[d] = input;
  }
  place.from = call.tensors.from + offset;
}

__device__ __forceinline__ std::byte* find_results(const StagedCall& call) {
  int64_t offset = call.slabs.out.offset(call.blocks_per_slab.divide(blockIdx.x).quotient);
#pragma unroll
  for (const StagedDim& dim : call.dims) offset += uint32_t(first_output(dim)) * dim.out_stride;
  return call.tensors.to + offset;
}

__device__ __forceinline__ const std::byte* find_taps(const StagedCall& call,
                                                      const StagedPass& pass) {
  const uint32_t first = first_output(call.dims[pass.dim]);
  const bool has_pairs = pass.per_bundle == 2;
  return stepped(call.tensors.tables + pass.taps[has_pairs ? first % 2 : 0],
                 has_pairs ? first / 2 : first, pass.tap_bytes);
}

/// The block can load nothing until this is done, so each step has a warp of its own.
template <class Engine>
__device__ __forceinline__ void start_block(const StagedCall& call, TilePlace& place,
                                            Engine& engine) {
  if (threadIdx.x % kWarp == 0) {
    const int warp = threadIdx.x / kWarp;
    if (warp < call.pass_count) place.taps[warp] = find_taps(call, call.passes[warp]);
    if (warp == kMaxAxes) find_inputs(call, place);
    if (warp == kMaxAxes + 1) place.to = find_results(call);
    if constexpr (Engine::kExists) {
      if (warp == kMaxAxes + 2) engine.prepare();
    }
  }
  __syncthreads();
}

/// Each pass has all, half or a quarter of the threads.
__device__ __forceinline__ void fetch_taps(const StagedCall& call, const TilePlace& place,
                                           std::byte* shared) {
  const int shift = kBlockShift + 1 - call.pass_count;
  const int number = threadIdx.x >> shift;
  if (number >= call.pass_count) return;
  const StagedPass& pass = call.passes[number];
  const std::byte* taps = place.taps[number];
  const int bytes = past_chunk(taps) + pass.bundles * pass.tap_bytes;
#pragma unroll 1
  for (int at = (threadIdx.x - (number << shift)) * kChunkBytes; at < bytes;
       at += kChunkBytes << shift) {
    fetch_chunk</*kIsCommon=*/true>(shared + pass.taps_at + at, taps - past_chunk(taps) + at);
  }
}

template <class Elements>
__device__ __forceinline__ int element_bytes(const StagedCopy& copy) {
  return Elements::kFormat == Format::kMixed ? copy.element_bytes
                                             : int{sizeof(typename Elements::Stored)};
}

/// `Engine` is a parameter so that what uses it is left out where it does not exist.
template <class In, class Out, class Engine = CopyEngine>
__global__ void __launch_bounds__(kBlockThreads, StagedCall::kResidentBlocks)
    staged(const __grid_constant__ StagedCall call) {
  using Sum = typename In::Sum;
  using Between = Typed<In::kFormat, Sum, Sum>;
  // It starts at the first bank, whatever the size of the variables below.
  extern __shared__ __align__(kBankBytes) std::byte shared[];
  __shared__ TilePlace place;
  __shared__ Engine engine;
  start_block(call, place, engine);

  const Tensors& tensors = call.tensors;
  const StagedPass& first = call.passes[0];
  const int last = call.pass_count - 1;
  const TileCopy in(call.in, element_bytes<In>(call.in), tensors.tables, place.from,
                    shared + first.from_at, engine);
  in.start_fetch(tensors.from + call.in_end);
  fetch_taps(call, place, shared);
  const TileCopy out(call.out, element_bytes<Out>(call.out), tensors.tables, place.to,
                     shared + call.passes[last].to_at, engine);
  const auto place_of = [&](int i) {
    const StagedPass& pass = call.passes[i];
    return PassPlace{address_of(i == 0 ? in.shared() : shared + pass.from_at),
                     address_of(i == last ? out.shared() : shared + pass.to_at),
                     address_of(shared + pass.taps_at) + past_chunk(place.taps[i]),
                     place.first_input[pass.dim]};
  };
  const auto fetched = [&] { in.finish_fetch(); };
  const auto synced = [] { __syncthreads(); };

  if (last == 0) {
    run_pass<In, Out>(tensors, first, place_of(0), fetched);
  } else {
    run_pass<In, Between>(tensors, first, place_of(0), fetched);
    if (last == 2) {
      run_pass<Between, Between>(tensors, call.passes[1], place_of(1), synced);
    }
    run_pass<Between, Out>(tensors, call.passes[last], place_of(last), synced);
  }
  out.store();
}

template <class In, class Out = In>
void launch_as(const StagedCall& call, cudaStream_t stream) {
  if (call.shared_bytes > StagedCall::kUsualSharedBytes) {
    cudaFuncSetAttribute(staged<In, Out>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         StagedCall::kMostSharedBytes);
  }
  staged<In, Out><<<call.blocks, kBlockThreads, call.shared_bytes, stream>>>(call);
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
    if constexpr (Elements::kFormat == Format::kFloat16 || Elements::kFormat == Format::kBFloat16) {
      using Floats = Typed<Format::kFloat32, float>;
      if (plan.out_type == DType::kFloat32) return launch_as<Elements, Floats>(call, stream);
      if (plan.in_type == DType::kFloat32) return launch_as<Floats, Elements>(call, stream);
    }
    if constexpr (Elements::kFormat != Format::kFixedPoint) launch_as<Elements>(call, stream);
  });
}

}  // namespace tenscale::detail::cuda
