// Weights along a line, each lane with taps of its own. Included once for each instruction set.

#if HWY_TARGET != HWY_SCALAR
/// A tap that only pads has the weight -0 and sees +0, which changes no sum and lets no NaN in.
template <class D>
HWY_INLINE hn::Vec<D> add_tap(D d, hn::Vec<D> weights, hn::Vec<D> values, hn::Vec<D> sums) {
  return MulAdd(weights, IfThenZeroElse(Eq(weights, Zero(d)), values), sums);
}

/// Each tap's inputs lie within one vector, and are permuted into place.
template <class Sum>
struct Permuted {
  using Tag = hn::ScalableTag<Sum>;
  static constexpr int kLinesAtOnce = 4;

  template <int kLines>
  static HWY_INLINE void sum(const AlongTaps& table, const AlongPiece& piece, const Sum* slots,
                             const Sum* const* lines, hn::Vec<Tag>* sums) {
    const Tag d;
    const auto places = IndicesFromVec(d, BitCast(hn::RebindToSigned<Tag>(), LoadU(d, slots)));
    int64_t input = piece.first_input;
    for (int tap = 0; tap < table.taps; ++tap, input += table.channels) {
      const auto weights = LoadU(d, slots += kLanes<Sum>);
#pragma GCC unroll 4
      for (int i = 0; i < kLines; ++i) {
        sums[i] =
            add_tap(d, weights, TableLookupLanes(LoadU(d, lines[i] + input), places), sums[i]);
      }
    }
  }
};

/// Each lane's next few inputs are loaded as one block, and the blocks are transposed.
template <class Sum>
struct Transposed {
  using Tag = TransposeTag<Sum>;
  static constexpr int kLinesAtOnce = 2;

  template <int kLines>
  static HWY_INLINE void sum(const AlongTaps& table, const AlongPiece& piece, const Sum* slots,
                             const Sum* const* lines, hn::Vec<Tag>* sums) {
    const Tag d;
    constexpr int64_t kStep = hn::MaxLanes(Tag());
    const Sum* weights = slots + kStep;
    for (int tap = 0; tap < table.taps;
         tap += kBlockLanes<Sum>, weights += kBlockLanes<Sum> * kStep) {
#pragma GCC unroll 2
      for (int i = 0; i < kLines; ++i) {
        const Sum* from = lines[i] + piece.first_input + tap;
        transpose_tile(
            d,
            [&](int64_t lane) { return from + std::bit_cast<hwy::MakeSigned<Sum>>(slots[lane]); },
            [&](int64_t k, hn::Vec<Tag> values)
                HWY_ATTR { sums[i] = add_tap(d, LoadU(d, weights + k * kStep), values, sums[i]); });
      }
    }
  }
};

/// A piece is stored as a whole vector if the line has room, and the next overwrites the excess.
template <class Gather, int kLines, class To>
HWY_NOINLINE HWY_FLATTEN void along_lines(const Lines& lines, const Line* first,
                                          const AlongTaps table) {
  const typename Gather::Tag d;
  using Sum = hn::TFromD<decltype(d)>;
  constexpr int64_t kStep = hn::MaxLanes(decltype(d)());
  const int64_t length = lines.length;
  const Sum* from[kLines];
  To* to[kLines];
  for (int i = 0; i < kLines; ++i) {
    from[i] = reinterpret_cast<const Sum*>(lines.from + first[i].from);
    to[i] = reinterpret_cast<To*>(lines.to + first[i].to);
  }
  const auto* slots = static_cast<const Sum*>(table.slots);
  for (const AlongPiece piece : table.pieces) {
    hn::Vec<decltype(d)> sums[kLines];
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) sums[i] = Zero(d);
    Gather::template sum<kLines>(table, piece, slots, from, sums);
    slots += (table.taps + 1) * kStep;
    const int64_t room = length - piece.first_output;
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) {
      if (HWY_LIKELY(room >= kStep)) {
        store(d, sums[i], to[i] + piece.first_output);
      } else {
        std::array<To, kStep> last;
        store(d, sums[i], last.data());
        std::copy_n(last.data(), room, to[i] + piece.first_output);
      }
    }
  }
}

template <class Gather, class To>
void along_with(const Lines& lines, const AlongTaps& table) {
  constexpr int kAtOnce = Gather::kLinesAtOnce;
  const Line* line = lines.lines.data();
  const Line* end = line + lines.lines.size();
  for (; end - line >= kAtOnce; line += kAtOnce) {
    along_lines<Gather, kAtOnce, To>(lines, line, table);
  }
  for (; line < end; ++line) along_lines<Gather, 1, To>(lines, line, table);
}

void along(const Lines& lines, const AlongTaps& table) {
  visit_types<across_converts>(
      lines, lines.from_type,
      [&]<class Sum, class From, class To>(Sum /*sum*/, From /*from*/, To /*to*/) {
        if constexpr (std::is_same_v<From, Sum>) {
          table.permutes ? along_with<Permuted<Sum>, To>(lines, table)
                         : along_with<Transposed<Sum>, To>(lines, table);
        }
      });
}
#else
constexpr auto along = nullptr;  // NOLINT(readability-identifier-naming)
#endif
