// Preprocessing. Each window's bytes are looked up while they are still in the cache.
#include <algorithm>

#include "base/parallel.h"
#include "cpu/backend.h"

namespace tenscale::detail::cpu {
namespace {

/// `count` entries of one channel of a row, within one innermost level.
template <class T, int64_t kFromStride>
void look_up(const std::uint8_t* __restrict from, int64_t from_stride, const T* __restrict table,
             T* __restrict to, int64_t to_stride, int64_t count) {
  if (kFromStride != 0 && to_stride == 1) {
#pragma GCC unroll 8
    for (int64_t x = 0; x < count; ++x) to[x] = table[from[x * kFromStride]];
  } else {
#pragma GCC unroll 4
    for (int64_t x = 0; x < count; ++x) to[x * to_stride] = table[from[x * from_stride]];
  }
}

/// `starts` has the offset of each innermost level of the columns.
template <class T>
void store_row(const BatchProblem& problem, const StoredWindow& window,
               std::span<const int64_t> starts, const std::uint8_t* bytes, int32_t y) {
  const WindowAxis& columns = window.columns;
  const bool is_made = window.resize >= 0 && y >= window.rows.begin && y < window.rows.end;
  const auto strides = is_made ? problem.resizes[window.resize].strides : std::array<int64_t, 3>{};
  const auto copy = strides[1] == 1   ? look_up<T, 1>
                    : strides[1] == 3 ? look_up<T, 3>
                                      : look_up<T, 0>;
  const int64_t stride = columns.strides[2];
  T* row = static_cast<T*>(problem.result) + window.offset + window.rows.offset(y);
  for (int64_t i = 0; i < window.copies * problem.channels; ++i) {
    const int64_t channel = i % problem.channels;
    const T* table = reinterpret_cast<const T*>(problem.lookup.data()) + channel * kLookupEntries;
    const int64_t from = (y - window.rows.begin) * strides[0] + channel * strides[2];
    T* line = row + channel * window.channel_stride + i / problem.channels * window.copy_stride;
    int64_t first = 0;
    for (const int64_t start : starts) {
      const int64_t begin =
          is_made ? std::clamp<int64_t>(columns.begin - first, 0, columns.inner) : 0;
      const int64_t end = is_made ? std::clamp<int64_t>(columns.end - first, 0, columns.inner) : 0;
      T* to = line + start;
      const T pad = table[kLookupEntries - 1];
      for (int64_t x = 0; x < begin; ++x) to[x * stride] = pad;
      if (end > begin)
        copy(bytes + from + (first + begin - columns.begin) * strides[1], strides[1], table,
             to + begin * stride, stride, end - begin);
      for (int64_t x = end; x < columns.inner; ++x) to[x * stride] = pad;
      first += columns.inner;
    }
  }
}

}  // namespace

void run_batch(const BatchProblem& problem, const Context& context) {
  parallel_for(std::ssize(problem.windows), true, context, [&](int64_t begin, int64_t end) {
    std::vector<std::uint8_t> bytes;
    std::vector<int64_t> starts;
    std::unique_ptr<Operation> resize;
    int64_t prepared = -1;
    for (const StoredWindow& window : std::span(problem.windows).subspan(begin, end - begin)) {
      if (window.resize >= 0 && window.resize != prepared) {
        prepared = window.resize;
        resize = prepare_resize(problem.resizes[prepared].problem(problem.channels));
        bytes.resize(std::max<std::size_t>(bytes.size(), problem.resizes[prepared].bytes));
      }
      if (window.resize >= 0) resize->run({window.image, bytes.data()}, context);
      starts.clear();
      for (int32_t x = 0; x < window.columns.size; x += window.columns.inner)
        starts.push_back(window.columns.offset(x));
      const bool threaded =
          int64_t{window.rows.size} * window.columns.size >= Tuning().threaded_bytes / 4;
      parallel_for(window.rows.size, threaded, context, [&](int64_t first, int64_t last) {
        visit_size(size_of(problem.type), [&]<class T>(T /*element*/) {
          for (int64_t y = first; y < last; ++y)
            store_row<T>(problem, window, starts, bytes.data(), static_cast<int32_t>(y));
        });
      });
    }
  });
}

}  // namespace tenscale::detail::cpu
