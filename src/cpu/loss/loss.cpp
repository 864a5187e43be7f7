// The loss, a few classes at a time: the usual resize makes their logits in scratch memory, a
// vector kernel works on those, and backward the transposed resize takes them from there.
#include <algorithm>
#include <limits>
#include <mutex>
#include <numeric>

#include "base/parallel.h"
#include "base/scalar.h"
#include "cpu/backend.h"
#include "cpu/loss/softmax.h"
#include "cpu/scratch.h"

namespace tenscale::detail::cpu {
namespace {

/// Threads take so many labels at a time, and their losses are summed together first.
constexpr int64_t kChunk = 4096;

template <class Value>
Value read(const Entries& entries, int64_t index) {
  return visit_type(entries.type, [&]<class T>(T /*element*/) {
    return widen<Value>(static_cast<const T*>(entries.data)[entries.walk.offset(index)]);
  });
}

template <class Value>
void write(const Entries& entries, int64_t index, Value value) {
  visit_floats(entries.type, [&]<class T>(T /*element*/) {
    static_cast<T*>(entries.data)[entries.walk.offset(index)] = narrow<T>(value);
  });
}

struct Resizes {
  std::unique_ptr<Operation> forward;
  std::unique_ptr<Operation> backward;
};

class Loss final : public LossPlan {
 public:
  explicit Loss(const LossProblem& planned) : problem(planned), classes(planned.logits.shape[1]) {
    // A few classes share each pass over the labels' arrays, and a cache line of them if they come
    // last, unless the planes are huge.
    const bool come_last = planned.logits.strides[1] == 1;
    const int64_t for_lines = std::min<int64_t>(come_last ? 16 : 4, (8 << 20) / planned.pixels);
    group = even_piece(classes, std::max({(64 << 10) / planned.pixels, for_lines, int64_t{1}}));
    const auto plan = [&](int64_t count) {
      const bool is_forward = planned.direction == Direction::kForward;
      return Resizes{planned.resize(count, Direction::kForward),
                     is_forward ? nullptr : planned.resize(count, Direction::kBackward)};
    };
    whole_group = plan(group);
    if (classes % group != 0) last_group = plan(classes % group);
  }

  [[nodiscard]] BadIndex run(const LossOperands& operands, const Context& context) const override;

  [[nodiscard]] std::size_t bytes() const override { return 4 * whole_group.forward->bytes(); }

  LossProblem problem;
  int64_t classes;
  /// The classes that are resized together.
  int64_t group;
  Resizes whole_group;
  Resizes last_group;
};

template <class Sum>
class LossRun {
 public:
  LossRun(const Loss& plan, const LossOperands& operands, const Context& context)
      : plan_(plan),
        operands_(operands),
        context_(context),
        samples_(plan.problem.logits.shape[0]),
        pixels_(plan.problem.pixels),
        chunks_(ceil_div(pixels_, kChunk)),
        is_forward_(plan.problem.direction == Direction::kForward),
        weights_(class_weights()),
        smoothing_(operands.label_smoothing, plan.classes,
                   std::accumulate(weights_.begin(), weights_.end(), Sum{0})),
        peaks_(static_cast<Sum*>(operands.state)),
        inverses_(peaks_ + samples_ * pixels_),
        total_weight_(inverses_[samples_ * pixels_]),
        totals_(is_forward_ ? samples_ * chunks_ : 0) {}

  BadIndex run() {
    // A few large samples are better shared by their labels.
    const bool by_samples =
        samples_ * pixels_ * plan_.classes >= 16 * kChunk && (samples_ >= 16 || chunks_ < 8);
    parallel_for(samples_, by_samples, context_, [&](int64_t begin, int64_t end) {
      const int64_t length = round_up(pixels_, kMostLanes);
      const int64_t count = 5 * length + plan_.group * pixels_ + kMostLanes;
      Buffer buffer;
      Sum* first = buffer.get_as<Sum>(count);
      // Whole vectors reach beyond the last label.
      for (int64_t i = 0; i < 5; ++i)
        std::fill(first + i * length + pixels_, first + (i + 1) * length, 0);
      std::fill_n(first + count - kMostLanes, kMostLanes, 0);
      const LabelArrays<Sum> arrays{first, first + length, first + 2 * length, first + 3 * length,
                                    first + 4 * length};
      for (int64_t sample = begin; sample < end; ++sample)
        run_sample(sample, arrays, first + 5 * length);
    });
    if (!is_forward_) return std::nullopt;
    Total all;
    for (const Total& total : totals_) all = {all.loss + total.loss, all.weight + total.weight};
    total_weight_ = static_cast<Sum>(all.weight);
    if (operands_.reduction != Reduction::kNone) {
      write(operands_.loss, 0,
            operands_.reduction == Reduction::kMean ? all.loss / all.weight : all.loss);
    }
    if (bad_ && operands_.all_valid != nullptr) *operands_.all_valid = false;
    return bad_;
  }

 private:
  struct Total {
    double loss = 0;
    double weight = 0;
  };

  [[nodiscard]] std::vector<Sum> class_weights() const {
    std::vector<Sum> weights(plan_.classes, 1);
    for (int64_t i = 0; i < plan_.classes && operands_.weight.data != nullptr; ++i)
      weights[i] = read<Sum>(operands_.weight, i);
    return weights;
  }

  template <class Use>
  void for_each_chunk(Use use) const {
    parallel_for(chunks_, chunks_ >= 8, context_, [&](int64_t begin, int64_t end) {
      for (int64_t chunk = begin; chunk < end; ++chunk) use(piece(chunk, kChunk, pixels_));
    });
  }

  void run_sample(int64_t sample, const LabelArrays<Sum>& arrays, Sum* logits) {
    const LossProblem& problem = plan_.problem;
    for_each_chunk([&](Span range) { start(sample * pixels_, range, arrays); });
    const auto offset_in = [&](const Layout& layout, int64_t number) {
      return (sample * layout.strides[0] + number * layout.strides[1]) * size_of(layout.dtype);
    };
    std::vector<ClassLogits<Sum>> group;
    Sum earlier_weights = 0;
    for (int64_t first = 0; first < plan_.classes; first += plan_.group) {
      const int64_t end = std::min(first + plan_.group, plan_.classes);
      const Resizes& resizes = end - first == plan_.group ? plan_.whole_group : plan_.last_group;
      auto* source = static_cast<std::byte*>(const_cast<void*>(operands_.logits));
      resizes.forward->run({source + offset_in(problem.logits, first), logits}, context_);
      group.clear();
      for (int64_t number = first; number < end; ++number) {
        const Sum corner =
            read<Sum>({source + offset_in(problem.logits, number), problem.logits.dtype, {}}, 0);
        group.push_back({logits + (number - first) * pixels_, static_cast<Sum>(number),
                         weights_[number], earlier_weights, smoothing_.spread != 0,
                         corner == -std::numeric_limits<Sum>::infinity()});
        earlier_weights += weights_[number];
      }
      for_each_chunk([&](Span range) {
        for (const ClassLogits<Sum>& one : group)
          run_softmax(problem.direction, one, arrays, range);
      });
      if (is_forward_) continue;
      resizes.backward->run({logits, static_cast<std::byte*>(operands_.grad_logits) +
                                         offset_in(problem.grad_logits, first)},
                            context_);
    }
    if (is_forward_) for_each_chunk([&](Span range) { finish(sample, range, arrays); });
  }

  /// `before` is the number of labels in earlier samples.
  void start(int64_t before, Span range, const LabelArrays<Sum>& arrays) {
    const Reduction reduction = operands_.reduction;
    Sum common = is_forward_ || reduction == Reduction::kNone ? 0 : read<Sum>(operands_.loss, 0);
    if (!is_forward_ && reduction == Reduction::kMean) common /= total_weight_;
    std::array<int64_t, kChunk> labels;
    visit_type(operands_.target.type, [&]<class T>(T /*element*/) {
      const Walk walk = operands_.target.walk;
      const auto* all = static_cast<const T*>(operands_.target.data);
      for (int64_t i = range.begin; i < range.end; ++i)
        labels[i - range.begin] = widen<int64_t>(all[walk.offset(before + i)]);
    });
    for (int64_t i = range.begin; i < range.end; ++i) {
      const int64_t label = labels[i - range.begin];
      const bool counts = label != operands_.ignore_index && label >= 0 && label < plan_.classes;
      if (!counts && label != operands_.ignore_index) {
        const std::lock_guard lock(mutex_);
        bad_ = std::max(bad_, BadIndex(label));
      }
      arrays.labels[i] = counts ? static_cast<Sum>(label) : -1;
      arrays.peaks[i] = is_forward_ ? std::numeric_limits<Sum>::lowest() : peaks_[before + i];
      const bool has_own = !is_forward_ && reduction == Reduction::kNone;
      const Sum grad = !counts ? 0 : has_own ? read<Sum>(operands_.loss, before + i) : common;
      const Sum weight = counts ? weights_[label] : 0;
      arrays.first[i] = is_forward_ ? 0 : grad * smoothing_.total(weight) * inverses_[before + i];
      arrays.second[i] = is_forward_ ? 0 : grad * smoothing_.kept * weight;
      arrays.third[i] = grad * smoothing_.spread;
    }
  }

  void finish(int64_t sample, Span range, const LabelArrays<Sum>& arrays) {
    Total total;
    for (int64_t i = range.begin; i < range.end; ++i) {
      const int64_t index = sample * pixels_ + i;
      peaks_[index] = arrays.peaks[i];
      inverses_[index] = 1 / arrays.first[i];
      Sum loss = 0;
      if (arrays.labels[i] >= 0) {
        const Sum weight = weights_[static_cast<int64_t>(arrays.labels[i])];
        loss = smoothing_.loss(
            {arrays.peaks[i], arrays.first[i], arrays.second[i], arrays.third[i]}, weight);
        total = {total.loss + loss, total.weight + weight};
      }
      if (operands_.reduction == Reduction::kNone) write(operands_.loss, index, loss);
    }
    totals_[sample * chunks_ + range.begin / kChunk] = total;
  }

  const Loss& plan_;
  const LossOperands& operands_;
  const Context& context_;
  int64_t samples_;
  int64_t pixels_;
  int64_t chunks_;
  bool is_forward_;
  std::vector<Sum> weights_;
  Smoothing<Sum> smoothing_;
  /// The three parts of the state.
  Sum* peaks_;
  Sum* inverses_;
  Sum& total_weight_;
  std::vector<Total> totals_;
  std::mutex mutex_;
  BadIndex bad_;
};

BadIndex Loss::run(const LossOperands& operands, const Context& context) const {
  return problem.logits.dtype == DType::kFloat64 ? LossRun<double>(*this, operands, context).run()
                                                 : LossRun<float>(*this, operands, context).run();
}

}  // namespace

std::unique_ptr<LossPlan> prepare_loss(const LossProblem& problem) {
  return std::make_unique<Loss>(problem);
}

}  // namespace tenscale::detail::cpu
