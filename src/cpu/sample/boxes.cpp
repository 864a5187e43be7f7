// roi_align. A thread takes one block of channels of one sample, and its boxes in order. Highway
// includes this file again for each instruction set, and the compiler vectorises its loops.
#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/parallel.h"
#include "base/scalar.h"
#include "base/vector_targets.h"
#include "cpu/backend.h"
#include "cpu/runs.h"
#include "cpu/scratch.h"
#include "problem/box_taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sample/boxes.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenscale::detail::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/sample/packing-inl.h"

/// The non-zero taps of one box.
template <class Sum>
class BoxTaps {
 public:
  struct Tap {
    int64_t offset;
    Sum weight;
  };

  explicit BoxTaps(const RoiProblem& problem)
      : problem_(problem),
        list_(std::max(BoxAxis<Sum>::list_length(problem, 0),
                       BoxAxis<Sum>::list_length(problem, 1))) {}

  HWY_NOINLINE void make(const Sum (&box)[5], const int64_t* strides) {
    for (int axis = 0; axis < 2; ++axis) {
      const BoxAxis<Sum> along(problem_, axis, box);
      taps_[axis].clear();
      bounds_[axis].assign(1, 0);
      for (int32_t bin = 0; bin < problem_.bins[axis]; ++bin) {
        const Span inputs = along.weigh(bin, list_.data());
        for (int64_t input = inputs.begin; input < inputs.end; ++input) {
          const Sum weight = list_[along.shift(bin) + input];
          if (weight != 0) taps_[axis].push_back({input * strides[axis], weight});
        }
        bounds_[axis].push_back(taps_[axis].size());
      }
    }
  }

  /// Calls `visit(bin, offset, weight)`, bin by bin.
  template <class Visit>
  HWY_INLINE void for_each(Visit visit) const {
    for (int64_t y = 0, bin = 0; y < problem_.bins[0]; ++y) {
      for (int64_t x = 0; x < problem_.bins[1]; ++x, ++bin) {
        for (const Tap& row : of(0, y)) {
          for (const Tap& column : of(1, x))
            visit(bin, row.offset + column.offset, row.weight * column.weight);
        }
      }
    }
  }

 private:
  [[nodiscard]] std::span<const Tap> of(int axis, int64_t bin) const {
    return {taps_[axis].data() + bounds_[axis][bin], taps_[axis].data() + bounds_[axis][bin + 1]};
  }

  const RoiProblem& problem_;
  std::vector<Sum> list_;
  std::array<std::vector<Tap>, 2> taps_;
  std::array<std::vector<std::size_t>, 2> bounds_;
};

template <class Sum>
struct Box {
  Sum numbers[5];
  int64_t index;
};

/// The boxes of each sample, and then those that name none.
template <class Sum>
std::vector<std::vector<Box<Sum>>> boxes_by_sample(const RoiProblem& problem) {
  std::vector<std::vector<Box<Sum>>> lists(problem.samples + 1);
  visit_floats(problem.boxes.type, [&]<class T>(T /*element*/) {
    for (int64_t index = 0; index < problem.box_count; ++index) {
      Box<Sum> box{{}, index};
      for (int i = 0; i < 5; ++i) box.numbers[i] = widen<Sum>(*problem.boxes.at<T>(index, i));
      const int64_t sample = sample_of(problem, box.numbers);
      lists[sample < 0 ? problem.samples : sample].push_back(box);
    }
  });
  return lists;
}

template <class Sum, int kChannels>
class Pooler {
 public:
  explicit Pooler(const RoiProblem& problem)
      : problem_(problem),
        pixels_(int64_t{problem.lengths[0]} * problem.lengths[1]),
        dense_strides_{problem.lengths[1], 1},
        taps_(problem),
        bins_(int64_t{problem.bins[0]} * problem.bins[1]) {}

  void forward(int64_t sample, Span channels, std::span<const Box<Sum>> boxes) {
    // Packing reads every pixel, which only pays if the bins read about as many.
    const bool exists = sample < problem_.samples;
    const bool packs = exists && 16 * std::ssize(boxes) * std::ssize(bins_) >= pixels_;
    if (packs) {
      pack(problem_.image, sample, channels, {0, pixels_}, image_);
    }
    for (const Box<Sum>& box : boxes) {
      std::ranges::fill(bins_, Block{});
      if (exists) taps_.make(box.numbers, packs ? dense_strides_ : problem_.image.strides);
      if (packs)
        taps_.for_each([&](int64_t bin, int64_t offset, Sum weight) {
          bins_[bin].lanes += weight * image_[offset].lanes;
        });
      if (exists && !packs) add_in_place(sample, channels);
      unpack(bins_.data(), problem_.pooled, box.index, channels, {0, std::ssize(bins_)});
    }
  }

  void backward(int64_t sample, Span channels, std::span<const Box<Sum>> boxes) {
    std::fill_n(image_, pixels_, Block{});
    for (const Box<Sum>& box : boxes) {
      taps_.make(box.numbers, dense_strides_);
      pack(problem_.pooled, box.index, channels, {0, std::ssize(bins_)}, bins_.data());
      taps_.for_each([&](int64_t bin, int64_t offset, Sum weight) {
        image_[offset].lanes += weight * bins_[bin].lanes;
      });
    }
    unpack(image_, problem_.image, sample, channels, {0, pixels_});
  }

 private:
  using Block = Pixel<Sum, kChannels>;

  void add_in_place(int64_t sample, Span channels) {
    visit_floats(problem_.image.type, [&]<class T>(T /*element*/) {
      for (int64_t c = 0; c < channels.size(); ++c) {
        const T* plane = problem_.image.template at<T>(sample, channels.begin + c);
        Sum* sums = reinterpret_cast<Sum*>(bins_.data()) + c;
        taps_.for_each([&](int64_t bin, int64_t offset, Sum weight) {
          sums[bin * kChannels] += weight * widen<Sum>(plane[offset]);
        });
      }
    });
  }

  const RoiProblem& problem_;
  int64_t pixels_;
  int64_t dense_strides_[2];
  BoxTaps<Sum> taps_;
  Buffer buffer_;
  Block* image_ = buffer_.get_as<Block>(pixels_);
  std::vector<Block> bins_;
};

template <class Sum>
void run_as(const RoiProblem& problem, const Context& context) {
  const auto lists = boxes_by_sample<Sum>(problem);
  const bool is_forward = problem.direction == Direction::kForward;
  const bool threaded =
      16 * problem.box_count * problem.channels * problem.bins[0] * problem.bins[1] >=
      kThreadedTaps;
  visit_blocks<Sum>(problem.channels, [&]<int kChannels>(Pixel<Sum, kChannels> /*block*/) {
    const int64_t samples = problem.samples + (is_forward ? 1 : 0);
    parallel_for(samples * ceil_div(problem.channels, kChannels), threaded, context,
                 [&](int64_t begin, int64_t end) {
                   Pooler<Sum, kChannels> pooler(problem);
                   // The samples change fastest, because some may have no boxes.
                   for (int64_t number = begin; number < end; ++number) {
                     const int64_t sample = number % samples;
                     const Span channels = piece(number / samples, kChannels, problem.channels);
                     is_forward ? pooler.forward(sample, channels, lists[sample])
                                : pooler.backward(sample, channels, lists[sample]);
                   }
                 });
  });
}

void run(const RoiProblem& problem, const Context& context) {
  problem.image.type == DType::kFloat64 ? run_as<double>(problem, context)
                                        : run_as<float>(problem, context);
}

}  // namespace
}  // namespace tenscale::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenscale::detail::cpu {

HWY_EXPORT(run);

void sample_boxes(const RoiProblem& problem, const Context& context) {
  HWY_DYNAMIC_DISPATCH(run)(problem, context);
}

}  // namespace tenscale::detail::cpu
#endif
