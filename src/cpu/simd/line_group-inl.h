// Lines that go through `along` side by side, and so share each weight. Included once for each
// instruction set.

constexpr int kGroupLines = 4;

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

template <int kLines, class From, class To>
class LineGroup {
 public:
  HWY_INLINE LineGroup(const Lines& lines, const Line* first)
      : length_(lines.length), base_(lines.to), first_(first) {
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) {
      from_[i] = reinterpret_cast<const From*>(lines.from + first[i].from);
      to_[i] = reinterpret_cast<To*>(lines.to + first[i].to);
    }
  }

  [[nodiscard]] HWY_INLINE const From* const* inputs() const { return from_; }

  /// `store(place)` writes `kCount` results at `place(line)` for each line. They belong at
  /// `output`, as far as the lines have room.
  template <int64_t kCount, class Store>
  HWY_INLINE void put(int64_t output, Store store) const {
    if (HWY_LIKELY(output <= length_ - kCount)) {
      return store([&](int i) { return to_[i] + output; });
    }
    std::array<To, kLines * kCount> last;
    store([&](int i) { return &last[i * kCount]; });
    for (int i = 0; i < kLines; ++i) {
      std::memcpy(base_ + first_[i].to + output * sizeof(To), &last[i * kCount],
                  (length_ - output) * sizeof(To));
    }
  }

 private:
  int64_t length_;
  std::byte* base_;
  const Line* first_;
  const From* from_[kLines];
  To* to_[kLines];
};
