#include "cpu/loss/tiles.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "base/scalar.h"
#include "cpu/loss/softmax.h"
#include "cpu/runs.h"

namespace tenscale::detail::cpu {

LossTiles::LossTiles(const LossProblem& problem)
    : resizes_(problem.resizes()), has_negative_taps_(resizes_ && problem.has_negative_taps()) {
  const int64_t classes = problem.logits.shape[1];
  if (resizes_) {
    block = pitch = problem.pixels;
    // A few classes share each pass over the labels' arrays, and a cache line of them if they come
    // last, unless the planes are huge.
    const bool come_last = problem.logits.strides[1] == 1;
    const int64_t for_lines = std::min<int64_t>(come_last ? 16 : 4, (8 << 20) / block);
    group = even_piece(classes, std::max({(64 << 10) / block, for_lines, int64_t{1}}));
  } else {
    // Blocks may cut through samples, so they fill the vectors and stay in the cache.
    block = std::clamp<int64_t>(problem.logits.shape[0] * problem.pixels, 1, 1024);
    group = std::min<int64_t>(classes, 16);
    // Rows that lay a power of two apart would evict one another.
    pitch = block + kMostLanes;
  }
  logits_ = side(problem, Direction::kForward);
  if (problem.direction == Direction::kBackward) gradient_ = side(problem, Direction::kBackward);
}

LossTiles::Side LossTiles::side(const LossProblem& problem, Direction direction) const {
  const Layout& layout = direction == Direction::kForward ? problem.logits : problem.grad_logits;
  Side made{layout.dtype, layout.strides[0], layout.strides[1]};
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (axis != 1) made.labels.append(layout.shape[axis], layout.strides[axis]);
  }
  if (!resizes_) return made;
  made.whole = problem.resize(group, direction);
  if (const int64_t rest = layout.shape[1] % group) made.last = problem.resize(rest, direction);
  return made;
}

int64_t LossTiles::offset(const Side& side, const LossTile& tile, int64_t number) const {
  const int64_t sample = tile.labels.begin / block;
  return (sample * side.sample_stride + number * side.class_stride) * size_of(side.type);
}

template <bool kLoads>
void LossTiles::copy(const Side& side, void* tensor, const LossTile& tile) const {
  visit_floats(side.type, [&]<class T>(T /*element*/) {
    using Sum = std::conditional_t<std::is_same_v<T, double>, double, float>;
    const auto move = [](T& element, Sum& sum) {
      if constexpr (kLoads) sum = widen<Sum>(element);
      if constexpr (!kLoads) element = narrow<T>(sum);
    };
    const int64_t step = side.labels.inner_stride();
    const int64_t stride = side.class_stride;
    const int64_t classes = tile.classes.size();
    const int64_t rows_apart = pitch;
    for (Run run(side.labels, tile.labels); run.count > 0; run.advance()) {
      const int64_t count = run.count;
      T* first = static_cast<T*>(tensor) + run.offset + tile.classes.begin * stride;
      Sum* sums = static_cast<Sum*>(tile.sums) + (run.begin - tile.labels.begin);
      if (count < classes / 2 || (classes > 4 && std::abs(stride) < std::abs(step))) {
        for (int64_t i = 0; i < count; ++i) {
          for (int64_t c = 0; c < classes; ++c)
            move(first[i * step + c * stride], sums[c * rows_apart + i]);
        }
        continue;
      }
      for (int64_t c = 0; c < classes; ++c, first += stride, sums += rows_apart) {
        if constexpr (std::is_same_v<T, Sum>) {
          if (step == 1) {
            std::copy_n(kLoads ? first : sums, count, kLoads ? sums : first);
            continue;
          }
        }
        for (int64_t i = 0; i < count; ++i) move(first[i * step], sums[i]);
      }
    }
  });
}

void LossTiles::load(const void* logits, const LossTile& tile, const Context& context) const {
  if (!resizes_) return copy<true>(logits_, const_cast<void*>(logits), tile);
  const auto* from = static_cast<const std::byte*>(logits);
  (tile.classes.size() == group ? logits_.whole : logits_.last)
      ->run({from + offset(logits_, tile, tile.classes.begin), tile.sums}, context);
}

void LossTiles::store(const LossTile& tile, void* grad_logits, const Context& context) const {
  if (!resizes_) return copy<false>(gradient_, grad_logits, tile);
  auto* to = static_cast<std::byte*>(grad_logits);
  (tile.classes.size() == group ? gradient_.whole : gradient_.last)
      ->run({tile.sums, to + offset(gradient_, tile, tile.classes.begin)}, context);
}

bool LossTiles::is_masked(const void* logits, const LossTile& tile, int64_t number) const {
  return has_negative_taps_ && visit_floats(logits_.type, [&]<class T>(T /*element*/) {
           const auto* first =
               static_cast<const std::byte*>(logits) + offset(logits_, tile, number);
           return widen<double>(*reinterpret_cast<const T*>(first)) ==
                  -std::numeric_limits<double>::infinity();
         });
}

std::size_t LossTiles::bytes() const {
  return resizes_ ? 4 * logits_.whole->bytes() : sizeof(*this);
}

}  // namespace tenscale::detail::cpu
