// `across` in the integer arithmetic of the schemes for bytes. Included once for each instruction
// set.

template <class From, class To>
void across_fixed_by_lane(const From* from, int64_t pitch, std::span<const TapPair> taps,
                          const FixedPoint& fixed, int64_t count, To* to) {
  for (int64_t x = 0; x < count; ++x) {
    int32_t sum = 0;
    for (const TapPair& pair : taps) {
      for (int i = 0; i < 2; ++i) {
        sum += fixed.term(pair.weights.low[i] + pair.weights.high[i] * 0x10000,
                          from[pair.inputs[i] * pitch + x]);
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

HWY_INLINE hn::Vec<Shorts> lower_widened(hn::Vec<Bytes> bytes) {
  return BitCast(Shorts(), InterleaveLower(Bytes(), bytes, Zero(Bytes())));
}

HWY_INLINE hn::Vec<Shorts> upper_widened(hn::Vec<Bytes> bytes) {
  return BitCast(Shorts(), InterleaveUpper(Bytes(), bytes, Zero(Bytes())));
}

/// The sums of as many elements as a vector has int16 lanes. Inputs come in pairs: the elements of
/// two taps alternate.
class FixedSums {
 public:
  FixedSums() = default;
  HWY_INLINE explicit FixedSums(int32_t bias)
      : lower_(Set(Ints(), bias)), upper_(lower_), high_(Zero(Shorts())) {}

  /// `lower` and `upper` hold the halves of each block of elements.
  HWY_INLINE void add_low(const WeightPair& weights, hn::Vec<Shorts> lower, hn::Vec<Shorts> upper) {
    const auto factors = BitCast(Shorts(), Set(Ints(), std::bit_cast<int32_t>(weights.low)));
    accumulate(lower_, multiply_pairs(factors, lower));
    accumulate(upper_, multiply_pairs(factors, upper));
  }

  /// Only 16 bits of these sums reach a 32-bit result.
  HWY_INLINE void add_high(const WeightPair& weights, hn::Vec<Bytes> bytes) {
    const auto factors = Set(Ints(), std::bit_cast<int32_t>(weights.high));
    accumulate(high_, multiply_byte_pairs(bytes, factors));
  }

  [[nodiscard]] HWY_INLINE hn::Vec<Shorts> shifted(int shift) const {
    const auto zero = Zero(Shorts());
    const auto lower = Add(lower_, BitCast(Ints(), InterleaveLower(Shorts(), zero, high_)));
    const auto upper = Add(upper_, BitCast(Ints(), InterleaveUpper(Shorts(), zero, high_)));
    return pack_blocks(ShiftRightSame(lower, shift), ShiftRightSame(upper, shift));
  }

 private:
  hn::Vec<Ints> lower_;
  hn::Vec<Ints> upper_;
  hn::Vec<Shorts> high_;
};

template <Products kProducts, class From>
HWY_INLINE Widened fixed_sums(const From* from, int64_t pitch, std::span<const TapPair> taps,
                              const FixedPoint& fixed) {
  FixedSums sums[] = {FixedSums(fixed.bias), FixedSums(fixed.bias)};
  for (const auto& [inputs, weights] : taps) {
    const From* first = from + inputs[0] * pitch;
    const From* second = from + inputs[1] * pitch;
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      if constexpr (std::is_same_v<From, uint8_t>) {
        const auto a = LoadU(Bytes(), first);
        const auto b = LoadU(Bytes(), second);
        const auto bytes = i == 0 ? InterleaveLower(Bytes(), a, b) : InterleaveUpper(Bytes(), a, b);
        sums[i].add_low(weights, lower_widened(bytes), upper_widened(bytes));
        if (kProducts == Products::kWide) sums[i].add_high(weights, bytes);
      } else {
        const auto a = LoadU(Shorts(), first + i * kLanes<int16_t>);
        const auto b = LoadU(Shorts(), second + i * kLanes<int16_t>);
        sums[i].add_low(weights, InterleaveLower(Shorts(), a, b), InterleaveUpper(Shorts(), a, b));
      }
    }
  }
  return {sums[0].shifted(fixed.shift), sums[1].shifted(fixed.shift)};
}

HWY_INLINE Widened truncated_sums(const int16_t* from, int64_t pitch, std::span<const TapPair> taps,
                                  const FixedPoint& fixed) {
  const auto bias = Set(Shorts(), static_cast<int16_t>(fixed.bias));
  Widened sums{bias, bias};
  for (const TapPair& pair : taps) {
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      const int16_t* line = from + pair.inputs[i] * pitch;
      const auto weight = Set(Shorts(), pair.weights.low[i]);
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
