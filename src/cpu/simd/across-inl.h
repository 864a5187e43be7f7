// Weights whole lines, with one weight for all lanes. Included once for each instruction set.

/// What `across` reads for one line of its call.
template <class D, class From>
struct AcrossSource {
  using Taps = const Tap<hn::TFromD<D>>*;

  /// The line of input 0, at the element that is worked on.
  const std::byte* first;
  int64_t pitch;

  [[nodiscard]] HWY_INLINE const From* of(Taps tap) const {
    return reinterpret_cast<const From*>(first + tap->input * pitch);
  }
  [[nodiscard]] HWY_INLINE AcrossSource moved(int64_t elements) const {
    return {first + elements * int64_t{sizeof(From)}, pitch};
  }
};

/// Makes `count` elements, a vector or more, with the weights in registers. The last vector ends
/// with the elements, and so overlaps the one before it unless they fill it exactly.
template <int kTaps, class D, class From, class To>
HWY_INLINE void sum_few(D d, AcrossSource<D, From> source, const Tap<hn::TFromD<D>>* taps,
                        int64_t count, To* to) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  hn::Vec<D> weights[kFewTaps];
  const From* lines[kFewTaps];
#pragma GCC unroll 2
  for (int k = 0; k < kTaps; ++k) {
    weights[k] = Set(d, taps[k].weight);
    lines[k] = source.of(taps + k);
  }
  const auto make = [&](auto... places) HWY_ATTR {
    const auto sum_at = [&](int64_t x) HWY_ATTR {
      auto sum = Zero(d);
#pragma GCC unroll 2
      for (int k = 0; k < kTaps; ++k) sum = MulAdd(weights[k], load(d, lines[k] + x), sum);
      return sum;
    };
    const hn::Vec<D> sums[] = {sum_at(places)...};
    store_each<sizeof...(places)>(d, sums, [&](int i) { return to + std::array{places...}[i]; });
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
/// with `kIsPaced` is a line cut into pieces, between which memory is read ahead or written out.
template <bool kIsPaced, class From, class To, class D>
HWY_NOINLINE HWY_FLATTEN void across_singly(D d, const Lines lines, const AcrossTaps table) {
  constexpr int64_t kPiece = LineWriter::kUsualPiece / sizeof(To);
  const auto* taps = static_cast<const Tap<hn::TFromD<D>>*>(table.taps);
  const int64_t pieces = kIsPaced ? std::max<int64_t>(lines.length / kPiece, 1) : 1;
  const int64_t pace = lines.read_ahead / (pieces * (std::ssize(table.bounds) - 1));
  LineWriter writer(lines.stream);
  for (const Line& line : lines.lines) {
    const AcrossSource<D, From> source{
        lines.from + (line.from - table.first_input * table.from_pitch), table.from_pitch};
    ReadAhead ahead(lines.from + line.from, pace);
    std::byte* row = lines.to + line.to;
    std::uint32_t first = table.bounds[0];
    for (const std::uint32_t end : table.bounds.subspan(1)) {
      for (int64_t piece = 0; piece < pieces; ++piece) {
        const int64_t x = piece * kPiece;
        const int64_t count = piece + 1 < pieces ? kPiece : lines.length - x;
        To* to = reinterpret_cast<To*>(row) + x;
        if constexpr (kIsPaced) {
          ahead.advance();
          to = writer.piece(to, count);
        }
        if (end - first == 2) {
          sum_few<2>(d, source.moved(x), taps + first, count, to);
        } else if (end - first == 1) {
          sum_few<1>(d, source.moved(x), taps + first, count, to);
        } else {
          sum_few<0>(d, source.moved(x), taps, count, to);
        }
      }
      first = end;
      row += table.to_pitch;
    }
  }
}

/// The taps of two neighbouring outputs. The last `shared` before `middle` have the inputs of as
/// many after it.
template <class Sum>
struct OutputPair {
  const Tap<Sum>* begin;
  const Tap<Sum>* middle;
  const Tap<Sum>* end;
  int64_t shared;
};

/// Makes `count` elements of both outputs in `kVectors` vectors each, and loads the inputs that
/// they share once. The last vector ends with the elements. `second` is null for an odd one out.
template <int kVectors, class D, class From, class To>
HWY_INLINE void sum_pair(D d, AcrossSource<D, From> source, OutputPair<hn::TFromD<D>> pair,
                         int64_t count, To* first, To* second, auto read_ahead) {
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
  read_ahead();
  clear(sums[0]);
  add_alone(pair.begin, pair.middle - pair.shared, sums[0]);
  read_ahead();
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
  read_ahead();
  store_each<kVectors>(d, sums[0], [&](int i) { return first + place(i); });
  if (second == nullptr) return;
  add_alone(pair.middle + pair.shared, pair.end, sums[1]);
  store_each<kVectors>(d, sums[1], [&](int i) { return second + place(i); });
}

/// For more taps, where the loads set the pace: two outputs at a time. Each line is `full_pieces`
/// pieces of kPairVectors vectors, and then one of `kLastVectors`.
template <int kLastVectors, class From, class To, class D>
HWY_NOINLINE HWY_FLATTEN void across_in_pairs(D d, const Lines lines, const AcrossTaps table,
                                              int64_t full_pieces) {
  constexpr int64_t kFull = kPairVectors * hn::MaxLanes(D());
  const int64_t last_count = lines.length - full_pieces * kFull;
  const auto* taps = static_cast<const Tap<hn::TFromD<D>>*>(table.taps);
  const int64_t outputs = std::ssize(table.bounds) - 1;
  const int64_t pace = lines.read_ahead / (3 * (full_pieces + 1) * ceil_div(outputs, 2));
  LineWriter first_writer(lines.stream);
  LineWriter second_writer(lines.stream);
  for (const Line& line : lines.lines) {
    const AcrossSource<D, From> source{
        lines.from + (line.from - table.first_input * table.from_pitch), table.from_pitch};
    const auto for_each_pair = [&](auto make) HWY_ATTR {
      std::byte* row = lines.to + line.to;
      for (int64_t i = 0; i < outputs; i += 2, row += 2 * table.to_pitch) {
        const bool has_second = i + 1 < outputs;
        make({taps + table.bounds[i], taps + table.bounds[i + 1],
              has_second ? taps + table.bounds[i + 2] : nullptr, table.shared[i]},
             reinterpret_cast<To*>(row),
             has_second ? reinterpret_cast<To*>(row + table.to_pitch) : nullptr);
      }
    };
    using Pair = OutputPair<hn::TFromD<D>>;
    // Short lines cannot afford the bookkeeping.
    if (full_pieces == 0 && !lines.stream && pace == 0) {
      for_each_pair([&](Pair pair, To* first, To* second) HWY_ATTR {
        sum_pair<kLastVectors>(d, source, pair, last_count, first, second, [] {});
      });
      continue;
    }
    ReadAhead ahead(lines.from + line.from, pace);
    for_each_pair([&](Pair pair, To* first, To* second) HWY_ATTR {
      const auto make = [&]<int kVectors>(int64_t x, int64_t count) HWY_ATTR {
        sum_pair<kVectors>(d, source.moved(x), pair, count, first_writer.piece(first + x, count),
                           second ? second_writer.piece(second + x, count) : nullptr,
                           [&] { ahead.advance(); });
      };
      for (int64_t n = 0; n < full_pieces; ++n) {
        make.template operator()<kPairVectors>(n * kFull, kFull);
      }
      make.template operator()<kLastVectors>(full_pieces * kFull, last_count);
    });
  }
}

/// Picks the instance whose last piece has 1 to kPairVectors vectors.
template <class From, class To, int kLastVectors = 1, class D>
void across_with_pairs(D d, const Lines& lines, const AcrossTaps& table) {
  const int64_t vectors = ceil_div(lines.length, hn::MaxLanes(d));
  const int64_t full_pieces = (vectors - 1) / kPairVectors;
  if constexpr (kLastVectors < kPairVectors) {
    if (vectors - full_pieces * kPairVectors > kLastVectors) {
      return across_with_pairs<From, To, kLastVectors + 1>(d, lines, table);
    }
  }
  across_in_pairs<kLastVectors, From, To>(d, lines, table, full_pieces);
}

/// For lines shorter than a vector. One lane rounds as a whole vector does.
template <class From, class To, class D>
void across_by_lane(D d, const Lines& lines, const AcrossTaps table) {
  const auto* taps = static_cast<const Tap<hn::TFromD<D>>*>(table.taps);
  for (const Line& line : lines.lines) {
    const AcrossSource<D, From> source{
        lines.from + (line.from - table.first_input * table.from_pitch), table.from_pitch};
    std::byte* row = lines.to + line.to;
    for (std::size_t i = 0; i + 1 < table.bounds.size(); ++i, row += table.to_pitch) {
      for (int64_t x = 0; x < lines.length; ++x) {
        auto sum = Zero(d);
        for (const auto* tap = taps + table.bounds[i]; tap < taps + table.bounds[i + 1]; ++tap) {
          sum = MulAdd(Set(d, tap->weight), load(d, source.of(tap) + x), sum);
        }
        store(d, sum, reinterpret_cast<To*>(row) + x);
      }
    }
  }
}

void across(const Lines& lines, const AcrossTaps& table) {
  if (table.sum_type == DType::kInt32) return across_fixed(lines, table);
  visit_types<across_takes>(
      lines, table.sum_type,
      [&]<class Sum, class From, class To>(Sum /*sum*/, From /*from*/, To /*to*/) {
        const hn::ScalableTag<Sum> d;
        if (lines.length < kLanes<Sum> || kLanes<Sum> == 1) {
          across_by_lane<From, To>(hn::CappedTag<Sum, 1>(), lines, table);
        } else if constexpr (kLanes<Sum> > 1) {
          const bool is_short = lines.length <= kPairVectors * kLanes<Sum> && !lines.stream;
          if (!table.has_few_taps || is_short) return across_with_pairs<From, To>(d, lines, table);
          lines.stream || lines.read_ahead > 0 ? across_singly<true, From, To>(d, lines, table)
                                               : across_singly<false, From, To>(d, lines, table);
        }
      });
}
