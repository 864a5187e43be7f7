#include "cpu/unpool/stretch.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/dtype.h"
#include "cpu/runs.h"

namespace tenscale::detail::cpu {
namespace {

/// Stands in for a Walk when all three tensors are contiguous within a group.
struct Contiguous {
  explicit Contiguous(const Walk& /*dense*/) {}
  [[nodiscard]] static int64_t offset(int64_t index) { return index; }
};

/// A Span in the form that one comparison tests.
struct CountedSpan {
  int64_t begin = 0;
  int64_t size = 0;

  [[nodiscard]] bool holds(int64_t number) const {
    return static_cast<uint64_t>(number - begin) < static_cast<uint64_t>(size);
  }
};

/// Writes zeros just ahead of the values, so that both meet in the cache.
template <class T, class Within>
struct Clearing {
  T* destination;
  Within unpooled;
  Stretch& part;

  void clear_to(int64_t end) const {
    if (end <= part.cleared) return;
    const int64_t begin = std::exchange(part.cleared, end);
    if constexpr (std::is_same_v<Within, Contiguous>) {
      std::memset(destination + begin, 0, (end - begin) * sizeof(T));
    } else {
      const int64_t step = unpooled.inner_stride();
      for (Run run(unpooled, {begin, end}); run.count > 0; run.advance()) {
        T* first = destination + run.offset;
        if (step == 1) {
          std::fill_n(first, run.count, 0);
        } else {
          for (int64_t i = 0; i < run.count; ++i) first[i * step] = 0;
        }
      }
    }
  }

  /// Takes a place into the reach, and returns those that values can go to without a further call.
  /// It stays out of line, to leave the registers to the loop over the indices.
  [[nodiscard, gnu::noinline]] CountedSpan advance(int64_t place) const {
    constexpr int64_t kClearedAhead = 2048 / sizeof(T);
    const Span owned = part.owned;
    if (place >= owned.begin && place < owned.end) {
      clear_to(std::min(place + kClearedAhead, owned.end));
    }
    part.reach = {std::min(part.reach.begin, place),
                  std::max({part.reach.end, place + 1, part.cleared})};
    const int64_t begin = std::clamp(part.reach.begin, owned.begin, part.cleared);
    return {begin, part.cleared - begin};
  }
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
  CountedSpan valid_indices;
  Stretch& part;

  /// Calls `visit(pooled element, unpooled element)`, or `skip(pooled element)` for a bad index.
  template <class Visit, class Skip>
  void for_each_index(Visit visit, Skip skip) const {
    const Span positions = part.pooled_positions;
    const auto one = [&](int64_t element, int64_t stride, int64_t channel) {
      const int64_t index = indices[indexed.offset(element)];
      if (valid_indices.holds(index)) [[likely]] {
        visit(element, index * stride + channel);
      } else {
        part.bad = std::max(part.bad, BadIndex(index));
        skip(element);
      }
    };
    if (channels == 1) {
#pragma GCC unroll 2
      for (int64_t element = positions.begin; element < positions.end; ++element)
        one(element, 1, 0);
      return;
    }
    for (int64_t first = positions.begin * channels; first < positions.end * channels;
         first += channels) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        one(first + channel, channels, channel);
      }
    }
  }

  /// Zeros are written a row or a plane at a time, and would wait for memory. So each value
  /// prefetches its `share` of the bytes that come next.
  void scatter(int64_t share) const {
    const int64_t must_clear = part.reach.end;
    const Clearing<T, Within> clearing{destination, unpooled, part};
    CountedSpan ready;
    const auto past_zeros = [&] {
      return reinterpret_cast<uintptr_t>(destination) + part.cleared * sizeof(T) + kPage / 2;
    };
    uintptr_t prefetched = past_zeros();
    for_each_index(
        [&](int64_t from, int64_t to) {
          if (!ready.holds(to)) [[unlikely]] {
            ready = clearing.advance(to);
            prefetched = std::max(prefetched, past_zeros());
            if (!ready.holds(to)) return;
          }
          if constexpr (std::is_same_v<Within, Contiguous>) prefetch(prefetched += share);
          destination[unpooled.offset(to)] = source[pooled.offset(from)];
        },
        [](int64_t /*from*/) {});
    clearing.clear_to(must_clear);
  }

  template <bool kPrefetches>
  void gather() const {
    for_each_index(
        [&](int64_t to, int64_t from) {
          if constexpr (kPrefetches) prefetch(reinterpret_cast<uintptr_t>(source + from) + kPage);
          destination[pooled.offset(to)] = source[unpooled.offset(from)];
        },
        [&](int64_t to) { destination[pooled.offset(to)] = 0; });
  }
};

/// Flattened, because a call for each index makes it several times as slow.
template <class T, class Index, class Within, bool kPrefetches = false>
[[gnu::flatten]] void run_part(const UnpoolProblem& problem, const UnpoolData& data,
                               Stretch& part) {
  const bool forward = problem.direction == Direction::kForward;
  const Group<T, Index, Within> group{
      static_cast<const T*>(data.source) +
          (forward ? problem.pooled : problem.unpooled).group.offset(part.group),
      static_cast<const Index*>(data.indices) + problem.indices.group.offset(part.group),
      static_cast<T*>(data.destination) +
          (forward ? problem.unpooled : problem.pooled).group.offset(part.group),
      Within(problem.pooled.within),
      Within(problem.indices.within),
      Within(problem.unpooled.within),
      problem.channels,
      {0, problem.unpooled_positions},
      part};
  if (!forward) return group.template gather<kPrefetches>();
  const int64_t share =
      sizeof(T) * problem.unpooled_positions / std::max<int64_t>(problem.pooled_positions, 1);
  group.scatter(mechanisms.unpool_prefetch != 0 ? share : 0);
}

template <class T, class Index>
UnpoolKernel kernel_for_layout(const UnpoolProblem& problem, const Tuning& tuning) {
  if (!problem.is_contiguous()) return run_part<T, Index, Walk>;
  // Prefetching gains about a third on large planar gradients, and costs a tenth in the cache.
  const int64_t bytes = problem.groups * problem.unpooled_positions * problem.element_bytes;
  const bool prefetches =
      mechanisms.unpool_prefetch != 0 && problem.channels == 1 && bytes >= tuning.llc_bytes;
  return prefetches ? run_part<T, Index, Contiguous, true> : run_part<T, Index, Contiguous>;
}

}  // namespace

UnpoolKernel unpool_kernel(const UnpoolProblem& problem, const Tuning& tuning) {
  return visit_size(problem.element_bytes, [&]<class T>(T /*element*/) {
    return problem.index_bytes == 4 ? kernel_for_layout<T, int32_t>(problem, tuning)
                                    : kernel_for_layout<T, int64_t>(problem, tuning);
  });
}

}  // namespace tenscale::detail::cpu
