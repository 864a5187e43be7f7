// `across` in the integer arithmetic of the schemes for bytes. Included once for each instruction
// set.

template <class From, class To>
void across_fixed_by_lane(const From* from, int64_t pitch, std::span<const TapPair> taps,
                          const FixedPoint& fixed, int64_t count, To* to) {
  for (int64_t x = 0; x < count; ++x) {
    int32_t sum = 0;
    for (const TapPair& pair : taps) {
      for (int i = 0; i < 2; ++i) {
        sum += fixed.term(pair.low[i] + pair.high[i] * 0x10000, from[pair.inputs[i] * pitch + x]);
      }
    }
    to[x] = static_cast<To>(fixed.finish(sum));
  }
}

enum class Products : uint8_t { kNarrow, kWide, kTruncated };

#if HWY_TARGET != HWY_SCALAR
using Bytes = hn::ScalableTag<uint8_t>;
using Shorts = hn::ScalableTag<int16_t>;
using Ints = hn::ScalableTag<int32_t>;

/// One byte vector's worth of elements, as int16.
struct Widened {
  hn::Vec<Shorts> first;
  hn::Vec<Shorts> second;
};

/// Calls `use(i, vector)` four times. In each vector the elements of two lines alternate, ready for
/// a pairwise multiply-add.
template <class Use>
HWY_INLINE void for_each_paired(const uint8_t* first, const uint8_t* second, Use use) {
  const auto a = LoadU(Bytes(), first);
  const auto b = LoadU(Bytes(), second);
  const auto lower = InterleaveLower(Bytes(), a, b);
  const auto upper = InterleaveUpper(Bytes(), a, b);
  const auto zero = Zero(Bytes());
  use(0, BitCast(Shorts(), InterleaveLower(Bytes(), lower, zero)));
  use(1, BitCast(Shorts(), InterleaveUpper(Bytes(), lower, zero)));
  use(2, BitCast(Shorts(), InterleaveLower(Bytes(), upper, zero)));
  use(3, BitCast(Shorts(), InterleaveUpper(Bytes(), upper, zero)));
}

template <class Use>
HWY_INLINE void for_each_paired(const int16_t* first, const int16_t* second, Use use) {
#pragma GCC unroll 2
  for (int i = 0; i < 2; ++i) {
    const auto a = LoadU(Shorts(), first + i * kLanes<int16_t>);
    const auto b = LoadU(Shorts(), second + i * kLanes<int16_t>);
    use(2 * i, InterleaveLower(Shorts(), a, b));
    use(2 * i + 1, InterleaveUpper(Shorts(), a, b));
  }
}

HWY_INLINE hn::Vec<Shorts> repeated(const std::array<int16_t, 2>& weights) {
  return BitCast(Shorts(), Set(Ints(), std::bit_cast<int32_t>(weights)));
}

template <Products kProducts, class From>
HWY_INLINE Widened fixed_sums(const From* from, int64_t pitch, std::span<const TapPair> taps,
                              const FixedPoint& fixed) {
  const auto bias = Set(Ints(), fixed.bias);
  hn::Vec<Ints> low[] = {bias, bias, bias, bias};
  // Only 16 bits of the high halves' sums reach a 32-bit result.
  hn::Vec<Shorts> high[] = {Zero(Shorts()), Zero(Shorts())};
  for (const TapPair& pair : taps) {
    const From* first = from + pair.inputs[0] * pitch;
    const From* second = from + pair.inputs[1] * pitch;
    if constexpr (kProducts == Products::kWide) {
      const auto a = LoadU(Bytes(), first);
      const auto b = LoadU(Bytes(), second);
      const auto weights = Set(Ints(), std::bit_cast<int32_t>(pair.high));
      high[0] = Add(high[0], multiply_byte_pairs(InterleaveLower(Bytes(), a, b), weights));
      high[1] = Add(high[1], multiply_byte_pairs(InterleaveUpper(Bytes(), a, b), weights));
    }
    for_each_paired(first, second, [&](int i, hn::Vec<Shorts> values) HWY_ATTR {
      low[i] = Add(low[i], multiply_pairs(values, repeated(pair.low)));
    });
  }
  const auto result = [&](int i) HWY_ATTR {
    const auto raised = i % 2 == 0 ? InterleaveLower(Shorts(), Zero(Shorts()), high[i / 2])
                                   : InterleaveUpper(Shorts(), Zero(Shorts()), high[i / 2]);
    return ShiftRightSame(Add(low[i], BitCast(Ints(), raised)), fixed.shift);
  };
  return {pack_blocks(result(0), result(1)), pack_blocks(result(2), result(3))};
}

HWY_INLINE Widened truncated_sums(const int16_t* from, int64_t pitch, std::span<const TapPair> taps,
                                  const FixedPoint& fixed) {
  const auto bias = Set(Shorts(), static_cast<int16_t>(fixed.bias));
  Widened sums{bias, bias};
  for (const TapPair& pair : taps) {
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      const int16_t* line = from + pair.inputs[i] * pitch;
      const auto weight = Set(Shorts(), pair.low[i]);
      sums.first = Add(sums.first, MulHigh(LoadU(Shorts(), line), weight));
      sums.second = Add(sums.second, MulHigh(LoadU(Shorts(), line + kLanes<int16_t>), weight));
    }
  }
  return {ShiftRightSame(sums.first, fixed.shift), ShiftRightSame(sums.second, fixed.shift)};
}

/// A sum from bytes is in the order that `pack_blocks` undoes, and one from int16 in the order of
/// memory.
template <class From, class To>
HWY_INLINE void store_fixed(const Widened& sums, To* to) {
  if constexpr (std::is_same_v<From, To>) {
    StoreU(pack_blocks(sums.first, sums.second), Bytes(), to);
  } else if constexpr (std::is_same_v<To, uint8_t>) {
    const hn::Half<Bytes> half;
    StoreU(DemoteTo(half, sums.first), half, to);
    StoreU(DemoteTo(half, sums.second), half, to + kLanes<int16_t>);
  } else {
    store_blocks_in_turn(Shorts(), sums.first, sums.second, to);
  }
}
#endif

template <Products kProducts, class From, class To>
HWY_NOINLINE HWY_FLATTEN void across_fixed_as(const Lines& lines, const AcrossTaps table) {
  const auto* taps = static_cast<const TapPair*>(table.taps);
  const int64_t pitch = table.from_pitch / int64_t{sizeof(From)};
  const int64_t length = lines.length;
  // Bytes may alias anything, so what the loop needs is copied first.
  const FixedPoint fixed = table.fixed_point;
  const auto bounds = table.bounds;
  for (const Line& line : lines.lines) {
    const auto* from =
        reinterpret_cast<const From*>(lines.from + line.from) - table.first_input * pitch;
    for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
      const std::span row(taps + bounds[i], taps + bounds[i + 1]);
      auto* to =
          reinterpret_cast<To*>(lines.to + line.to + static_cast<int64_t>(i) * table.to_pitch);
#if HWY_TARGET != HWY_SCALAR
      if (constexpr int64_t kStep = kLanes<uint8_t>; length >= kStep) {
        for (int64_t next = 0; next < length; next += kStep) {
          const int64_t x = std::min(next, length - kStep);
          if constexpr (kProducts == Products::kTruncated) {
            store_fixed<From>(truncated_sums(from + x, pitch, row, fixed), to + x);
          } else {
            store_fixed<From>(fixed_sums<kProducts>(from + x, pitch, row, fixed), to + x);
          }
        }
        continue;
      }
#endif
      across_fixed_by_lane(from, pitch, row, fixed, length, to);
    }
  }
}

void across_fixed(const Lines& lines, const AcrossTaps& table) {
  if (table.fixed_point.is_wide) {
    across_fixed_as<Products::kNarrow, uint8_t, int16_t>(lines, table);
  } else if (table.fixed_point.truncates_terms) {
    across_fixed_as<Products::kTruncated, int16_t, uint8_t>(lines, table);
  } else if (lines.from_type == DType::kInt16) {
    across_fixed_as<Products::kNarrow, int16_t, uint8_t>(lines, table);
  } else if (table.has_high_weights) {
    across_fixed_as<Products::kWide, uint8_t, uint8_t>(lines, table);
  } else {
    across_fixed_as<Products::kNarrow, uint8_t, uint8_t>(lines, table);
  }
}
