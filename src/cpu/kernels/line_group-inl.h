// Lines that go through `along` side by side, and so share each weight. Included once for each
// instruction set.

/// Calls `run(first)` for each kGroupLines of `lines`. If they run short the last is repeated,
/// which only writes it again.
template <class Run>
void for_each_group(std::span<const Line> lines, Run run) {
  for (; lines.size() >= kGroupLines; lines = lines.subspan(kGroupLines)) run(lines.data());
  if (lines.empty()) return;
  std::array<Line, kGroupLines> rest;
  rest.fill(lines.back());
  std::copy(lines.begin(), lines.end(), rest.begin());
  run(rest.data());
}

/// Each piece has `kCount` results in each line.
template <int kLines, int64_t kCount, class From, class To>
class LineGroup {
 public:
  HWY_INLINE LineGroup(const Lines& lines, const Line* first)
      : lines_(lines),
        first_(first),
        result_prefetch_(lines.prefetch.result),
        last_whole_(lines.length - kCount) {
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) {
      from_[i] = reinterpret_cast<const From*>(lines.from + first[i].from);
      to_[i] = reinterpret_cast<To*>(lines.to + first[i].to);
      // Else the compiler keeps the two terms apart, and runs out of registers.
      asm("" : "+r"(to_[i]));
    }
  }

  [[nodiscard]] HWY_INLINE const From* const* inputs() const { return from_; }

  /// `store(place)` writes a piece at `place(line)` for each line. It belongs at `output`, as far
  /// as the lines have room.
  template <class Store>
  HWY_INLINE void put(int64_t output, Store store) {
    if (HWY_UNLIKELY(output > last_whole_)) return put_last(output, store);
    if (result_prefetch_ != 0) {
#pragma GCC unroll 4
      for (int i = 0; i < kLines; ++i) prefetch_after(to_[i] + output, 1, result_prefetch_);
    }
    store([&](int i) { return to_[i] + output; });
  }

 private:
  template <class Store>
  HWY_INLINE void put_last(int64_t output, Store store) const {
    std::array<To, kLines * kCount> last;
    store([&](int i) { return &last[i * kCount]; });
    for (int i = 0; i < kLines; ++i) {
      std::memcpy(lines_.to + first_[i].to + output * sizeof(To), &last[i * kCount],
                  (lines_.length - output) * sizeof(To));
    }
  }

  const Lines& lines_;
  const Line* first_;
  int64_t result_prefetch_;
  /// The last output at which a whole piece fits.
  int64_t last_whole_;
  const From* from_[kLines];
  To* to_[kLines];
};
