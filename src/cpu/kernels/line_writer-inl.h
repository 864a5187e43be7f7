// Writes results in place or past the cache. Included once for each instruction set.

/// Where a kernel stores a piece of a line, and whether it does so past the cache.
template <class T>
struct Target {
  T* address;
  bool non_temporal = false;
};

/// Non-temporal stores save reading the destination first, but are fast only for whole cache lines.
/// A kernel stores those itself, which gains a fifth on large aligned results (sam_masks). Other
/// pieces that continue one another collect in a small buffer, aligned as their destination is.
class LineWriter {
 public:
  /// In bytes.
  static constexpr int64_t kUsualPiece = 512;

  explicit LineWriter(const Lines& lines) : non_temporal_(lines.non_temporal) {}
  LineWriter(const LineWriter&) = delete;
  LineWriter& operator=(const LineWriter&) = delete;
  ~LineWriter() { finish(); }

  /// Cuts the `length` elements at `to` into pieces, and calls `make(x, count, place)` for each.
  template <class D, class T, class Make>
  HWY_INLINE void write(D d, T* to, int64_t length, Make make) {
    constexpr int64_t kPiece = kUsualPiece / sizeof(T);
    const Span whole = suits_non_temporal<T>(d) ? whole_cache_lines(to, length) : Span{};
    for (int64_t x = 0, count = 0; x < length; x += count) {
      const bool non_temporal = x >= whole.begin && x < whole.end;
      const int64_t end = non_temporal ? whole.end : x < whole.begin ? whole.begin : length;
      count = end - x < 2 * kPiece ? end - x : kPiece;
      make(x, count, place_of(to + x, count, non_temporal));
    }
  }

  /// For a kernel that cuts its own pieces.
  template <class D, class T>
  HWY_INLINE Target<T> place(D d, T* to, int64_t count) {
    const bool non_temporal =
        suits_non_temporal<T>(d) && (misalignment(to) | misalignment(to + count)) == 0;
    return place_of(to, count, non_temporal);
  }

  /// Where to store plainly the `count` elements that belong at `to`, at most two usual pieces. A
  /// store may reach back by a vector, if it writes what was there.
  template <class T>
  HWY_INLINE T* collect(T* to, int64_t count) {
    if (!non_temporal_) return to;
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

  static HWY_INLINE int64_t misalignment(const void* address) {
    return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % kCacheLine);
  }

  template <class T, class D>
  [[nodiscard]] HWY_INLINE bool suits_non_temporal(D /*d*/) const {
    return kHasNonTemporal<D, T> && non_temporal_;
  }

  template <class T>
  HWY_INLINE Target<T> place_of(T* to, int64_t count, bool non_temporal) {
    return non_temporal ? Target<T>{to, true} : Target<T>{collect(to, count)};
  }

  /// The elements for non-temporal stores. Any before them fill a vector, as the start of a line
  /// must.
  template <class T>
  static HWY_INLINE Span whole_cache_lines(const T* to, int64_t length) {
    const int64_t head = misalignment(to) == 0 ? 0 : 2 * kCacheLine - misalignment(to);
    const int64_t tail = misalignment(to + length);
    constexpr int64_t kSize = sizeof(T);
    // The ends of a shorter line cost more than the rest saves.
    constexpr int64_t kShortestCut = 1024;
    if (head + tail > 0 && length * kSize < kShortestCut) return {};
    return {head / kSize, length - tail / kSize};
  }

  HWY_INLINE std::byte* buffer() { return memory_.data() + kCacheLine; }

  HWY_NOINLINE void restart(std::byte* address) {
    finish();
    const int64_t skipped = misalignment(address);
    base_ = address - skipped;
    held_ = {skipped, skipped};
  }

  /// Part of a cache line gets plain stores.
  HWY_INLINE void write_part(Span part) {
    std::memcpy(base_ + part.begin, buffer() + part.begin, part.size());
  }

  /// Writes out all but the last, unfinished cache line.
  HWY_NOINLINE void drain() {
    const hn::ScalableTag<std::uint32_t> d;
    const int64_t whole = held_.end / kCacheLine * kCacheLine;
    std::byte* const base = base_;
    int64_t at = 0;
    if (HWY_UNLIKELY(held_.begin > 0)) {
      at = kCacheLine;
      write_part({held_.begin, at});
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
    if (held_.size() > 0) write_part(held_);
  }

  /// The buffer must lie within a page: stores across two made a whole resize five times as slow.
  alignas(
      2048) std::array<std::byte, kCacheLine + kDrainBytes + 2 * kUsualPiece + kCacheLine> memory_;
  bool non_temporal_;
  /// The destination of the buffer's first byte.
  std::byte* base_ = nullptr;
  Span held_;
};
