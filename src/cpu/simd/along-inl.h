// Weights along a line, each lane with taps of its own. Included once for each instruction set.
//
// A gatherer's `add` adds `kTapsAtOnce` taps from `tap` on, for one piece of `kLines` lines.

#if HWY_TARGET != HWY_SCALAR
/// A tap that only pads has the weight -0 and sees +0, which changes no sum and lets no NaN in.
template <class D>
HWY_INLINE hn::Vec<D> add_tap(D d, hn::Vec<D> weights, hn::Vec<D> values, hn::Vec<D> sums) {
  return MulAdd(weights, IfThenZeroElse(Eq(weights, Zero(d)), values), sums);
}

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
      sums[i] = add_tap(d, weights, TableLookupLanes(LoadU(d, lines[i] + input), places), sums[i]);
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
  using Tag = TransposeTag<Sum>;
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
          [&](int64_t k, hn::Vec<Tag> values)
              HWY_ATTR { sums[i] = add_tap(d, LoadU(d, weights + k * kStep), values, sums[i]); });
    }
  }
};

/// `kTaps` is 0 if their number is not compiled in. A piece is stored as a whole vector if the line
/// has room, and the next overwrites the excess.
template <class Gatherer, int kTaps, int kLines, class To>
HWY_NOINLINE HWY_FLATTEN void along_lines(const Lines& lines, const Line* first,
                                          const AlongTaps table) {
  const typename Gatherer::Tag d;
  using Sum = hn::TFromD<decltype(d)>;
  constexpr int64_t kStep = hn::MaxLanes(decltype(d)());
  const int64_t taps = kTaps > 0 ? kTaps : table.taps;
  const int64_t last_whole = lines.length - kStep;
  const Sum* from[kLines];
  To* to[kLines];
#pragma GCC unroll 4
  for (int i = 0; i < kLines; ++i) {
    from[i] = reinterpret_cast<const Sum*>(lines.from + first[i].from);
    to[i] = reinterpret_cast<To*>(lines.to + first[i].to);
  }
  const auto* slots = static_cast<const Sum*>(table.slots);
  for (const AlongPiece& piece : table.pieces) {
    hn::Vec<decltype(d)> sums[kLines];
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) sums[i] = Zero(d);
    const auto add = [&](int64_t tap) HWY_ATTR {
      Gatherer::template add<kLines>(tap, table.channels, piece, slots, from, sums);
    };
    if constexpr (kTaps > 0) {
#pragma GCC unroll 4
      for (int tap = 0; tap < kTaps; tap += Gatherer::kTapsAtOnce) add(tap);
    } else {
      for (int64_t tap = 0; tap < taps; tap += Gatherer::kTapsAtOnce) add(tap);
    }
    slots += (taps + 1) * kStep;
    const int64_t output = piece.first_output;
    if (HWY_LIKELY(output <= last_whole)) {
#pragma GCC unroll 4
      for (int i = 0; i < kLines; ++i) store(d, sums[i], to[i] + output);
      continue;
    }
    std::array<To, kLines * kStep> last;
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) store(d, sums[i], &last[i * kStep]);
    for (int i = 0; i < kLines; ++i) {
      std::memcpy(lines.to + first[i].to + output * sizeof(To), &last[i * kStep],
                  (lines.length - output) * sizeof(To));
    }
  }
}

/// Four lines share each weight. The two usual numbers of taps gain a fifth from being compiled
/// in.
template <class Gatherer, class To>
void along_with(const Lines& lines, const AlongTaps& table) {
  constexpr int kAtOnce = 4;
  constexpr int kFew = std::max(Gatherer::kTapsAtOnce, 2);
  const auto together = table.taps == kFew       ? along_lines<Gatherer, kFew, kAtOnce, To>
                        : table.taps == 2 * kFew ? along_lines<Gatherer, 2 * kFew, kAtOnce, To>
                                                 : along_lines<Gatherer, 0, kAtOnce, To>;
  const Line* line = lines.lines.data();
  const Line* end = line + lines.lines.size();
  for (; end - line >= kAtOnce; line += kAtOnce) together(lines, line, table);
  // Making some lines twice is faster than making several alone.
  if (end - line > 1 && lines.lines.size() >= kAtOnce) return together(lines, end - kAtOnce, table);
  for (; line < end; ++line) along_lines<Gatherer, 0, 1, To>(lines, line, table);
}

void along(const Lines& lines, const AlongTaps& table) {
  if (lines.from_type == DType::kUInt8) return along_bytes(lines, table);
  visit_types<across_converts>(
      lines, lines.from_type,
      [&]<class Sum, class From, class To>(Sum /*sum*/, From /*from*/, To /*to*/) {
        if constexpr (std::is_same_v<From, Sum>) {
          if constexpr (std::is_same_v<Sum, float> && kLanes<Sum> == 8) {
            if (table.gather == Gather::kShuffleHalves) {
              return along_with<ShuffledHalves, To>(lines, table);
            }
          }
          table.gather == Gather::kPermute ? along_with<Permuted<Sum>, To>(lines, table)
                                           : along_with<Transposed<Sum>, To>(lines, table);
        }
      });
}
#else
constexpr auto along = nullptr;  // NOLINT(readability-identifier-naming)
#endif
