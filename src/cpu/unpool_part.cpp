#include "cpu/unpool_part.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/dtype.h"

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
  Span positions;
  int64_t unpooled_positions;

  /// Calls `visit(pooled element, unpooled element)`, or `skip(pooled element)` for a bad index.
  /// It goes through `kStreams` stretches side by side, which memory serves faster but which is out
  /// of order.
  template <int kStreams, class Visit, class Skip>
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
      const int64_t length = kStreams > 1 ? positions.size() / kStreams : 0;
      for (int64_t element = positions.begin; element < positions.begin + length; ++element) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < kStreams; ++i) one(element + i * length, 1, 0);
      }
      for (int64_t element = positions.begin + kStreams * length; element < positions.end;
           ++element) {
        one(element, 1, 0);
      }
      return bad;
    }
    for (int64_t first = positions.begin * channels; first < positions.end * channels;
         first += channels) {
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
  [[nodiscard]] BadIndex scatter(UnpoolPart& part) const {
    constexpr int64_t kClearedAhead = 2048 / sizeof(T);
    const Span owned = part.owned;
    int64_t cleared = part.cleared;
    const auto clear_to = [&](int64_t end) {
      if (end > cleared) clear({std::exchange(cleared, end), end});
    };
    // It only holds what is both owned and cleared, so that one test serves most elements.
    Span ready;
    Span reach{INT64_MAX, 0};
    const BadIndex bad = for_each_index<1>(
        [&](int64_t from, int64_t to) {
          if (to < ready.begin || to >= ready.end) [[unlikely]] {
            reach = {std::min(reach.begin, to), std::max(reach.end, to + 1)};
            if (to < owned.begin || to >= owned.end) return;
            const int64_t end = std::min(to + kClearedAhead, owned.end);
            clear_to(end);
            reach.end = std::max(reach.end, end);
            ready = {std::max(reach.begin, owned.begin), std::max(ready.end, end)};
          }
          destination[unpooled.offset(to)] = source[pooled.offset(from)];
        },
        [](int64_t /*from*/) {});
    clear_to(part.must_clear);
    part.cleared = cleared;
    part.reach = reach;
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
BadIndex run_part(const UnpoolProblem& problem, const UnpoolData& data, UnpoolPart& part) {
  const bool forward = problem.direction == Direction::kForward;
  const auto run = [&]<class Within>(Within pooled, Within indexed, Within unpooled) {
    const Group<T, Index, Within> group{
        static_cast<const T*>(data.source) +
            (forward ? problem.pooled : problem.unpooled).group.offset(part.group),
        static_cast<const Index*>(data.indices) + problem.indices.group.offset(part.group),
        static_cast<T*>(data.destination) +
            (forward ? problem.unpooled : problem.pooled).group.offset(part.group),
        pooled,
        indexed,
        unpooled,
        problem.channels,
        part.pooled_positions,
        problem.unpooled_positions};
    return forward ? group.scatter(part) : group.gather();
  };
  if (problem.is_contiguous()) return run(Contiguous{}, Contiguous{}, Contiguous{});
  return run(problem.pooled.within, problem.indices.within, problem.unpooled.within);
}

}  // namespace

BadIndex unpool_part(const UnpoolProblem& problem, const UnpoolData& data, UnpoolPart& part) {
  return visit_size(problem.element_bytes, [&]<class T>(T /*element*/) {
    return problem.index_bytes == 4 ? run_part<T, int32_t>(problem, data, part)
                                    : run_part<T, int64_t>(problem, data, part);
  });
}

}  // namespace tenscale::detail::cpu
