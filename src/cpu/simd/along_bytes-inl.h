// `along` in the integer arithmetic of the schemes for bytes. Included once for each instruction
// set.
//
// Each block of a vector works on a line of its own, so that all blocks share the table.

#if HWY_TARGET != HWY_SCALAR
constexpr int kByteLinesAtOnce = 4;
constexpr int kBlocksInVector = kLanes<uint8_t> / kShuffleBytes;
constexpr int kByteVectors = kByteLinesAtOnce / kBlocksInVector;

template <class D>
HWY_INLINE hn::Vec<D> in_each_block(D d, const int32_t* slots) {
  return BitCast(d, LoadDup128(Ints(), slots));
}

/// Calls `use(number, block)` for each block of a vector.
template <class D, class Use>
HWY_INLINE void for_each_block(D /*d*/, hn::Vec<D> values, int first, Use use) {
  constexpr int kBlocks = hn::MaxLanes(D()) / kShuffleBytes;
  if constexpr (kBlocks == 1) {
    use(first, values);
  } else {
    const hn::Half<D> half;
    for_each_block(half, LowerHalf(half, values), first, use);
    for_each_block(half, UpperHalf(half, values), first + kBlocks / 2, use);
  }
}

/// The sums of the up to four results that start at `input`. Moves `slots` past their taps.
template <int kPairs, bool kHasHigh>
HWY_INLINE void sum_quad(const AlongTaps& table, int64_t loads, const uint8_t* const* lines,
                         int64_t input, const int32_t*& slots, hn::Vec<Ints>* sums) {
  // Every other byte of the places picks a zero, which widens the inputs.
  const auto first_places = in_each_block(Bytes(), std::exchange(slots, slots + kQuadSlots));
  const auto second_places = Add(first_places, Set(Bytes(), 2 * table.channels));
  hn::Vec<Ints> high[kByteVectors];
#pragma GCC unroll 4
  for (int v = 0; v < kByteVectors; ++v) {
    sums[v] = Set(Ints(), table.fixed_point.bias);
    high[v] = Zero(Ints());
  }
  do {
#pragma GCC unroll 4
    for (int v = 0; v < kByteVectors; ++v) {
      const auto line_at = [&](int64_t byte) {
        return lines[v * kBlocksInVector + byte / kShuffleBytes] + input;
      };
      const auto window = load_blocks(Bytes(), line_at, 0);
#pragma GCC unroll 2
      for (int pair = 0; pair < kPairs; ++pair) {
        const auto values = BitCast(
            Shorts(), TableLookupBytesOr0(window, pair == 0 ? first_places : second_places));
        const int32_t* weights = slots + pair * (kHasHigh ? 2 : 1) * kQuadSlots;
        sums[v] = Add(sums[v], multiply_pairs(values, in_each_block(Shorts(), weights)));
        if (kHasHigh) {
          high[v] =
              Add(high[v], multiply_pairs(values, in_each_block(Shorts(), weights + kQuadSlots)));
        }
      }
    }
    slots += kPairs * (kHasHigh ? 2 : 1) * kQuadSlots;
    input += 2 * kPairs * table.channels;
  } while (--loads > 0);
#pragma GCC unroll 4
  for (int v = 0; v < kByteVectors; ++v) {
    sums[v] = ShiftRightSame(Add(sums[v], hn::ShiftLeft<16>(high[v])), table.fixed_point.shift);
  }
}

/// A piece is stored as a whole block if the line has room, and the next overwrites the excess.
/// With `kIsShort` one load holds all taps.
template <int kPairs, bool kIsShort, bool kHasHigh, class To>
HWY_NOINLINE HWY_FLATTEN void along_byte_lines(const Lines& lines, const Line* first,
                                               const AlongTaps table) {
  const int64_t loads = kIsShort ? 1 : table.taps / (2 * kPairs);
  const int64_t bytes = lines.length * int64_t{sizeof(To)};
  const uint8_t* from[kByteLinesAtOnce];
  uint8_t* to[kByteLinesAtOnce];
#pragma GCC unroll 4
  for (int i = 0; i < kByteLinesAtOnce; ++i) {
    from[i] = reinterpret_cast<const uint8_t*>(lines.from + first[i].from);
    to[i] = reinterpret_cast<uint8_t*>(lines.to + first[i].to);
  }
  const auto* slots = static_cast<const int32_t*>(table.slots);
  for (const AlongPiece& piece : table.pieces) {
    const int32_t* inputs = std::exchange(slots, slots + 2 * kQuadSlots);
    constexpr int kHalves = 2 / sizeof(To);
    hn::Vec<Shorts> halves[kHalves][kByteVectors];
#pragma GCC unroll 2
    for (int half = 0; half < kHalves; ++half) {
      hn::Vec<Ints> quads[2][kByteVectors];
      sum_quad<kPairs, kHasHigh>(table, loads, from, inputs[2 * half], slots, quads[0]);
      sum_quad<kPairs, kHasHigh>(table, loads, from, inputs[2 * half + 1], slots, quads[1]);
#pragma GCC unroll 4
      for (int v = 0; v < kByteVectors; ++v)
        halves[half][v] = pack_blocks(quads[0][v], quads[1][v]);
    }
    const auto closing_gaps = in_each_block(Bytes(), inputs + kQuadSlots);
    const int64_t at = piece.first_output * int64_t{sizeof(To)};
    const auto store_each = [&](auto store_block) HWY_ATTR {
#pragma GCC unroll 4
      for (int v = 0; v < kByteVectors; ++v) {
        const auto results = kHalves == 1 ? BitCast(Bytes(), halves[0][v])
                                          : pack_blocks(halves[0][v], halves[kHalves - 1][v]);
        for_each_block(Bytes(), TableLookupBytes(results, closing_gaps), v * kBlocksInVector,
                       store_block);
      }
    };
    const hn::Full128<uint8_t> block;
    if (HWY_LIKELY(at + kShuffleBytes <= bytes)) {
      store_each([&](int i, auto values) HWY_ATTR { StoreU(values, block, to[i] + at); });
      continue;
    }
    uint8_t last[kByteLinesAtOnce][kShuffleBytes];
    store_each([&](int i, auto values) HWY_ATTR { StoreU(values, block, last[i]); });
    for (int i = 0; i < kByteLinesAtOnce; ++i) {
      std::memcpy(lines.to + first[i].to + at, last[i], bytes - at);
    }
  }
}

template <bool kHasHigh, class To>
void along_bytes_as(const Lines& lines, const AlongTaps& table) {
  const auto run = table.gather == Gather::kByteFours ? along_byte_lines<2, false, kHasHigh, To>
                   : table.taps == 2                  ? along_byte_lines<1, true, kHasHigh, To>
                                                      : along_byte_lines<1, false, kHasHigh, To>;
  // Repeating the last line only writes that line again.
  for (std::size_t next = 0; next < lines.lines.size(); next += kByteLinesAtOnce) {
    std::array<Line, kByteLinesAtOnce> group;
    for (std::size_t i = 0; i < group.size(); ++i) {
      group[i] = lines.lines[std::min(next + i, lines.lines.size() - 1)];
    }
    run(lines, group.data(), table);
  }
}

void along_bytes(const Lines& lines, const AlongTaps& table) {
  if (table.fixed_point.is_wide) return along_bytes_as<false, int16_t>(lines, table);
  table.has_high_weights ? along_bytes_as<true, uint8_t>(lines, table)
                         : along_bytes_as<false, uint8_t>(lines, table);
}
#endif
