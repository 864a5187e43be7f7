// Weights whole lines, with one weight for all lanes. Included once for each instruction set.

/// Lines that do not fill a vector of `D` take two narrower ones, which round alike.
template <class D, class From, class To>
void across_narrow(const Lines& lines, const AcrossTaps& table) {
  if constexpr (hn::MaxLanes(D()) > 1) {
    using Narrower = hn::Half<D>;
    constexpr int64_t kStep = hn::MaxLanes(Narrower());
    if (lines.length < kStep) return across_narrow<Narrower, From, To>(lines, table);
    sum_each_line<Narrower, From, To>(lines, table,
                                      sum_pairs<(kStep > 1 ? 2 : 1), Narrower, From, To>);
  }
}

void across(const Lines& lines, const AcrossTaps& table) {
  if (table.sum_type == DType::kInt32) return across_bytes(lines, table);
  visit_types<across_takes>(
      lines, table.sum_type,
      [&]<class Sum, class From, class To>(Sum /*sum*/, From /*from*/, To /*to*/) {
        using D = hn::ScalableTag<Sum>;
        if (lines.length < kLanes<Sum>) return across_narrow<D, From, To>(lines, table);
        const int64_t vectors = ceil_div(lines.length, kLanes<Sum>);
        const bool is_short = vectors <= kPairVectors && !lines.non_temporal;
        if (is_short && lines.prefetch.sequential == 0) {
          return sum_each_line<D, From, To>(lines, table, sum_pairs_for<D, From, To>(vectors));
        }
        const bool is_paced = lines.non_temporal || lines.prefetch.sequential > 0;
        if (table.has_few_taps && !is_short) {
          return is_paced ? across_singly<true, From, To>(D(), lines, table)
                          : across_singly<false, From, To>(D(), lines, table);
        }
        across_in_pairs<From, To>(D(), lines, table);
      });
}
