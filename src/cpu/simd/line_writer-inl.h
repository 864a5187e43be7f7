// Writes results in place or past the cache. Included once for each instruction set.

/// Non-temporal stores save reading the destination first, but are fast only for whole cache lines.
/// So pieces that continue one another collect in a small buffer, aligned as their destination is.
class LineWriter {
 public:
  /// A line is best cut into pieces of this many bytes, of which the last may be twice as long.
  static constexpr int64_t kUsualPiece = 512;

  explicit LineWriter(bool stream) : stream_(stream) {}
  LineWriter(const LineWriter&) = delete;
  LineWriter& operator=(const LineWriter&) = delete;
  ~LineWriter() { finish(); }

  /// Where to put the `count` elements that belong at `to`, at most two usual pieces. A
  /// store may reach back by a vector, if it writes what was there.
  template <class T>
  HWY_INLINE T* piece(T* to, int64_t count) {
    if (!stream_) return to;
    auto* address = reinterpret_cast<std::byte*>(to);
    if (address != base_ + held_.end) {
      restart(address);
    } else if (held_.end >= kDrainBytes) {
      drain();
    }
    T* place = reinterpret_cast<T*>(buffer() + held_.end);
    held_.end += count * int64_t{sizeof(T)};
    return place;
  }

 private:
  static constexpr int64_t kDrainBytes = 512;

  HWY_INLINE std::byte* buffer() { return memory_.data() + kCacheLine; }

  HWY_NOINLINE void restart(std::byte* address) {
    finish();
    const auto skipped = static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % kCacheLine);
    base_ = address - skipped;
    held_ = {skipped, skipped};
  }

  /// Writes out all but the last, unfinished cache line.
  HWY_NOINLINE void drain() {
    const hn::ScalableTag<std::uint32_t> d;
    const int64_t whole = held_.end / kCacheLine * kCacheLine;
    std::byte* const base = base_;
    int64_t at = 0;
    if (HWY_UNLIKELY(held_.begin > 0)) {
      at = kCacheLine;
      std::memcpy(base + held_.begin, buffer() + held_.begin, at - held_.begin);
    }
    for (; at < whole; at += 4 * kLanes<std::uint32_t>) {
      Stream(Load(d, reinterpret_cast<const std::uint32_t*>(buffer() + at)), d,
             reinterpret_cast<std::uint32_t*>(base + at));
    }
    std::memcpy(buffer(), buffer() + whole, kCacheLine);
    base_ = base + whole;
    held_ = {0, held_.end - whole};
  }

  HWY_NOINLINE void finish() {
    if (held_.end >= kCacheLine) drain();
    if (held_.size() > 0) {
      std::memcpy(base_ + held_.begin, buffer() + held_.begin, held_.size());
    }
  }

  /// It must lie within a page: stores across two made a whole resize five times as slow.
  alignas(
      2048) std::array<std::byte, kCacheLine + kDrainBytes + 2 * kUsualPiece + kCacheLine> memory_;
  bool stream_;
  /// The destination of the buffer's first byte.
  std::byte* base_ = nullptr;
  Span held_;
};
