// Weights whole lines, with one weight for all lanes. Included once for each instruction set.

/// Enough independent sums to hide the latency of a multiply-add.
constexpr int kFullVectors = 8;

/// Sums `count` elements of a line in `kVectors` vectors. The last vector ends with the elements,
/// and so overlaps the one before it unless they fill it exactly.
template <int kVectors, class From, class D, class To>
HWY_INLINE void sum_piece(D d, const std::byte* from, int64_t pitch,
                          std::span<const Tap<hn::TFromD<D>>> taps, int64_t count, To* to) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  const auto place = [&](int i) { return i + 1 < kVectors ? i * kStep : count - kStep; };
  hn::Vec<D> sums[kVectors];
  const auto add = [&](const auto& tap, bool is_first) HWY_ATTR {
    const auto weight = Set(d, tap.weight);
    const auto* line = reinterpret_cast<const From*>(from + tap.input * pitch);
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) {
      sums[i] = MulAdd(weight, load(d, line + place(i)), is_first ? Zero(d) : sums[i]);
    }
  };
  if (taps.empty()) {
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) sums[i] = Zero(d);
  } else {
    add(taps[0], true);
    for (const auto& tap : taps.subspan(1)) add(tap, false);
  }
#pragma GCC unroll 16
  for (int i = 0; i < kVectors; ++i) store(d, sums[i], to + place(i));
}

/// Each line is `full_pieces` pieces of kFullVectors vectors, and then one of `kLastVectors`.
template <int kLastVectors, class From, class To, class D>
HWY_NOINLINE HWY_FLATTEN void across_in_pieces(D d, const Lines& lines, const AcrossTaps table,
                                               int64_t full_pieces) {
  constexpr int64_t kFull = kFullVectors * hn::MaxLanes(D());
  const int64_t last_count = lines.length - full_pieces * kFull;
  const auto* taps = static_cast<const Tap<hn::TFromD<D>>*>(table.taps);
  const int64_t pitch = table.from_pitch;
  const int64_t pace = lines.read_ahead / ((full_pieces + 1) * (std::ssize(table.bounds) - 1));
  LineWriter writer(lines.stream);
  for (const Line& line : lines.lines) {
    const std::byte* from_line = lines.from + (line.from - table.first_input * pitch);
    const auto for_each_output = [&](auto make) HWY_ATTR {
      std::byte* to = lines.to + line.to;
      const auto* first = taps + table.bounds[0];
      for (const std::uint32_t end : table.bounds.subspan(1)) {
        make(std::span(std::exchange(first, taps + end), taps + end), reinterpret_cast<To*>(to));
        to += table.to_pitch;
      }
    };
    // Short lines cannot afford the bookkeeping.
    if (full_pieces == 0 && !lines.stream && pace == 0) {
      for_each_output([&](auto row, To* to) HWY_ATTR {
        sum_piece<kLastVectors, From>(d, from_line, pitch, row, last_count, to);
      });
      continue;
    }
    ReadAhead ahead(lines.from + line.from, pace);
    for_each_output([&](auto row, To* to) HWY_ATTR {
      const std::byte* from = from_line;
      for (int64_t n = full_pieces; n > 0; --n, from += kFull * sizeof(From), to += kFull) {
        ahead.advance();
        sum_piece<kFullVectors, From>(d, from, pitch, row, kFull, writer.piece(to, kFull));
      }
      ahead.advance();
      sum_piece<kLastVectors, From>(d, from, pitch, row, last_count, writer.piece(to, last_count));
    });
  }
}

/// Picks the instance whose last piece has 1 to kFullVectors + 1 vectors. That piece is never
/// shorter than a vector, so it need not reach back into what has been written.
template <class From, class To, int kLastVectors = 1, class D>
void across_with(D d, const Lines& lines, const AcrossTaps& table) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  const int64_t full_pieces = (lines.length - kStep) / (kFullVectors * kStep);
  if constexpr (kLastVectors <= kFullVectors) {
    if (ceil_div(lines.length, kStep) - full_pieces * kFullVectors > kLastVectors) {
      return across_with<From, To, kLastVectors + 1>(d, lines, table);
    }
  }
  across_in_pieces<kLastVectors, From, To>(d, lines, table, full_pieces);
}

/// For lines shorter than a vector. One lane rounds as a whole vector does.
template <class From, class To, class D>
void across_by_lane(D d, const Lines& lines, const AcrossTaps table) {
  const auto* taps = static_cast<const Tap<hn::TFromD<D>>*>(table.taps);
  for (const Line& line : lines.lines) {
    const std::byte* from = lines.from + (line.from - table.first_input * table.from_pitch);
    std::byte* to = lines.to + line.to;
    for (std::size_t i = 0; i + 1 < table.bounds.size(); ++i, to += table.to_pitch) {
      const std::span row(taps + table.bounds[i], taps + table.bounds[i + 1]);
      for (int64_t x = 0; x < lines.length; ++x) {
        sum_piece<1, From>(d, from + x * sizeof(From), table.from_pitch, row, 1,
                           reinterpret_cast<To*>(to) + x);
      }
    }
  }
}

void across(const Lines& lines, const AcrossTaps& table) {
  if (table.sum_type == DType::kInt32) return across_fixed(lines, table);
  visit_types<across_converts>(
      lines, table.sum_type,
      [&]<class Sum, class From, class To>(Sum /*sum*/, From /*from*/, To /*to*/) {
        if (lines.length < kLanes<Sum> || kLanes<Sum> == 1) {
          across_by_lane<From, To>(hn::CappedTag<Sum, 1>(), lines, table);
        } else if constexpr (kLanes<Sum> > 1) {
          across_with<From, To>(hn::ScalableTag<Sum>(), lines, table);
        }
      });
}
