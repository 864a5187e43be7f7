// Weights whole lines, with one weight for all lanes. Included once for each instruction set.

/// For lines shorter than a vector. One lane rounds as a whole vector does. Each tap waits for the
/// one before, so two elements take the time of one.
template <class From, class To, class D>
void across_by_lane(D d, const Lines& lines, const AcrossTaps table) {
  const auto* taps = static_cast<const Tap<hn::TFromD<D>>*>(table.taps);
  for (const Line& line : lines.lines) {
    const AcrossSource<D, From> source(lines, line, table);
    std::byte* row = lines.to + line.to;
    for (std::size_t i = 0; i + 1 < table.bounds.size(); ++i, row += table.to_pitch) {
      for (int64_t x = 0; x < lines.length; x += 2) {
        const int64_t next = std::min(x + 1, lines.length - 1);
        auto sum = Zero(d);
        auto next_sum = Zero(d);
        for (const auto* tap = taps + table.bounds[i]; tap < taps + table.bounds[i + 1]; ++tap) {
          sum = MulAdd(Set(d, tap->weight), load(d, source.of(tap) + x), sum);
          next_sum = MulAdd(Set(d, tap->weight), load(d, source.of(tap) + next), next_sum);
        }
        store(d, sum, reinterpret_cast<To*>(row) + x);
        store(d, next_sum, reinterpret_cast<To*>(row) + next);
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
