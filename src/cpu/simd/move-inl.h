// Kernels that move elements without weighting them. Included once for each instruction set.

/// Moves one piece in vectors of `D`, the last of which ends with the piece, or in smaller ones.
template <class D, class From, class To>
HWY_INLINE void move_piece(D d, const From* from, To* to, int64_t count) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  if constexpr (kStep > 1) {
    if (count < kStep) return move_piece(hn::Half<D>(), from, to, count);
  }
  for (int64_t x = 0; x + kStep < count; x += kStep) store(d, load(d, from + x), to + x);
  store(d, load(d, from + count - kStep), to + count - kStep);
}

template <class Lane, class From, class To>
void move_lines(const Lines& lines, int64_t length) {
  constexpr int64_t kPiece = LineWriter::kMaxPiece / 2 / sizeof(To);
  LineWriter writer(lines.stream);
  for (const Line& line : lines.lines) {
    const auto* from = reinterpret_cast<const From*>(lines.from + line.from);
    auto* to = reinterpret_cast<To*>(lines.to + line.to);
    for (int64_t x = 0, count = 0; x < length; x += count) {
      count = length - x < 2 * kPiece ? length - x : kPiece;
      move_piece(hn::ScalableTag<Lane>(), from + x, writer.piece(to + x, count), count);
    }
  }
}

void convert(const Lines& lines, DType sum_type) {
  visit_types<converts_in_vectors>(
      lines, sum_type, [&]<class Sum, class From, class To>(Sum /*sum*/, From /*from*/, To /*to*/) {
        move_lines<Sum, From, To>(lines, lines.length);
      });
}

void copy(const Lines& lines) {
  move_lines<uint8_t, uint8_t, uint8_t>(lines, lines.length * size_of(lines.from_type));
}

template <int kWindows>
HWY_INLINE void shuffle_block(const uint8_t* from, const ShuffleWindow* windows, uint8_t* to) {
#if HWY_TARGET == HWY_SCALAR
  for (const ShuffleWindow& window : std::span(windows, kWindows)) {
    for (int i = 0; i < kShuffleBytes; ++i) {
      if (window.picks[i] != ShuffleWindow::kNone) to[i] = from[window.offset + window.picks[i]];
    }
  }
#else
  const hn::Full128<uint8_t> d;
  auto bytes = Zero(d);
  for (const ShuffleWindow& window : std::span(windows, kWindows)) {
    const auto picks = LoadU(d, window.picks.data());
    bytes = Or(bytes, TableLookupBytesOr0(LoadU(d, from + window.offset), picks));
  }
  StoreU(bytes, d, to);
#endif
}

template <int kWindows>
void shuffle_lines(const Lines& lines, const ShuffleWindow* table) {
  const int64_t last = lines.length * size_of(lines.to_type) - kShuffleBytes;
  for (const Line& line : lines.lines) {
    const auto* from = reinterpret_cast<const uint8_t*>(lines.from + line.from);
    auto* to = reinterpret_cast<uint8_t*>(lines.to + line.to);
    const ShuffleWindow* windows = table;
#pragma GCC unroll 4
    for (int64_t x = 0; x < last; x += kShuffleBytes, windows += kWindows) {
      shuffle_block<kWindows>(from, windows, to + x);
    }
    shuffle_block<kWindows>(from, windows, to + last);
  }
}

void shuffle(const Lines& lines, const ShuffleWindow* windows, int windows_each) {
  windows_each == 1 ? shuffle_lines<1>(lines, windows) : shuffle_lines<2>(lines, windows);
}
