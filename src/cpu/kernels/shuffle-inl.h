// Picks the bytes of small pixels. Included once for each instruction set.

template <int kWidth, int kWindows, bool kNonTemporal>
HWY_INLINE void shuffle_block(const uint8_t* from, const int32_t* offsets, const uint8_t* places,
                              uint8_t* to) {
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < kWindows * kWidth; ++i) {
    if (places[i] != kNoPlace) to[i % kWidth] = from[offsets[i / kWidth] + places[i]];
  }
#else
  const hn::FixedTag<uint8_t, kWidth> d;
  auto bytes = Zero(d);
#pragma GCC unroll 2
  for (int i = 0; i < kWindows; ++i, places += kWidth) {
    bytes = Or(bytes, pick_bytes(LoadU(d, from + offsets[i]), LoadU(d, places)));
  }
  put<kNonTemporal>(bytes, d, to);
#endif
}

/// Makes `count` bytes of a line from byte `first` on, where a block starts. The last block ends
/// with them.
template <int kWidth, int kWindows, bool kNonTemporal>
HWY_INLINE void shuffle_piece(const uint8_t* from, const Shuffles& table, int64_t first,
                              int64_t count, uint8_t* to, int64_t result_prefetch) {
  const int32_t* offsets = table.offsets + first / kWidth * kWindows;
  const uint8_t* places = table.places + first * kWindows;
  const int64_t last = count - kWidth;
  int64_t x = 0;
#pragma GCC unroll 4
  for (; x < last; x += kWidth, offsets += kWindows) {
    if (x % kCacheLine == 0) prefetch_after(to + x, 1, result_prefetch);
    shuffle_block<kWidth, kWindows, kNonTemporal>(from, offsets, places + x * kWindows, to + x);
  }
  shuffle_block<kWidth, kWindows, kNonTemporal>(from, offsets, places + x * kWindows, to + last);
}

template <int kWidth, int kWindows>
void shuffle_lines(const Lines lines, const Shuffles table) {
  const int64_t length = lines.length * size_of(lines.to_type);
  LineWriter writer(lines);
  for (const Line& line : lines.lines) {
    const auto* from = reinterpret_cast<const uint8_t*>(lines.from + line.from);
    auto* to = reinterpret_cast<uint8_t*>(lines.to + line.to);
    if (!lines.non_temporal) {
      shuffle_piece<kWidth, kWindows, false>(from, table, 0, length, to, lines.prefetch.result);
      continue;
    }
    for (int64_t x = 0; x < length; x += LineWriter::kUsualPiece) {
      const int64_t count = std::min(LineWriter::kUsualPiece, length - x);
      const auto place = writer.place(hn::ScalableTag<uint8_t>(), to + x, count);
      place.non_temporal
          ? shuffle_piece<kWidth, kWindows, true>(from, table, x, count, place.address, 0)
          : shuffle_piece<kWidth, kWindows, false>(from, table, x, count, place.address, 0);
    }
  }
}

void shuffle(const Lines& lines, const Shuffles& table) {
  const auto run = [&]<int kWidth>() {
    table.windows_each == 1 ? shuffle_lines<kWidth, 1>(lines, table)
                            : shuffle_lines<kWidth, 2>(lines, table);
  };
  if (table.width == kShuffleBytes) return run.operator()<kShuffleBytes>();
  run.operator()<kPairShuffleBytes>();
}
