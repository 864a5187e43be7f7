// Weights along a line, each lane with taps of its own. Included once for each instruction set.
//
// A gatherer's `add` adds `kTapsAtOnce` taps from `tap` on, for one piece of `kLines` lines. A tap
// that only pads has the weight -0.

#if HWY_TARGET != HWY_SCALAR
template <class Sum>
struct Permuted {
  using Tag = hn::ScalableTag<Sum>;
  static constexpr int kTapsAtOnce = taps_at_once(Gather::kPermute, sizeof(Sum));

  template <int kLines>
  static HWY_INLINE void add(int64_t tap, int64_t channels, const AlongPiece& piece,
                             const Sum* slots, const Sum* const* lines, hn::Vec<Tag>* sums) {
    const Tag d;
    const auto places = IndicesFromVec(d, BitCast(hn::RebindToSigned<Tag>(), LoadU(d, slots)));
    const auto weights = LoadU(d, slots + (tap + 1) * kLanes<Sum>);
    const int64_t input = piece.first_input + tap * channels;
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) {
      const auto values = TableLookupLanes(LoadU(d, lines[i] + input), places);
      sums[i] = add_unless_zero(d, weights, values, sums[i]);
    }
  }
};

/// This gains a sixth or more on rows that shrink a little (backward unet_up), and on half types,
/// which need no pass of their own to be widened. The loads do not depend on the tap.
template <class Sum>
struct Windowed {
  using Tag = hn::ScalableTag<Sum>;
  static constexpr int kTapsAtOnce = taps_at_once(Gather::kWindow, sizeof(Sum));

  template <int kLines, class From>
  static HWY_INLINE void add(int64_t tap, int64_t channels, const AlongPiece& piece,
                             const Sum* slots, const From* const* lines, hn::Vec<Tag>* sums) {
    const Tag d;
    const hn::RebindToSigned<Tag> integers;
    const auto places = Add(BitCast(integers, LoadU(d, slots)), Set(integers, tap * channels));
    const auto weights = LoadU(d, slots + (tap + 1) * kLanes<Sum>);
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) {
      const From* window = lines[i] + piece.first_input;
      const auto values = look_up_in_two(load(d, window), load(d, window + kLanes<Sum>), places);
      sums[i] = add_unless_zero(d, weights, values, sums[i]);
    }
  }
};

/// Where a permutation across a whole vector is slow, this gains a third on planar rows that grow
/// (audio_stretch).
struct ShuffledHalves {
  using Tag = hn::CappedTag<float, 8>;
  static constexpr int kTapsAtOnce = taps_at_once(Gather::kShuffleHalves, sizeof(float));

  template <int kLines>
  static HWY_INLINE void add(int64_t tap, int64_t /*channels*/, const AlongPiece& piece,
                             const float* slots, const float* const* lines, hn::Vec<Tag>* sums) {
    const Tag d;
    const hn::Repartition<uint8_t, Tag> bytes;
    hn::Vec<Tag> weights[kTapsAtOnce];
    hn::Vec<decltype(bytes)> places[kTapsAtOnce];
#pragma GCC unroll 2
    for (int k = 0; k < kTapsAtOnce; ++k) {
      weights[k] = LoadU(d, slots + (tap + k + 1) * hn::MaxLanes(d));
      // A shuffle gives zero for a place whose bits are all set.
      places[k] = Or(Add(BitCast(bytes, LoadU(d, slots)), Set(bytes, k * sizeof(float))),
                     BitCast(bytes, VecFromMask(d, Eq(weights[k], Zero(d)))));
    }
    const int64_t lower = piece.first_input + tap;
    const int64_t upper = piece.upper_input + tap;
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) {
      const auto half_at = [&](int64_t lane) { return lines[i] + (lane == 0 ? lower : upper); };
      const auto inputs = BitCast(bytes, load_blocks(d, half_at, 0));
#pragma GCC unroll 2
      for (int k = 0; k < kTapsAtOnce; ++k) {
        sums[i] = MulAdd(weights[k], BitCast(d, TableLookupBytesOr0(inputs, places[k])), sums[i]);
      }
    }
  }
};

template <class Sum>
struct Transposed {
  using Tag = hn::CappedTag<Sum, 32 / sizeof(Sum)>;
  static constexpr int kTapsAtOnce = taps_at_once(Gather::kTransposeBlocks, sizeof(Sum));

  template <int kLines>
  static HWY_INLINE void add(int64_t tap, int64_t /*channels*/, const AlongPiece& /*piece*/,
                             const Sum* slots, const Sum* const* lines, hn::Vec<Tag>* sums) {
    const Tag d;
    constexpr int64_t kStep = hn::MaxLanes(Tag());
    const Sum* weights = slots + (tap + 1) * kStep;
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) {
      const Sum* from = lines[i] + tap;
      // Else the compiler forms a pointer for each lane of each line, and runs out of registers.
      asm("" : "+r"(from));
      transpose_tile(
          d, [&](int64_t lane) { return from + std::bit_cast<hwy::MakeSigned<Sum>>(slots[lane]); },
          [&](int64_t k, hn::Vec<Tag> values) HWY_ATTR {
            sums[i] = add_unless_zero(d, LoadU(d, weights + k * kStep), values, sums[i]);
          });
    }
  }
};

/// `kTaps` is 0 if their number is not compiled in. A piece is stored as a whole vector if the line
/// has room, and the next overwrites the excess.
template <class Gatherer, int kTaps, int kLines, class From, class To>
HWY_NOINLINE HWY_FLATTEN void along_lines(const Lines& lines, const Line* first,
                                          const AlongTaps table) {
  const typename Gatherer::Tag d;
  using Sum = hn::TFromD<decltype(d)>;
  constexpr int64_t kStep = hn::MaxLanes(decltype(d)());
  const int64_t taps = kTaps > 0 ? kTaps : table.taps;
  LineGroup<kLines, kStep, From, To> group(lines, first);
  const auto* slots = static_cast<const Sum*>(table.slots);
  for (const AlongPiece& piece : table.pieces) {
    hn::Vec<decltype(d)> sums[kLines];
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) sums[i] = Zero(d);
    const auto add = [&](int64_t tap) HWY_ATTR {
      Gatherer::template add<kLines>(tap, table.channels, piece, slots, group.inputs(), sums);
    };
    if constexpr (kTaps > 0) {
#pragma GCC unroll 4
      for (int tap = 0; tap < kTaps; tap += Gatherer::kTapsAtOnce) add(tap);
    } else {
      for (int64_t tap = 0; tap < taps; tap += Gatherer::kTapsAtOnce) add(tap);
    }
    slots += (taps + 1) * kStep;
    group.put(piece.first_output, [&](auto place) HWY_ATTR { store_each<kLines>(d, sums, place); });
  }
}

/// The usual numbers of taps gain a fifth from being compiled in.
template <class Gatherer, class From, class To, int kTaps = Gatherer::kTapsAtOnce>
auto along_group_for(int taps) {
  if constexpr (kTaps > std::max(2 * Gatherer::kTapsAtOnce, 4)) {
    return along_lines<Gatherer, 0, kGroupLines, From, To>;
  } else {
    return taps == kTaps ? along_lines<Gatherer, kTaps, kGroupLines, From, To>
                         : along_group_for<Gatherer, From, To, 2 * kTaps>(taps);
  }
}

template <class Gatherer, class From, class To>
void along_with(const Lines& lines, const AlongTaps& table) {
  const auto together = along_group_for<Gatherer, From, To>(table.taps);
  const bool has_one_over = lines.lines.size() % kGroupLines == 1;
  for_each_group(lines.lines.first(lines.lines.size() - (has_one_over ? 1 : 0)),
                 [&](const Line* first) { together(lines, first, table); });
  if (has_one_over) along_lines<Gatherer, 0, 1, From, To>(lines, &lines.lines.back(), table);
}

constexpr bool along_takes_any(DType from, DType to, DType sum_type) {
  return along_takes(Gather::kWindow, from, to, sum_type);
}

void along(const Lines& lines, const AlongTaps& table) {
  if (lines.from_type == DType::kUInt8) return along_bytes(lines, table);
  visit_types<along_takes_any>(
      lines, lines.from_type == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32,
      [&]<class Sum, class From, class To>(Sum /*sum*/, From /*from*/, To /*to*/) {
        if constexpr (kLooksUpInTwo) {
          if (table.gather == Gather::kWindow)
            return along_with<Windowed<Sum>, From, To>(lines, table);
        }
        if constexpr (std::is_same_v<From, float> && kLanes<Sum> == 8) {
          if (table.gather == Gather::kShuffleHalves) {
            return along_with<ShuffledHalves, From, To>(lines, table);
          }
        }
        if constexpr (std::is_same_v<From, Sum>) {
          table.gather == Gather::kPermute ? along_with<Permuted<Sum>, From, To>(lines, table)
                                           : along_with<Transposed<Sum>, From, To>(lines, table);
        }
      });
}
#else
constexpr auto along = nullptr;  // NOLINT(readability-identifier-naming)
#endif
