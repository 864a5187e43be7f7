// Kernels that move elements without weighting them. Included once for each instruction set.

/// Moves a vector's worth of elements or more. The last vector ends with them.
template <class D, class From, class To>
HWY_INLINE void move_piece(D d, const From* from, To* to, int64_t count, int64_t result_lead) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  const auto move_two = [&](int64_t first, int64_t second) HWY_ATTR {
    ask_after(to + first, 2 * kStep, result_lead);
    const hn::Vec<D> values[] = {load(d, from + first), load(d, from + second)};
    store_each<2>(d, values, [&](int i) { return to + (i == 0 ? first : second); });
  };
  int64_t x = 0;
  for (; x + 2 * kStep < count; x += 2 * kStep) move_two(x, x + kStep);
  move_two(std::min(x, count - kStep), count - kStep);
}

/// Moves lines of `length` in vectors of `D`, or in the largest that such a line fills.
template <class From, class To, class D>
void move_lines(D d, const Lines lines, int64_t length) {
  if constexpr (constexpr int64_t kStep = hn::MaxLanes(D()); kStep > 1) {
    if (length < kStep) return move_lines<From, To>(hn::Half<D>(), lines, length);
  }
  const auto for_each_line = [&](auto move) HWY_ATTR {
    for (const Line& line : lines.lines) {
      move(reinterpret_cast<const From*>(lines.from + line.from),
           reinterpret_cast<To*>(lines.to + line.to));
    }
  };
  if (!lines.stream) {
    return for_each_line([&](const From* from, To* to)
                             HWY_ATTR { move_piece(d, from, to, length, lines.result_lead); });
  }
  constexpr int64_t kPiece = LineWriter::kUsualPiece / sizeof(To);
  LineWriter writer(true);
  for_each_line([&](const From* from, To* to) HWY_ATTR {
    for (int64_t x = 0, count = 0; x < length; x += count) {
      count = length - x < 2 * kPiece ? length - x : kPiece;
      move_piece(d, from + x, writer.piece(to + x, count), count, 0);
    }
  });
}

void convert(const Lines& lines, DType sum_type) {
  visit_types<convert_takes>(
      lines, sum_type, [&]<class Sum, class From, class To>(Sum /*sum*/, From /*from*/, To /*to*/) {
        move_lines<From, To>(hn::ScalableTag<Sum>(), lines, lines.length);
      });
}

void copy(const Lines& lines) {
  move_lines<uint8_t, uint8_t>(hn::ScalableTag<uint8_t>(), lines,
                               lines.length * size_of(lines.from_type));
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
      if (x % kCacheLine == 0) ask_after(to + x, 1, lines.result_lead);
      shuffle_block<kWindows>(from, windows, to + x);
    }
    shuffle_block<kWindows>(from, windows, to + last);
  }
}

void shuffle(const Lines& lines, const ShuffleWindow* windows, int windows_each) {
  windows_each == 1 ? shuffle_lines<1>(lines, windows) : shuffle_lines<2>(lines, windows);
}
