// `across` for one output at a time. Included once for each instruction set.

/// Makes `count` elements, a vector or more, with the weights in registers. The last vector ends
/// with the elements, and so overlaps the one before it unless they fill it exactly.
template <int kTaps, class D, class From, class To>
HWY_INLINE void sum_few(D d, AcrossSource<D, From> source, const Tap<hn::TFromD<D>>* taps,
                        int64_t count, Target<To> place, int64_t result_prefetch) {
  To* const to = place.address;
  constexpr int64_t kStep = hn::MaxLanes(D());
  hn::Vec<D> weights[kFewTaps];
  const From* lines[kFewTaps];
#pragma GCC unroll 2
  for (int k = 0; k < kTaps; ++k) {
    weights[k] = Set(d, taps[k].weight);
    lines[k] = source.of(taps + k);
  }
  // GCC would call it for bfloat16, which costs a third.
  const auto make = [&](auto... places) HWY_ATTR __attribute__((always_inline)) {
    const auto sum_at = [&](int64_t x) HWY_ATTR {
      auto sum = Zero(d);
#pragma GCC unroll 2
      for (int k = 0; k < kTaps; ++k) sum = MulAdd(weights[k], load(d, lines[k] + x), sum);
      return sum;
    };
    prefetch_after(to + std::array{places...}[0], sizeof...(places) * kStep, result_prefetch);
    const hn::Vec<D> sums[] = {sum_at(places)...};
    store_each<sizeof...(places)>(
        d, sums, [&](int i) { return to + std::array{places...}[i]; }, place.non_temporal);
  };
  int64_t x = 0;
  for (; x + 4 * kStep < count; x += 4 * kStep) make(x, x + kStep, x + 2 * kStep, x + 3 * kStep);
  if (x + 2 * kStep < count) {
    make(x, x + kStep);
    x += 2 * kStep;
  }
  x + kStep < count ? make(x, count - kStep) : make(count - kStep);
}

/// For tables of kFewTaps or fewer, where the stores set the pace: one output after another. Only
/// with `kIsPaced` is a line cut into pieces, between which memory is prefetched or written out.
template <bool kIsPaced, class From, class To, class D>
HWY_NOINLINE HWY_FLATTEN void across_singly(D d, const Lines lines, const AcrossTaps table) {
  const auto* taps = static_cast<const Tap<hn::TFromD<D>>*>(table.taps);
  const double read_for_each = static_cast<double>(lines.prefetch.sequential) /
                               static_cast<double>(lines.length * (std::ssize(table.bounds) - 1));
  LineWriter writer(lines);
  for (const Line& line : lines.lines) {
    const AcrossSource<D, From> source(lines, line, table);
    SequentialPrefetch ahead(lines.from + line.from);
    std::byte* row = lines.to + line.to;
    std::uint32_t first = table.bounds[0];
    for (const std::uint32_t end : table.bounds.subspan(1)) {
      const auto make = [&](int64_t x, int64_t count, Target<To> place) HWY_ATTR {
        if (kIsPaced)
          ahead.advance(static_cast<int64_t>(read_for_each * static_cast<double>(count)));
        if (end - first == 2) {
          sum_few<2>(d, source.moved(x), taps + first, count, place, lines.prefetch.result);
        } else if (end - first == 1) {
          sum_few<1>(d, source.moved(x), taps + first, count, place, lines.prefetch.result);
        } else {
          sum_few<0>(d, source.moved(x), taps, count, place, lines.prefetch.result);
        }
      };
      To* to = reinterpret_cast<To*>(row);
      if constexpr (kIsPaced) {
        writer.write(d, to, lines.length, make);
      } else {
        make(0, lines.length, {to});
      }
      first = end;
      row += table.to_pitch;
    }
  }
}
