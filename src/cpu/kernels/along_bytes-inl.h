// `along` in the integer arithmetic of the schemes for bytes. Included once for each instruction
// set.
//
// Each block of a vector works on a line of its own, so that all blocks share the table.

#if HWY_TARGET != HWY_SCALAR
constexpr int kBlocksInVector = kLanes<uint8_t> / kShuffleBytes;
constexpr int kByteVectors = kGroupLines / kBlocksInVector;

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
        accumulate(sums[v], multiply_pairs(values, in_each_block(Shorts(), weights)));
        if (kHasHigh) {
          accumulate(high[v],
                     multiply_pairs(values, in_each_block(Shorts(), weights + kQuadSlots)));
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
  LineGroup<kGroupLines, kShuffleBytes / sizeof(To), uint8_t, To> group(lines, first);
  const auto* slots = static_cast<const int32_t*>(table.slots);
  for (const AlongPiece& piece : table.pieces) {
    const int32_t* inputs = std::exchange(slots, slots + 2 * kQuadSlots);
    constexpr int kHalves = 2 / sizeof(To);
    hn::Vec<Shorts> halves[kHalves][kByteVectors];
#pragma GCC unroll 2
    for (int half = 0; half < kHalves; ++half) {
      hn::Vec<Ints> quads[2][kByteVectors];
      sum_quad<kPairs, kHasHigh>(table, loads, group.inputs(), inputs[2 * half], slots, quads[0]);
      sum_quad<kPairs, kHasHigh>(table, loads, group.inputs(), inputs[2 * half + 1], slots,
                                 quads[1]);
#pragma GCC unroll 4
      for (int v = 0; v < kByteVectors; ++v) {
        halves[half][v] = pack_blocks(quads[0][v], quads[1][v]);
      }
    }
    const auto closing_gaps = in_each_block(Bytes(), inputs + kQuadSlots);
    group.put(piece.first_output, [&](auto place) HWY_ATTR {
      const auto store_block = [&](int line, auto block) HWY_ATTR {
        StoreU(block, hn::Full128<uint8_t>(), reinterpret_cast<uint8_t*>(place(line)));
      };
#pragma GCC unroll 4
      for (int v = 0; v < kByteVectors; ++v) {
        const auto results = kHalves == 1 ? BitCast(Bytes(), halves[0][v])
                                          : pack_blocks(halves[0][v], halves[kHalves - 1][v]);
        for_each_block(Bytes(), TableLookupBytes(results, closing_gaps), v * kBlocksInVector,
                       store_block);
      }
    });
  }
}

template <bool kHasHigh, class To>
void along_bytes_as(const Lines& lines, const AlongTaps& table) {
  const auto run = table.gather == Gather::kByteFours ? along_byte_lines<2, false, kHasHigh, To>
                   : table.taps == 2                  ? along_byte_lines<1, true, kHasHigh, To>
                                                      : along_byte_lines<1, false, kHasHigh, To>;
  for_each_group(lines.lines, [&](const Line* first) { run(lines, first, table); });
}

void along_bytes(const Lines& lines, const AlongTaps& table) {
  if (table.fixed_point.is_wide) return along_bytes_as<false, int16_t>(lines, table);
  table.has_high_weights ? along_bytes_as<true, uint8_t>(lines, table)
                         : along_bytes_as<false, uint8_t>(lines, table);
}
#endif
