// Max-unpool. One thread takes a whole group in order, which makes the last duplicate win.
#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/parallel.h"
#include "cpu/backend.h"

namespace tenscale::detail::cpu {
namespace {

/// Stands in for a Walk when all three tensors are contiguous within a group.
struct Contiguous {
  [[nodiscard]] static int64_t offset(int64_t index) { return index; }
};

template <class T, class Index, class Within>
struct Group {
  const T* source;
  const Index* indices;
  T* destination;
  Within pooled;
  Within indexed;
  Within unpooled;
  int64_t channels;
  int64_t pooled_positions;
  int64_t unpooled_positions;

  /// Calls `visit(pooled element, unpooled element)`, or `skip(pooled element)` for a bad index.
  /// It goes through `kParts` parts side by side, which memory serves faster but which is out of
  /// order.
  template <int kParts, class Visit, class Skip>
  [[nodiscard]] BadIndex for_each_index(Visit visit, Skip skip) const {
    BadIndex bad;
    const auto one = [&](int64_t element, int64_t stride, int64_t channel) {
      const int64_t index = indices[indexed.offset(element)];
      if (index >= 0 && index < unpooled_positions) [[likely]] {
        visit(element, index * stride + channel);
      } else {
        bad = index;
        skip(element);
      }
    };
    if (channels == 1) {
      const int64_t part = kParts > 1 ? pooled_positions / kParts : 0;
      for (int64_t element = 0; element < part; ++element) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < kParts; ++i) one(element + i * part, 1, 0);
      }
      for (int64_t element = kParts * part; element < pooled_positions; ++element)
        one(element, 1, 0);
      return bad;
    }
    for (int64_t first = 0; first < pooled_positions * channels; first += channels) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        one(first + channel, channels, channel);
      }
    }
    return bad;
  }

  void clear(Span elements) const {
    if constexpr (std::is_same_v<Within, Contiguous>) {
      std::memset(destination + elements.begin, 0, elements.size() * sizeof(T));
    } else {
      for (int64_t i = elements.begin; i < elements.end; ++i) destination[unpooled.offset(i)] = 0;
    }
  }

  /// Zeros are written just ahead of the values, so that both meet in the cache.
  [[nodiscard]] BadIndex scatter() const {
    constexpr int64_t kClearedAhead = 2048 / sizeof(T);
    const int64_t total = unpooled_positions * channels;
    int64_t cleared = 0;
    const BadIndex bad = for_each_index<1>(
        [&](int64_t from, int64_t to) {
          if (to >= cleared) [[unlikely]] {
            const Span next{cleared, std::min(to + kClearedAhead, total)};
            clear(next);
            cleared = next.end;
          }
          destination[unpooled.offset(to)] = source[pooled.offset(from)];
        },
        [](int64_t /*from*/) {});
    clear({cleared, total});
    return bad;
  }

  [[nodiscard]] BadIndex gather() const {
    return for_each_index<2>(
        [&](int64_t to, int64_t from) {
          destination[pooled.offset(to)] = source[unpooled.offset(from)];
        },
        [&](int64_t to) { destination[pooled.offset(to)] = 0; });
  }
};

template <class T, class Index>
BadIndex run_group(const UnpoolProblem& problem, const UnpoolData& data, int64_t number) {
  const bool forward = problem.direction == Direction::kForward;
  const auto run = [&]<class Within>(Within pooled, Within indexed, Within unpooled) {
    const Group<T, Index, Within> group{
        static_cast<const T*>(data.source) +
            (forward ? problem.pooled : problem.unpooled).group.offset(number),
        static_cast<const Index*>(data.indices) + problem.indices.group.offset(number),
        static_cast<T*>(data.destination) +
            (forward ? problem.unpooled : problem.pooled).group.offset(number),
        pooled,
        indexed,
        unpooled,
        problem.channels,
        problem.pooled_positions,
        problem.unpooled_positions};
    return forward ? group.scatter() : group.gather();
  };
  if (problem.is_contiguous()) return run(Contiguous{}, Contiguous{}, Contiguous{});
  return run(problem.pooled.within, problem.indices.within, problem.unpooled.within);
}

}  // namespace

BadIndex unpool(const UnpoolProblem& problem, const UnpoolData& data, const Context& context) {
  const auto run = visit_size(problem.element_bytes, [&]<class T>(T /*element*/) {
    return problem.index_bytes == 4 ? run_group<T, int32_t> : run_group<T, int64_t>;
  });
  const int64_t bytes = problem.groups * problem.channels * problem.element_bytes *
                        (problem.pooled_positions + problem.unpooled_positions);
  BadIndex any_bad;
  std::mutex mutex;
  parallel_for(problem.groups, bytes >= Tuning().threaded_bytes, context,
               [&](int64_t begin, int64_t end) {
                 for (int64_t group = begin; group < end; ++group) {
                   if (const BadIndex bad = run(problem, data, group)) {
                     const std::lock_guard lock(mutex);
                     any_bad = std::max(any_bad, bad);
                   }
                 }
               });
  if (any_bad && data.all_valid != nullptr) *data.all_valid = false;
  return any_bad;
}

}  // namespace tenscale::detail::cpu
