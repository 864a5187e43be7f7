// Filters rows of bytes with each lane on a row of its own. Included once for each instruction set.
//
// Inputs are transposed, paired and widened once, into a ring, so a tap costs only its
// multiply-adds. That gains a quarter on photographs that shrink fourfold or more
// (pillow_photo_u8).

#if HWY_TARGET != HWY_SCALAR
constexpr int64_t kColumnLines = kLanes<int16_t>;

/// The latest pairs of pixels of kColumnLines lines. Pair p is pixels 2p and 2p + 1.
template <int kChannels, bool kHasHigh>
class PairRing {
 public:
  PairRing(const Lines& lines, const Line* first, const ColumnTaps& table)
      : length_(lines.length),
        begin_(reinterpret_cast<int16_t*>(table.ring)),
        end_(begin_ + table.ring_pairs * kPitch),
        next_(begin_) {
    for (int64_t i = 0; i < kColumnLines; ++i) {
      rows_[i] = reinterpret_cast<const uint8_t*>(lines.from + first[i].from);
    }
  }

  /// Adds `count` pairs from `first` on to the sums of each channel. `weights` has an entry for
  /// every pixel.
  HWY_INLINE void add(int64_t first, int64_t count, const WeightPair* weights, FixedSums* sums) {
    while (taken_ < first + count) take_block();
    const int16_t* pair = next_ - (taken_ - first) * kPitch;
    if (pair < begin_) pair += end_ - begin_;
    for (const WeightPair* end = weights + 2 * count; weights < end; weights += 2) {
#pragma GCC unroll 4
      for (int channel = 0; channel < kChannels; ++channel, pair += kVectors * kColumnLines) {
        sums[channel].add_low(*weights, Load(Shorts(), pair), Load(Shorts(), pair + kColumnLines));
        if (kHasHigh) {
          sums[channel].add_high(*weights,
                                 BitCast(Bytes(), Load(Shorts(), pair + 2 * kColumnLines)));
        }
      }
      if (pair == end_) pair = begin_;
    }
  }

 private:
  static constexpr int kVectors = ColumnTaps::kRingVectors - (kHasHigh ? 0 : 1);
  static constexpr int64_t kPitch = kChannels * kVectors * kColumnLines;
  static constexpr int kPairsInBlock = kShuffleBytes / (2 * kChannels);

  /// Brings the two bytes of each channel of a pair together.
  static constexpr auto kPairing = [] {
    std::array<uint8_t, kShuffleBytes> places{};
    for (int i = 0; i < 2 * kPairsInBlock * kChannels; ++i) {
      places[i] = (i / 2 / kChannels * 2 + i % 2) * kChannels + i / 2 % kChannels;
    }
    return places;
  }();

  HWY_INLINE void take_block() {
    if (HWY_UNLIKELY(read_ + kShuffleBytes > length_)) continue_in_copies();
    const int64_t x = read_;
    int16_t* const to = next_;
    const auto read = [&](int i) HWY_ATTR {
      const auto block_at = [&](int64_t byte) { return rows_[i + byte / 2] + x; };
      const auto bytes = load_blocks(Bytes(), block_at, 0);
      if (kChannels == 1) return BitCast(Shorts(), bytes);
      return BitCast(Shorts(), TableLookupBytes(bytes, LoadDup128(Bytes(), kPairing.data())));
    };
    transpose_blocks(Shorts(), read, [&](int column, hn::Vec<Shorts> pairs) HWY_ATTR {
      if (column >= kPairsInBlock * kChannels) return;
      int16_t* own = to + column * kVectors * kColumnLines;
      Store(lower_widened(BitCast(Bytes(), pairs)), Shorts(), own);
      Store(upper_widened(BitCast(Bytes(), pairs)), Shorts(), own + kColumnLines);
      if (kHasHigh) Store(pairs, Shorts(), own + 2 * kColumnLines);
    });
    read_ = x + 2 * kPairsInBlock * kChannels;
    taken_ += kPairsInBlock;
    next_ = to + kPairsInBlock * kPitch == end_ ? begin_ : to + kPairsInBlock * kPitch;
  }

  /// A block must not be loaded from beyond a line.
  HWY_INLINE void continue_in_copies() {
    for (int64_t i = 0; i < kColumnLines; ++i) {
      ends_[i] = {};
      std::memcpy(ends_[i].data(), rows_[i] + read_, length_ - read_);
      rows_[i] = ends_[i].data();
    }
    read_ = 0;
    length_ = std::ssize(ends_[0]);
  }

  int64_t length_;
  int64_t read_ = 0;
  int64_t taken_ = 0;
  int16_t* begin_;
  int16_t* end_;
  int16_t* next_;
  std::array<const uint8_t*, kColumnLines> rows_;
  std::array<std::array<uint8_t, 2 * kShuffleBytes>, kColumnLines> ends_;
};

template <int kChannels, bool kHasHigh>
HWY_NOINLINE HWY_FLATTEN void bytes_to_columns_as(const Lines lines, const ColumnTaps table) {
  const int64_t count = std::ssize(lines.lines);
  for (int64_t first = 0; first < count; first += kColumnLines) {
    PairRing<kChannels, kHasHigh> ring(lines, &lines.lines[first], table);
    uint8_t* to = reinterpret_cast<uint8_t*>(lines.to) + first;
    for (const ColumnTaps::Output& output : table.outputs) {
      FixedSums sums[kChannels];
#pragma GCC unroll 4
      for (int i = 0; i < kChannels; ++i) sums[i] = FixedSums(table.fixed_point.bias);
      if (output.count > 0) {
        // If the taps start with the second pixel of a pair, a zero weight leads.
        const int64_t start = output.start - table.first_input;
        const int64_t lead = start & 1;
        ring.add(start >> 1, (lead + output.count + 1) >> 1,
                 table.weights + output.weights + 1 - lead, sums);
      }
#pragma GCC unroll 4
      for (int i = 0; i < kChannels; ++i, to += count) {
        const hn::Half<Bytes> half;
        StoreU(DemoteTo(half, sums[i].shifted(table.fixed_point.shift)), half, to);
      }
    }
  }
}

template <int kChannels = 1>
void bytes_to_columns_of(const Lines& lines, const ColumnTaps& table) {
  if constexpr (kChannels < ColumnTaps::kMostChannels) {
    if (table.channels > kChannels) return bytes_to_columns_of<kChannels + 1>(lines, table);
  }
  table.has_high_weights ? bytes_to_columns_as<kChannels, true>(lines, table)
                         : bytes_to_columns_as<kChannels, false>(lines, table);
}

constexpr auto bytes_to_columns = bytes_to_columns_of<>;  // NOLINT(readability-identifier-naming)
#else
constexpr auto bytes_to_columns = nullptr;  // NOLINT(readability-identifier-naming)
#endif
