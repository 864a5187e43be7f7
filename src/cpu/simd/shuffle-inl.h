// Picks the bytes of small pixels. Included once for each instruction set.

template <int kWidth, int kWindows>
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
  StoreU(bytes, d, to);
#endif
}

template <int kWidth, int kWindows>
void shuffle_lines(const Lines lines, const Shuffles table) {
  const int64_t last = lines.length * size_of(lines.to_type) - kWidth;
  for (const Line& line : lines.lines) {
    const auto* from = reinterpret_cast<const uint8_t*>(lines.from + line.from);
    auto* to = reinterpret_cast<uint8_t*>(lines.to + line.to);
    const int32_t* offsets = table.offsets;
    int64_t x = 0;
#pragma GCC unroll 4
    for (; x < last; x += kWidth, offsets += kWindows) {
      if (x % kCacheLine == 0) ask_after(to + x, 1, lines.result_lead);
      shuffle_block<kWidth, kWindows>(from, offsets, table.places + x * kWindows, to + x);
    }
    shuffle_block<kWidth, kWindows>(from, offsets, table.places + x * kWindows, to + last);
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
