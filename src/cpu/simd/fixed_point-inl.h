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

/// One byte vector's worth of elements as int16. Bytes widen block by block, the lower half of each
/// into the first vector, and `pack_blocks` undoes just that.
using Widened = std::array<hn::Vec<Shorts>, 2>;

HWY_INLINE Widened widened(hn::Vec<Bytes> bytes) {
  return {BitCast(Shorts(), InterleaveLower(Bytes(), bytes, Zero(Bytes()))),
          BitCast(Shorts(), InterleaveUpper(Bytes(), bytes, Zero(Bytes())))};
}

HWY_INLINE Widened load_shorts(const int16_t* from) {
  return {LoadU(Shorts(), from), LoadU(Shorts(), from + kLanes<int16_t>)};
}

/// Four vectors in which the elements of two lines alternate, ready for a pairwise multiply-add.
HWY_INLINE std::array<hn::Vec<Shorts>, 4> paired(const uint8_t* first, const uint8_t* second) {
  const auto a = LoadU(Bytes(), first);
  const auto b = LoadU(Bytes(), second);
  const Widened low = widened(InterleaveLower(Bytes(), a, b));
  const Widened high = widened(InterleaveUpper(Bytes(), a, b));
  return {low[0], low[1], high[0], high[1]};
}

HWY_INLINE std::array<hn::Vec<Shorts>, 4> paired(const int16_t* first, const int16_t* second) {
  const Widened a = load_shorts(first);
  const Widened b = load_shorts(second);
  return {InterleaveLower(Shorts(), a[0], b[0]), InterleaveUpper(Shorts(), a[0], b[0]),
          InterleaveLower(Shorts(), a[1], b[1]), InterleaveUpper(Shorts(), a[1], b[1])};
}

HWY_INLINE hn::Vec<Shorts> repeated(const std::array<int16_t, 2>& weights) {
  return BitCast(Shorts(), Set(Ints(), std::bit_cast<int32_t>(weights)));
}

template <Products kProducts, class From>
HWY_INLINE Widened fixed_sums(const From* from, int64_t pitch, std::span<const TapPair> taps,
                              const FixedPoint& fixed) {
  const auto bias = Set(Ints(), fixed.bias);
  std::array low{bias, bias, bias, bias};
  std::array high{Zero(Ints()), Zero(Ints()), Zero(Ints()), Zero(Ints())};
  for (const TapPair& pair : taps) {
    const auto values = paired(from + pair.inputs[0] * pitch, from + pair.inputs[1] * pitch);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      low[i] = Add(low[i], multiply_pairs(values[i], repeated(pair.low)));
      if (kProducts == Products::kWide) {
        high[i] = Add(high[i], multiply_pairs(values[i], repeated(pair.high)));
      }
    }
  }
  const auto result = [&](int i) HWY_ATTR {
    return ShiftRightSame(Add(low[i], hn::ShiftLeft<16>(high[i])), fixed.shift);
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
      const Widened values = load_shorts(from + pair.inputs[i] * pitch);
      const auto weight = Set(Shorts(), pair.low[i]);
      sums = {Add(sums[0], MulHigh(values[0], weight)), Add(sums[1], MulHigh(values[1], weight))};
    }
  }
  return {ShiftRightSame(sums[0], fixed.shift), ShiftRightSame(sums[1], fixed.shift)};
}

/// A sum from bytes is in the order of `widened`, and one from int16 in the order of memory.
template <class From, class To>
HWY_INLINE void store_fixed(const Widened& sums, To* to) {
  if constexpr (std::is_same_v<From, To>) {
    StoreU(pack_blocks(sums[0], sums[1]), Bytes(), to);
  } else if constexpr (std::is_same_v<To, uint8_t>) {
    const hn::Half<Bytes> half;
    StoreU(DemoteTo(half, sums[0]), half, to);
    StoreU(DemoteTo(half, sums[1]), half, to + kLanes<int16_t>);
  } else {
    store_blocks_in_turn(Shorts(), sums[0], sums[1], to);
  }
}
#endif

template <Products kProducts, class From, class To>
HWY_NOINLINE void across_fixed_as(const Lines& lines, const AcrossTaps table) {
  const auto* taps = static_cast<const TapPair*>(table.taps);
  const int64_t pitch = table.from_pitch / int64_t{sizeof(From)};
  const int64_t length = lines.length;
  for (const Line& line : lines.lines) {
    const auto* from =
        reinterpret_cast<const From*>(lines.from + line.from) - table.first_input * pitch;
    for (std::size_t i = 0; i + 1 < table.bounds.size(); ++i) {
      const std::span row(taps + table.bounds[i], taps + table.bounds[i + 1]);
      auto* to =
          reinterpret_cast<To*>(lines.to + line.to + static_cast<int64_t>(i) * table.to_pitch);
#if HWY_TARGET != HWY_SCALAR
      if (constexpr int64_t kStep = kLanes<uint8_t>; length >= kStep) {
        for (int64_t next = 0; next < length; next += kStep) {
          const int64_t x = std::min(next, length - kStep);
          if constexpr (kProducts == Products::kTruncated) {
            store_fixed<From>(truncated_sums(from + x, pitch, row, table.fixed_point), to + x);
          } else {
            store_fixed<From>(fixed_sums<kProducts>(from + x, pitch, row, table.fixed_point),
                              to + x);
          }
        }
        continue;
      }
#endif
      across_fixed_by_lane(from, pitch, row, table.fixed_point, length, to);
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
