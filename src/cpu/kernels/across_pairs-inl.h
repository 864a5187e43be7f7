// `across` for two outputs at a time. Included once for each instruction set.

/// The taps of two neighbouring outputs. The last `shared` before `middle` have the inputs of as
/// many after it.
template <class Sum>
struct OutputPair {
  const Tap<Sum>* begin;
  const Tap<Sum>* middle;
  const Tap<Sum>* end;
  int64_t shared;
  bool has_second;
};

/// Makes `count` elements of both outputs in `kVectors` vectors each, and loads the inputs that
/// they share once. The last vector ends with the elements. `ahead` advances three times.
template <int kVectors, class D, class From, class To, class Ahead>
HWY_INLINE void sum_pair(D d, AcrossSource<D, From> source, OutputPair<hn::TFromD<D>> pair,
                         int64_t count, Target<To> first, Target<To> second,
                         int64_t result_prefetch, Ahead& ahead) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  const auto place = [&](int i) { return i + 1 < kVectors ? i * kStep : count - kStep; };
  hn::Vec<D> sums[2][kVectors];
  const auto clear = [&](hn::Vec<D>* own) HWY_ATTR {
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) own[i] = Zero(d);
  };
  const auto add_alone = [&](const auto* tap, const auto* end, hn::Vec<D>* own) HWY_ATTR {
    for (; tap < end; ++tap) {
      const auto weight = Set(d, tap->weight);
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        own[i] = MulAdd(weight, load(d, source.of(tap) + place(i)), own[i]);
      }
    }
  };
  ahead.advance();
  prefetch_after(first.address, kVectors * kStep, result_prefetch);
  clear(sums[0]);
  add_alone(pair.begin, pair.middle - pair.shared, sums[0]);
  ahead.advance();
  clear(sums[1]);
  for (const auto* tap = pair.middle - pair.shared; tap < pair.middle; ++tap) {
    const auto weight = Set(d, tap->weight);
    const auto next_weight = Set(d, tap[pair.shared].weight);
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      const auto values = in_register(load(d, source.of(tap) + place(i)));
      sums[0][i] = MulAdd(weight, values, sums[0][i]);
      sums[1][i] = MulAdd(next_weight, values, sums[1][i]);
    }
  }
  ahead.advance();
  store_each<kVectors>(
      d, sums[0], [&](int i) { return first.address + place(i); }, first.non_temporal);
  if (!pair.has_second) return;
  prefetch_after(second.address, kVectors * kStep, result_prefetch);
  add_alone(pair.middle + pair.shared, pair.end, sums[1]);
  store_each<kVectors>(
      d, sums[1], [&](int i) { return second.address + place(i); }, second.non_temporal);
}

/// Some neighbouring outputs' part of an AcrossTaps.
template <class Sum>
struct OutputRun {
  const Tap<Sum>* taps;
  const std::uint32_t* bounds;
  const std::uint32_t* shared;
  int64_t count;
  int64_t result_prefetch;

  static OutputRun of(const Lines& lines, const AcrossTaps& table) {
    return {static_cast<const Tap<Sum>*>(table.taps), table.bounds.data(), table.shared,
            std::ssize(table.bounds) - 1, lines.prefetch.result};
  }

  [[nodiscard]] HWY_INLINE OutputPair<Sum> pair(int64_t i) const {
    const Tap<Sum>* middle = taps + bounds[i + 1];
    if (i + 1 == count) return {taps + bounds[i], middle, middle, 0, false};
    return {taps + bounds[i], middle, taps + bounds[i + 2], shared[i], true};
  }
};

/// Makes one piece of `count` elements for each of `run`, `pitch` bytes apart. Inlining it for each
/// length of piece would double the time of the build.
template <int kVectors, class D, class From, class To>
HWY_NOINLINE HWY_FLATTEN void sum_pairs(AcrossSource<D, From> source,
                                        const OutputRun<hn::TFromD<D>>& run, int64_t count, To* to,
                                        int64_t pitch) {
  const auto outputs = run;
  const NoPrefetch ahead;
  auto* row = reinterpret_cast<std::byte*>(to);
  for (int64_t i = 0; i < outputs.count; i += 2, row += 2 * pitch) {
    sum_pair<kVectors>(D(), source, outputs.pair(i), count, Target<To>{reinterpret_cast<To*>(row)},
                       Target<To>{reinterpret_cast<To*>(row + pitch)}, outputs.result_prefetch,
                       ahead);
  }
}

template <class D, class From, class To, int kVectors = 1>
auto sum_pairs_for(int64_t vectors) {
  if constexpr (kVectors < kPairVectors) {
    if (vectors > kVectors) return sum_pairs_for<D, From, To, kVectors + 1>(vectors);
  }
  return sum_pairs<kVectors, D, From, To>;
}

/// Calls `sum_line`, which is some `sum_pairs`, for all outputs of each line.
template <class D, class From, class To, class SumLine>
void sum_each_line(const Lines& lines, const AcrossTaps& table, SumLine sum_line) {
  const auto outputs = OutputRun<hn::TFromD<D>>::of(lines, table);
  for (const Line& line : lines.lines) {
    sum_line(AcrossSource<D, From>(lines, line, table), outputs, lines.length,
             reinterpret_cast<To*>(lines.to + line.to), table.to_pitch);
  }
}

/// For more taps, where the loads set the pace. Lines are cut into pieces of kPairVectors vectors
/// and a last one, between which memory is prefetched or written out.
template <class From, class To, class D>
HWY_NOINLINE HWY_FLATTEN void across_in_pairs(D d, const Lines lines, const AcrossTaps table) {
  using Sum = hn::TFromD<D>;
  constexpr int64_t kFull = kPairVectors * hn::MaxLanes(D());
  const int64_t last = (lines.length - 1) / kFull * kFull;
  const int64_t last_count = lines.length - last;
  const auto sum_last = sum_pairs_for<D, From, To>(ceil_div(last_count, hn::MaxLanes(d)));
  const auto outputs = OutputRun<Sum>::of(lines, table);
  const int64_t pairs = ceil_div(outputs.count, 2);
  const int64_t pace = lines.prefetch.sequential / ((3 * last / kFull + 1) * pairs);
  LineWriter first_writer(lines);
  LineWriter second_writer(lines);
  for (const Line& line : lines.lines) {
    const AcrossSource<D, From> source(lines, line, table);
    std::byte* row = lines.to + line.to;
    // A pair starts on all of its inputs at once, so it is those of the next that are prefetched.
    SequentialPrefetch ahead(lines.from + line.from + lines.prefetch.sequential / pairs, pace);
    for (int64_t i = 0; i < outputs.count; i += 2, row += 2 * table.to_pitch) {
      const OutputRun<Sum> run{outputs.taps, outputs.bounds + i, outputs.shared + i,
                               std::min<int64_t>(2, outputs.count - i), lines.prefetch.result};
      const OutputPair<Sum> pair = run.pair(0);
      auto* const first_row = reinterpret_cast<To*>(row);
      auto* const second_row = reinterpret_cast<To*>(row + table.to_pitch);
      for (int64_t x = 0; x < last; x += kFull) {
        const Target<To> first = first_writer.place(d, first_row + x, kFull);
        const Target<To> second =
            pair.has_second ? second_writer.place(d, second_row + x, kFull) : first;
        sum_pair<kPairVectors>(d, source.moved(x), pair, kFull, first, second,
                               lines.prefetch.result, ahead);
      }
      ahead.advance();
      To* first = first_writer.collect(first_row + last, last_count);
      To* second = pair.has_second ? second_writer.collect(second_row + last, last_count) : first;
      sum_last(source.moved(last), run, last_count, first,
               reinterpret_cast<intptr_t>(second) - reinterpret_cast<intptr_t>(first));
    }
  }
}
