// grid_sample. The taps of a chunk of points are made in vectors, and then applied to a block of
// channels. A thread adds to a gradient in the order of the points, so it needs no sort. Highway
// includes this file again for each instruction set, and the compiler vectorises its loops.
#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <vector>

#include "base/parallel.h"
#include "base/scalar.h"
#include "base/vector_targets.h"
#include "cpu/backend.h"
#include "cpu/runs.h"
#include "cpu/scratch.h"
#include "problem/point_taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sample/grid.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenscale::detail::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/sample/packing-inl.h"

constexpr int kChunk = 64;
constexpr int kMostTaps = 4;

/// Aligned, because a vector that is stored across two cache lines is slow to read back.
template <class T>
struct alignas(64) Lanes : std::array<T, kChunk> {};

/// The taps of some points. A corner is one tap along each axis.
template <class Sum>
class Chunk {
 public:
  /// `strides` are those of whatever the offsets lead into.
  Chunk(const GridProblem& problem, const int64_t* strides)
      : problem_(problem), strides_(strides) {}

  HWY_NOINLINE void locate(int64_t sample, Span points) {
    count = points.size();
    for (int axis = 0; axis < problem_.dims; ++axis) {
      Lanes<Pixel<Sum, 1>> coordinates{};
      pack(problem_.grid, sample, {problem_.dims - 1 - axis, problem_.dims - axis}, points,
           coordinates.data());
      visit_taps(problem_.options.mode, [&](auto taps) {
        using enum Padding;
        const Padding padding = problem_.options.padding;
        const auto make = padding == kZeros    ? make_taps<taps(), kZeros>
                          : padding == kBorder ? make_taps<taps(), kBorder>
                                               : make_taps<taps(), kReflection>;
        make(reinterpret_cast<const Sum*>(coordinates.data()), problem_.lengths[axis],
             static_cast<int32_t>(strides_[axis]), problem_.options.align_corners, axes_[axis]);
      });
    }
    for (int corner = 0; corner < problem_.corners(); ++corner) {
      combine(
          corner, offsets[corner],
          std::plus(), [&](int axis) -> auto& { return axes_[axis].offsets; });
      multiply(corner, -1, weights[corner]);
    }
  }

  /// Makes a corner's weights, or their derivatives along `sloped_axis`.
  HWY_INLINE void multiply(int corner, int sloped_axis, Lanes<Sum>& products) const {
    combine(
        corner, products, std::multiplies(), [&](int axis) -> auto& {
          return axis == sloped_axis ? axes_[axis].slopes : axes_[axis].weights;
        });
  }

  int64_t count = 0;
  /// For each corner. An offset lies within the input even if its weight is zero.
  std::array<Lanes<int32_t>, kMostTaps * kMostTaps * kMostTaps> offsets;
  std::array<Lanes<Sum>, kMostTaps * kMostTaps * kMostTaps> weights;

 private:
  struct AxisTaps {
    std::array<Lanes<int32_t>, kMostTaps> offsets;
    std::array<Lanes<Sum>, kMostTaps> weights;
    std::array<Lanes<Sum>, kMostTaps> slopes;
  };

  template <int kTaps, Padding kPadding>
  HWY_FLATTEN static void make_taps(const Sum* HWY_RESTRICT coordinates, int32_t length,
                                    int32_t stride, bool align_corners,
                                    AxisTaps& HWY_RESTRICT axis) {
    for (int i = 0; i < kChunk; ++i) {
      const auto taps = point_taps<kTaps>(coordinates[i], length, kPadding, align_corners);
      TENSCALE_UNROLL
      for (int k = 0; k < kTaps; ++k) {
        axis.offsets[k][i] = std::min(taps.first + k, length - 1) * stride;
        axis.weights[k][i] = taps.weights[k];
        axis.slopes[k][i] = taps.slopes[k];
      }
    }
  }

  /// Joins the corner's entries of `taps_of(axis)` for the two or three axes.
  template <class T, class Join, class TapsOf>
  HWY_INLINE void combine(int corner, Lanes<T>& joined, Join join, TapsOf taps_of) const {
    const auto along = [&](int axis) { return taps_of(axis)[tap_of(corner, axis)].data(); };
    T* HWY_RESTRICT all = joined.data();
    const T* first = along(0);
    const T* second = along(1);
    for (int i = 0; i < kChunk; ++i) all[i] = join(first[i], second[i]);
    if (problem_.dims == 2) return;
    const T* third = along(2);
    for (int i = 0; i < kChunk; ++i) all[i] = join(all[i], third[i]);
  }

  [[nodiscard]] int tap_of(int corner, int axis) const {
    const int bits = static_cast<int>(problem_.options.mode);
    return corner >> (bits * (problem_.dims - 1 - axis)) & (problem_.taps() - 1);
  }

  const GridProblem& problem_;
  const int64_t* strides_;
  std::array<AxisTaps, kMaxAxes> axes_;
};

std::array<int64_t, kMaxAxes> dense_strides(const GridProblem& problem) {
  std::array<int64_t, kMaxAxes> strides{};
  for (int64_t axis = problem.dims - 1, stride = 1; axis >= 0; stride *= problem.lengths[axis--])
    strides[axis] = stride;
  return strides;
}

/// Makes the result, or else adds to `dots` each corner's input times the result's gradient.
/// `load(offset)` gives the input's pixel for these channels.
template <class Sum, int kChannels, class Load>
HWY_NOINLINE void read_corners(const GridProblem& problem, const Chunk<Sum>& chunk, int64_t sample,
                               Span channels, Span points, Lanes<Sum>* dots, Load load) {
  Lanes<Pixel<Sum, kChannels>> pixels{};
  const int corners = problem.corners();
  if (problem.direction == Direction::kBackward) {
    pack(problem.output, sample, channels, points, pixels.data());
    for (int corner = 0; corner < corners; ++corner) {
      for (int i = 0; i < chunk.count; ++i) {
        const auto products = load(chunk.offsets[corner][i]).lanes * pixels[i].lanes;
        dots[corner][i] += Pixel<Sum, kChannels>{products}.sum();
      }
    }
    return;
  }
  if constexpr (kChannels == 1) {
    // One channel fills no vector, so its values are gathered first and the points are the lanes.
    // With `move_pixels` this gains 30% on the warp of a grey image.
    Lanes<Sum> values{};
    for (int corner = 0; corner < corners; ++corner) {
      TENSCALE_UNROLL
      for (int i = 0; i < chunk.count; ++i) values[i] = load(chunk.offsets[corner][i]).lanes;
      const Lanes<Sum>& weights = chunk.weights[corner];
      for (int i = 0; i < kChunk; ++i)
        pixels[i].lanes += weights[i] != 0 ? weights[i] * values[i] : 0;
    }
    return unpack(pixels.data(), problem.output, sample, channels, points);
  }
  const auto add = [&](auto at_once) {
    constexpr int kAtOnce = decltype(at_once)::value;
    for (int first = 0; first < corners; first += kAtOnce) {
      for (int i = 0; i < chunk.count; ++i) {
        auto sum = pixels[i].lanes;
        TENSCALE_UNROLL
        for (int k = 0; k < kAtOnce; ++k) {
          const Sum weight = chunk.weights[first + k][i];
          if (weight != 0) sum += weight * load(chunk.offsets[first + k][i]).lanes;
        }
        pixels[i].lanes = sum;
      }
    }
  };
  corners == 1 ? add(std::integral_constant<int, 1>()) : add(std::integral_constant<int, 4>());
  unpack(pixels.data(), problem.output, sample, channels, points);
}

/// Turns `dots` into the grid's gradient.
template <class Sum>
void store_slopes(const GridProblem& problem, const Chunk<Sum>& chunk, const Lanes<Sum>* dots,
                  int64_t sample, Span points) {
  for (int axis = 0; axis < problem.dims; ++axis) {
    Lanes<Pixel<Sum, 1>> sums{};
    auto* lanes = reinterpret_cast<Sum*>(sums.data());
    for (int corner = 0; corner < problem.corners(); ++corner) {
      Lanes<Sum> slopes;
      chunk.multiply(corner, axis, slopes);
      for (int i = 0; i < kChunk; ++i) lanes[i] += slopes[i] != 0 ? slopes[i] * dots[corner][i] : 0;
    }
    unpack(sums.data(), problem.grad_grid, sample, {problem.dims - 1 - axis, problem.dims - axis},
           points);
  }
}

/// The result or the grid's gradient, for some chunks of one sample. `packed` has all blocks of its
/// channels, unless a block is one channel, which is read in place.
template <class Sum, int kChannels>
void gather(const GridProblem& problem, int64_t sample, Span chunks,
            const Pixel<Sum, kChannels>* packed) {
  const auto dense = dense_strides(problem);
  Chunk<Sum> chunk(problem, kChannels > 1 ? dense.data() : problem.input.strides);
  std::vector<Lanes<Sum>> dots(problem.direction == Direction::kBackward ? problem.corners() : 0);
  for (int64_t number = chunks.begin; number < chunks.end; ++number) {
    const Span points = piece(number, kChunk, problem.points);
    chunk.locate(sample, points);
    std::ranges::fill(dots, Lanes<Sum>{});
    for (int64_t block = 0; block * kChannels < problem.channels; ++block) {
      const auto read = [&](auto load) {
        read_corners<Sum, kChannels>(problem, chunk, sample,
                                     piece(block, kChannels, problem.channels), points, dots.data(),
                                     load);
      };
      if constexpr (kChannels > 1) {
        read([image = packed + block * problem.pixels](int32_t offset) { return image[offset]; });
      } else {
        visit_floats(problem.input.type, [&]<class T>(T /*element*/) {
          read([plane = problem.input.at<T>(sample, block)](int32_t offset) {
            return Pixel<Sum, 1>{widen<Sum>(plane[offset])};
          });
        });
      }
    }
    if (!dots.empty()) store_slopes(problem, chunk, dots.data(), sample, points);
  }
}

template <class Sum, int kChannels>
void gather_all(const GridProblem& problem, bool threaded, const Context& context) {
  const int64_t blocks = ceil_div(problem.channels, kChannels);
  const int64_t chunks = ceil_div(problem.points, kChunk);
  // A few large samples are better shared by their points.
  const bool by_samples = problem.samples >= 16 || chunks < 64;
  parallel_for(problem.samples, threaded && by_samples, context, [&](int64_t first, int64_t last) {
    Buffer buffer;
    auto* packed =
        buffer.get_as<Pixel<Sum, kChannels>>(kChannels > 1 ? blocks * problem.pixels : 0);
    for (int64_t sample = first; sample < last; ++sample) {
      for (int64_t block = 0; block < blocks && kChannels > 1; ++block) {
        pack(problem.input, sample, piece(block, kChannels, problem.channels), {0, problem.pixels},
             &packed[block * problem.pixels]);
      }
      parallel_for(chunks, threaded, context, [&](int64_t begin, int64_t end) {
        gather(problem, sample, {begin, end}, packed);
      });
    }
  });
}

/// The input's gradient, for some blocks of channels that are numbered through all samples.
template <class Sum, int kChannels>
void scatter(const GridProblem& problem, Span numbers) {
  const auto dense = dense_strides(problem);
  Chunk<Sum> chunk(problem, dense.data());
  const int64_t blocks = ceil_div(problem.channels, kChannels);
  const int corners = problem.corners();
  Buffer buffer;
  auto* sums = buffer.get_as<Pixel<Sum, kChannels>>(problem.pixels);
  Lanes<Pixel<Sum, kChannels>> grads;
  for (int64_t number = numbers.begin; number < numbers.end; ++number) {
    const int64_t sample = number / blocks;
    const Span channels = piece(number % blocks, kChannels, problem.channels);
    std::fill_n(sums, problem.pixels, Pixel<Sum, kChannels>{});
    for (int64_t first = 0; first < problem.points; first += kChunk) {
      const Span points = piece(first / kChunk, kChunk, problem.points);
      chunk.locate(sample, points);
      pack(problem.output, sample, channels, points, grads.data());
      for (int corner = 0; corner < corners; ++corner) {
        for (int i = 0; i < chunk.count; ++i) {
          const Sum weight = chunk.weights[corner][i];
          if (weight != 0) sums[chunk.offsets[corner][i]].lanes += weight * grads[i].lanes;
        }
      }
    }
    unpack(sums, problem.grad_input, sample, channels, {0, problem.pixels});
  }
}

template <class Sum>
void run_as(const GridProblem& problem, const Context& context) {
  const int64_t taps = int64_t{problem.points} * problem.corners();
  const bool threaded = problem.samples * problem.channels * taps >= kThreadedTaps;
  if (problem.direction == Direction::kForward || problem.grad_grid.data != nullptr) {
    // Packing reads every pixel, which only pays if the points do too, or if it is a plain copy.
    const bool packs = problem.channels > 2 &&
                       (problem.input.channel_stride == 1 ? 8 : 2) * taps >= problem.pixels;
    visit_blocks<Sum>(packs ? problem.channels : 1,
                      [&]<int kChannels>(Pixel<Sum, kChannels> /*block*/) {
                        gather_all<Sum, kChannels>(problem, threaded, context);
                      });
  }
  if (problem.grad_input.data == nullptr) return;
  visit_blocks<Sum>(problem.channels, [&]<int kChannels>(Pixel<Sum, kChannels> /*block*/) {
    parallel_for(problem.samples * ceil_div(problem.channels, kChannels), threaded, context,
                 [&](int64_t begin, int64_t end) {
                   scatter<Sum, kChannels>(problem, {begin, end});
                 });
  });
}

void run(const GridProblem& problem, const Context& context) {
  problem.input.type == DType::kFloat64 ? run_as<double>(problem, context)
                                        : run_as<float>(problem, context);
}

}  // namespace
}  // namespace tenscale::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenscale::detail::cpu {

HWY_EXPORT(run);

void sample_grid(const GridProblem& problem, const Context& context) {
  HWY_DYNAMIC_DISPATCH(run)(problem, context);
}

}  // namespace tenscale::detail::cpu
#endif
