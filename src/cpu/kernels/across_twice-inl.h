// Two passes of `across` in one. Included once for each instruction set.
//
// Memory takes a large result more slowly than both passes make it, but stands idle during a first
// pass of its own. Repeating that pass for every output gains a sixth to a quarter on results that
// grow linearly, with many channels last or with three axes (unet_up_cl).

/// The few taps of one output, with their inputs as offsets in bytes.
template <class D, int kTaps>
struct FewTaps {
  hn::Vec<D> weights[kFewTaps];
  int64_t offsets[kFewTaps];

  HWY_INLINE FewTaps(const AcrossTaps& table, int64_t output) {
    const auto* taps = static_cast<const Tap<hn::TFromD<D>>*>(table.taps) + table.bounds[output];
#pragma GCC unroll 2
    for (int k = 0; k < kTaps; ++k) {
      weights[k] = Set(D(), taps[k].weight);
      offsets[k] = (taps[k].input - table.first_input) * table.from_pitch;
    }
  }

  /// Weights `value_at(address)` for each tap's address.
  template <class Value>
  HWY_INLINE hn::Vec<D> sum(const std::byte* from, Value value_at) const {
    auto sum = Zero(D());
#pragma GCC unroll 2
    for (int k = 0; k < kTaps; ++k) sum = MulAdd(weights[k], value_at(from + offsets[k]), sum);
    return sum;
  }
};

/// Calls `use` with the FewTaps of `output`.
template <class D, class Use>
HWY_INLINE void with_few_taps(const AcrossTaps& table, int64_t output, Use use) {
  const std::uint32_t count = table.bounds[output + 1] - table.bounds[output];
  if (count == 2) return use(FewTaps<D, 2>(table, output));
  count == 1 ? use(FewTaps<D, 1>(table, output)) : use(FewTaps<D, 0>(table, output));
}

template <class Sum, bool kNonTemporal>
HWY_NOINLINE HWY_FLATTEN void across_twice_of(const Lines lines, const AcrossTaps first,
                                              const AcrossTaps second) {
  using D = hn::ScalableTag<Sum>;
  const auto read = [](const std::byte* address)
                        HWY_ATTR { return LoadU(D(), reinterpret_cast<const Sum*>(address)); };
  const auto make = [&](const Line& line, int64_t first_output, int64_t second_output) HWY_ATTR {
    const std::byte* from = lines.from + line.from;
    auto* to = reinterpret_cast<Sum*>(lines.to + line.to + first_output * first.to_pitch +
                                      second_output * second.to_pitch);
    with_few_taps<D>(first, first_output, [&](const auto& first_taps) HWY_ATTR {
      const auto filter = [&](const std::byte* at) HWY_ATTR { return first_taps.sum(at, read); };
      with_few_taps<D>(second, second_output, [&](const auto& second_taps) HWY_ATTR {
#pragma GCC unroll 2
        for (int64_t x = 0; x < lines.length; x += kLanes<Sum>) {
          const auto sums = second_taps.sum(from + x * sizeof(Sum), filter);
          if constexpr (!kNonTemporal) prefetch_after(to + x, 1, lines.prefetch.result);
          kNonTemporal ? Stream(sums, D(), to + x) : Store(sums, D(), to + x);
        }
      });
    });
  };
  // The result is written in the order of memory.
  const bool is_first_inner = std::abs(first.to_pitch) < std::abs(second.to_pitch);
  const int64_t outer_count = std::ssize((is_first_inner ? second : first).bounds) - 1;
  const int64_t inner_count = std::ssize((is_first_inner ? first : second).bounds) - 1;
  for (const Line& line : lines.lines) {
    for (int64_t outer = 0; outer < outer_count; ++outer) {
      for (int64_t inner = 0; inner < inner_count; ++inner) {
        make(line, is_first_inner ? inner : outer, is_first_inner ? outer : inner);
      }
    }
  }
}

void across_twice(const Lines& lines, const AcrossTaps& first, const AcrossTaps& second) {
  const auto run = [&]<class Sum>(Sum /*sum*/) {
    lines.non_temporal ? across_twice_of<Sum, true>(lines, first, second)
                       : across_twice_of<Sum, false>(lines, first, second);
  };
  lines.to_type == DType::kFloat32 ? run(float{}) : run(double{});
}
