// The loss, a tile at a time: a vector kernel works on its logits in scratch memory, and backward
// replaces them by their gradient.
#include <algorithm>
#include <limits>
#include <mutex>
#include <numeric>

#include "base/parallel.h"
#include "base/scalar.h"
#include "cpu/backend.h"
#include "cpu/loss/softmax.h"
#include "cpu/loss/tiles.h"
#include "cpu/runs.h"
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

class Loss final : public LossPlan {
 public:
  explicit Loss(const LossProblem& problem)
      : direction(problem.direction),
        is_float64(problem.logits.dtype == DType::kFloat64),
        labels(problem.logits.shape[0] * problem.pixels),
        classes(problem.logits.shape[1]),
        tiles(problem) {}

  [[nodiscard]] BadIndex run(const LossOperands& operands, const Context& context) const override;

  [[nodiscard]] std::size_t bytes() const override { return tiles.bytes(); }

  Direction direction;
  bool is_float64;
  /// Of all samples.
  int64_t labels;
  int64_t classes;
  LossTiles tiles;
};

template <class Sum>
class LossRun {
 public:
  LossRun(const Loss& plan, const LossOperands& operands, const Context& context)
      : plan_(plan),
        operands_(operands),
        context_(context),
        blocks_(ceil_div(plan.labels, plan.tiles.block)),
        chunks_(ceil_div(plan.tiles.block, kChunk)),
        is_forward_(plan.direction == Direction::kForward),
        weights_(class_weights()),
        smoothing_(operands.label_smoothing, plan.classes,
                   std::accumulate(weights_.begin(), weights_.end(), Sum{0})),
        peaks_(static_cast<Sum*>(operands.state)),
        inverses_(peaks_ + plan.labels),
        total_weight_(inverses_[plan.labels]),
        totals_(is_forward_ ? blocks_ * chunks_ : 0) {}

  BadIndex run() {
    // A few large blocks are better shared by their labels.
    const bool by_blocks =
        plan_.labels * plan_.classes >= 16 * kChunk && (blocks_ >= 16 || chunks_ < 8);
    parallel_for(blocks_, by_blocks, context_, [&](int64_t begin, int64_t end) {
      const LossTiles& tiles = plan_.tiles;
      const int64_t length = round_up(tiles.block, kMostLanes);
      Buffer buffer;
      Sum* first = buffer.get_as<Sum>(5 * length + tiles.group * tiles.pitch + kMostLanes);
      const LabelArrays<Sum> arrays{first, first + length, first + 2 * length, first + 3 * length,
                                    first + 4 * length};
      for (int64_t block = begin; block < end; ++block)
        run_block(piece(block, tiles.block, plan_.labels), arrays, first + 5 * length);
    });
    if (!is_forward_) return std::nullopt;
    Total all;
    for (const Total& total : totals_) all = {all.loss + total.loss, all.weight + total.weight};
    total_weight_ = static_cast<Sum>(all.weight);
    if (operands_.reduction != Reduction::kNone) {
      write(operands_.loss, 0,
            operands_.reduction == Reduction::kMean ? all.loss / all.weight : all.loss);
    }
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
  void for_each_chunk(Span labels, Use use) const {
    parallel_for(chunks_, chunks_ >= 8, context_, [&](int64_t begin, int64_t end) {
      for (int64_t chunk = begin; chunk < end; ++chunk) use(piece(chunk, kChunk, labels.size()));
    });
  }

  void run_block(Span labels, const LabelArrays<Sum>& arrays, Sum* sums) {
    const LossTiles& tiles = plan_.tiles;
    // Whole vectors reach beyond the last label.
    const int64_t count = labels.size();
    for (Sum* array : {arrays.labels, arrays.peaks, arrays.first, arrays.second, arrays.third})
      std::fill(array + count, array + round_up(count, kMostLanes), 0);
    for (int64_t row = 0; row < tiles.group; ++row)
      std::fill_n(sums + row * tiles.pitch + count, kMostLanes, 0);
    for_each_chunk(labels, [&](Span range) {
      read_labels(labels.begin, range, arrays.labels);
      is_forward_ ? start_forward(range, arrays) : start_backward(labels.begin, range, arrays);
    });
    std::vector<ClassLogits<Sum>> group;
    Sum earlier_weights = 0;
    for (int64_t first = 0; first < plan_.classes; first += tiles.group) {
      const LossTile tile{labels, {first, std::min(first + tiles.group, plan_.classes)}, sums};
      tiles.load(operands_.logits, tile, context_);
      group.clear();
      for (int64_t number = first; number < tile.classes.end; ++number) {
        group.push_back({sums + (number - first) * tiles.pitch, static_cast<Sum>(number),
                         weights_[number], earlier_weights, smoothing_.spread != 0,
                         tiles.is_masked(operands_.logits, tile, number)});
        earlier_weights += weights_[number];
      }
      for_each_chunk(labels, [&](Span range) {
        for (const ClassLogits<Sum>& one : group) run_softmax(plan_.direction, one, arrays, range);
      });
      if (!is_forward_) tiles.store(tile, operands_.grad_logits, context_);
    }
    if (is_forward_)
      for_each_chunk(labels, [&](Span range) { finish(labels.begin, range, arrays); });
  }

  /// `before` is the number of labels in earlier blocks.
  void read_labels(int64_t before, Span range, Sum* labels) {
    BadIndex bad;
    visit_type(operands_.target.type, [&]<class T>(T /*element*/) {
      const auto* all = static_cast<const T*>(operands_.target.data);
      const int64_t ignored = operands_.ignore_index;
      const int64_t classes = plan_.classes;
      const int64_t step = operands_.target.walk.inner_stride();
      for (Run run(operands_.target.walk, {before + range.begin, before + range.end});
           run.count > 0; run.advance()) {
        for (int64_t i = 0; i < run.count; ++i) {
          const auto label = widen<int64_t>(all[run.offset + i * step]);
          const bool counts = label != ignored && label >= 0 && label < classes;
          if (!counts && label != ignored) bad = std::max(bad, BadIndex(label));
          labels[run.begin - before + i] = static_cast<Sum>(counts ? label : -1);
        }
      }
    });
    if (!bad) return;
    const std::lock_guard lock(mutex_);
    bad_ = std::max(bad_, bad);
  }

  void start_forward(Span range, const LabelArrays<Sum>& arrays) const {
    std::fill_n(arrays.peaks + range.begin, range.size(), std::numeric_limits<Sum>::lowest());
    for (Sum* array : {arrays.first, arrays.second, arrays.third})
      std::fill_n(array + range.begin, range.size(), 0);
  }

  void start_backward(int64_t before, Span range, const LabelArrays<Sum> arrays) const {
    const bool has_own = operands_.reduction == Reduction::kNone;
    Sum common = has_own ? 0 : read<Sum>(operands_.loss, 0);
    if (operands_.reduction == Reduction::kMean) common /= total_weight_;
    std::copy_n(peaks_ + before + range.begin, range.size(), arrays.peaks + range.begin);
    const Smoothing<Sum> smoothing = smoothing_;
    for (int64_t i = range.begin; i < range.end; ++i) {
      const auto label = static_cast<int64_t>(arrays.labels[i]);
      const Sum grad = label < 0 ? 0 : has_own ? read<Sum>(operands_.loss, before + i) : common;
      const Sum weight = label < 0 ? 0 : weights_[label];
      arrays.first[i] = grad * smoothing.total(weight) * inverses_[before + i];
      arrays.second[i] = grad * smoothing.kept * weight;
      arrays.third[i] = grad * smoothing.spread;
    }
  }

  void finish(int64_t before, Span range, const LabelArrays<Sum> arrays) {
    std::copy_n(arrays.peaks + range.begin, range.size(), peaks_ + before + range.begin);
    const Smoothing<Sum> smoothing = smoothing_;
    take_logarithms(arrays.first + range.begin, inverses_ + before + range.begin, range.size());
    Sum* losses = arrays.first;
    Total total;
    for (int64_t i = range.begin; i < range.end; ++i) {
      const auto label = static_cast<int64_t>(arrays.labels[i]);
      const Sum weight = label < 0 ? 0 : weights_[label];
      const Softmax<Sum> softmax{arrays.peaks[i], arrays.first[i], arrays.second[i],
                                 arrays.third[i]};
      losses[i] = label < 0 ? 0 : smoothing.loss(softmax, weight);
      total = {total.loss + losses[i], total.weight + weight};
    }
    totals_[before / plan_.tiles.block * chunks_ + range.begin / kChunk] = total;
    for (int64_t i = range.begin; i < range.end && operands_.reduction == Reduction::kNone; ++i)
      write(operands_.loss, before + i, losses[i]);
  }

  const Loss& plan_;
  const LossOperands& operands_;
  const Context& context_;
  int64_t blocks_;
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
  return is_float64 ? LossRun<double>(*this, operands, context).run()
                    : LossRun<float>(*this, operands, context).run();
}

}  // namespace

std::unique_ptr<LossPlan> prepare_loss(const LossProblem& problem) {
  return std::make_unique<Loss>(problem);
}

}  // namespace tenscale::detail::cpu
