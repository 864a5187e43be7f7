// Weights whole lines, with one weight for all lanes. Included once for each instruction set.

/// What `across` reads for one line of its call.
template <class D, class From>
class AcrossSource {
 public:
  HWY_INLINE AcrossSource(const Lines& lines, const Line& line, const AcrossTaps& table)
      : first_(lines.from + (line.from - table.first_input * table.from_pitch)),
        pitch_(table.from_pitch) {}

  [[nodiscard]] HWY_INLINE const From* of(const Tap<hn::TFromD<D>>* tap) const {
    return reinterpret_cast<const From*>(first_ + tap->input * pitch_);
  }

  [[nodiscard]] HWY_INLINE AcrossSource moved(int64_t elements) const {
    AcrossSource source = *this;
    source.first_ += elements * int64_t{sizeof(From)};
    return source;
  }

 private:
  /// The line of input 0, at the element that is worked on.
  const std::byte* first_;
  int64_t pitch_;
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
    const AcrossSource<D, From> source(lines, line, table);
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
  /// Null if there is no second output.
  const Tap<Sum>* end;
  int64_t shared;
};

/// Makes `count` elements of both outputs in `kVectors` vectors each, and loads the inputs that
/// they share once. The last vector ends with the elements. `ahead` advances three times.
template <int kVectors, class D, class From, class To, class Ahead>
HWY_INLINE void sum_pair(D d, AcrossSource<D, From> source, OutputPair<hn::TFromD<D>> pair,
                         int64_t count, To* first, To* second, Ahead& ahead) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  const auto place = [&](int i) { return i + 1 < kVectors ? i * kStep : count - kStep; };
  hn::Vec<D> sums[2][kVectors];
  const auto clear = [&](hn::Vec<D>* own) HWY_ATTR {
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) own[i] = Zero(d);
  };
  const auto add_alone = [&](const auto* tap, const auto* end, hn::Vec<D>* own) HWY_ATTR {
    for (; tap < end; ++tap) {
      if (own == sums[1]) ahead.follow_line(source.of(tap), kVectors * kStep);
      const auto weight = Set(d, tap->weight);
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        own[i] = MulAdd(weight, load(d, source.of(tap) + place(i)), own[i]);
      }
    }
  };
  ahead.advance();
  clear(sums[0]);
  add_alone(pair.begin, pair.middle - pair.shared, sums[0]);
  ahead.advance();
  clear(sums[1]);
  for (const auto* tap = pair.middle - pair.shared; tap < pair.middle; ++tap) {
    const auto weight = Set(d, tap->weight);
    ahead.follow_line(source.of(tap), kVectors * kStep);
    const auto next_weight = Set(d, tap[pair.shared].weight);
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      const auto values = in_register(load(d, source.of(tap) + place(i)));
      sums[0][i] = MulAdd(weight, values, sums[0][i]);
      sums[1][i] = MulAdd(next_weight, values, sums[1][i]);
    }
  }
  ahead.advance();
  store_each<kVectors>(d, sums[0], [&](int i) { return first + place(i); });
  if (pair.end == nullptr) return;
  add_alone(pair.middle + pair.shared, pair.end, sums[1]);
  store_each<kVectors>(d, sums[1], [&](int i) { return second + place(i); });
}

/// Some neighbouring outputs' part of an AcrossTaps.
template <class Sum>
struct OutputRun {
  const Tap<Sum>* taps;
  const std::uint32_t* bounds;
  const std::uint32_t* shared;
  int64_t count;

  [[nodiscard]] HWY_INLINE OutputPair<Sum> pair(int64_t i) const {
    if (i + 1 == count) return {taps + bounds[i], taps + bounds[i + 1], nullptr, 0};
    return {taps + bounds[i], taps + bounds[i + 1], taps + bounds[i + 2], shared[i]};
  }
};

/// Makes one piece of `count` elements for each of `outputs`, `pitch` bytes apart.
template <int kVectors, class D, class From, class To>
HWY_NOINLINE HWY_FLATTEN void sum_pairs(AcrossSource<D, From> source,
                                        const OutputRun<hn::TFromD<D>>& run, int64_t count, To* to,
                                        int64_t pitch) {
  const auto outputs = run;
  NoReadAhead ahead;
  auto* row = reinterpret_cast<std::byte*>(to);
  for (int64_t i = 0; i < outputs.count; i += 2, row += 2 * pitch) {
    sum_pair<kVectors>(D(), source, outputs.pair(i), count, reinterpret_cast<To*>(row),
                       reinterpret_cast<To*>(row + pitch), ahead);
  }
}

template <class D, class From, class To, int kVectors = 1>
auto sum_pairs_for(int64_t vectors) {
  if constexpr (kVectors < kPairVectors) {
    if (vectors > kVectors) return sum_pairs_for<D, From, To, kVectors + 1>(vectors);
  }
  return sum_pairs<kVectors, D, From, To>;
}

/// For more taps, where the loads set the pace: two outputs at a time. A line is cut into pieces
/// of kPairVectors vectors, of which the last may be shorter.
template <class From, class To, class D>
HWY_NOINLINE HWY_FLATTEN void across_in_pairs(D d, const Lines lines, const AcrossTaps table) {
  using Sum = hn::TFromD<D>;
  constexpr int64_t kFull = kPairVectors * hn::MaxLanes(D());
  const int64_t last = (lines.length - 1) / kFull * kFull;
  const int64_t last_count = lines.length - last;
  const auto sum_last = sum_pairs_for<D, From, To>(ceil_div(last_count, hn::MaxLanes(d)));
  const OutputRun<Sum> outputs{static_cast<const Tap<Sum>*>(table.taps), table.bounds.data(),
                               table.shared, std::ssize(table.bounds) - 1};
  const int64_t step = table.is_paired ? 2 : 1;
  const int64_t pairs = ceil_div(outputs.count, step);
  const int64_t pace = lines.read_ahead / ((3 * last / kFull + 1) * pairs);
  LineWriter first_writer(lines.stream);
  LineWriter second_writer(lines.stream);
  for (const Line& line : lines.lines) {
    const AcrossSource<D, From> source(lines, line, table);
    std::byte* row = lines.to + line.to;
    // Short lines cannot afford the bookkeeping.
    if (last == 0 && !lines.stream && pace == 0) {
      sum_last(source, outputs, last_count, reinterpret_cast<To*>(row), table.to_pitch);
      continue;
    }
    // A pair starts on all of its inputs at once, so it is those of the next that are asked for.
    ReadAhead ahead(lines.from + line.from + lines.read_ahead / pairs, pace,
                    table.has_many_streams);
    for (int64_t i = 0; i < outputs.count; i += step, row += step * table.to_pitch) {
      const OutputRun<Sum> run{outputs.taps, outputs.bounds + i, outputs.shared + i,
                               std::min(step, outputs.count - i)};
      const OutputPair<Sum> pair = run.pair(0);
      const auto places = [&](int64_t x, int64_t count) HWY_ATTR {
        To* first = first_writer.piece(reinterpret_cast<To*>(row) + x, count);
        if (pair.end == nullptr) return std::pair(first, first);
        auto* second = reinterpret_cast<To*>(row + table.to_pitch);
        return std::pair(first, second_writer.piece(second + x, count));
      };
      for (int64_t x = 0; x < last; x += kFull) {
        const auto [first, second] = places(x, kFull);
        sum_pair<kPairVectors>(d, source.moved(x), pair, kFull, first, second, ahead);
      }
      ahead.advance();
      const auto [first, second] = places(last, last_count);
      sum_last(source.moved(last), run, last_count, first,
               reinterpret_cast<intptr_t>(second) - reinterpret_cast<intptr_t>(first));
    }
  }
}

/// For lines shorter than a vector. One lane rounds as a whole vector does.
template <class From, class To, class D>
void across_by_lane(D d, const Lines& lines, const AcrossTaps table) {
  const auto* taps = static_cast<const Tap<hn::TFromD<D>>*>(table.taps);
  for (const Line& line : lines.lines) {
    const AcrossSource<D, From> source(lines, line, table);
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
          if (!table.has_few_taps || is_short) return across_in_pairs<From, To>(d, lines, table);
          lines.stream || lines.read_ahead > 0 ? across_singly<true, From, To>(d, lines, table)
                                               : across_singly<false, From, To>(d, lines, table);
        }
      });
}
