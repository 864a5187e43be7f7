// Weights whole lines, with one weight for all lanes. Included once for each instruction set.

/// For lines of `kVectors` vectors or more, up to `kMostVectors`.
template <int kMostVectors, class From, class To, int kVectors = 1, class D>
void across_short(D d, const Lines& lines, const AcrossTaps& table) {
  if constexpr (kVectors < kMostVectors) {
    if (lines.length > kVectors * int64_t{hn::MaxLanes(D())}) {
      return across_short<kMostVectors, From, To, kVectors + 1>(d, lines, table);
    }
  }
  if (table.has_few_taps) return short_lines_singly<kVectors, From, To>(d, lines, table);
  const auto outputs = OutputRun<hn::TFromD<D>>::of(lines, table);
  for (const Line& line : lines.lines) {
    sum_pairs<kVectors, D, From>({lines, line, table}, outputs, lines.length,
                                 reinterpret_cast<To*>(lines.to + line.to), table.to_pitch);
  }
}

/// Lines that do not fill a vector of `D` take narrower ones, which round alike.
template <class From, class To, class D>
void across_narrow(const Lines& lines, const AcrossTaps& table) {
  if constexpr (hn::MaxLanes(D()) > 1) {
    using Narrower = hn::Half<D>;
    constexpr int64_t kStep = hn::MaxLanes(Narrower());
    lines.length < kStep ? across_narrow<From, To, Narrower>(lines, table)
                         : across_short<(kStep > 1 ? 2 : 1), From, To>(Narrower(), lines, table);
  }
}

void across(const Lines& lines, const AcrossTaps& table) {
  if (table.sum_type == DType::kInt32) return across_fixed(lines, table);
  visit_types<across_takes>(
      lines, table.sum_type,
      [&]<class Sum, class From, class To>(Sum /*sum*/, From /*from*/, To /*to*/) {
        using D = hn::ScalableTag<Sum>;
        if (lines.length < kLanes<Sum>) return across_narrow<From, To, D>(lines, table);
        const bool is_short = lines.length <= kPairVectors * kLanes<Sum> && !lines.stream;
        if (is_short && lines.read_ahead == 0) {
          return across_short<kPairVectors, From, To>(D(), lines, table);
        }
        if (is_short || !table.has_few_taps) return across_in_pairs<From, To>(D(), lines, table);
        lines.stream || lines.read_ahead > 0 ? across_singly<true, From, To>(D(), lines, table)
                                             : across_singly<false, From, To>(D(), lines, table);
      });
}
