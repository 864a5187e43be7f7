// Prefetching. Included once for each instruction set.

/// Prefetches the `count` elements that lie `distance` bytes after `line`, if that is not 0.
template <class T>
HWY_INLINE void prefetch_after(const T* line, int64_t count, int64_t distance) {
  if (distance == 0) return;
#pragma GCC unroll 6
  for (uintptr_t byte = 0; byte < count * sizeof(T); byte += kCacheLine) {
    prefetch(reinterpret_cast<uintptr_t>(line) + distance + byte);
  }
}

struct NoPrefetch {
  static void advance() {}
};

/// Prefetches a dense input. A core reads several pages at once nearly twice as fast as one after
/// another. So while one group of pages is read, the next is prefetched, with a cache line of each
/// page in turn.
class SequentialPrefetch {
 public:
  /// `pace` is the bytes that each call of `advance` moves on.
  explicit SequentialPrefetch(const std::byte* first, int64_t pace = 0)
      : read_(reinterpret_cast<uintptr_t>(first)), done_(read_ / kTurn * kTurn), pace_(pace) {}

  HWY_INLINE void advance() { advance(pace_); }

  HWY_INLINE void advance(uintptr_t bytes) {
    for (read_ += bytes; done_ + kTurn <= read_; done_ += kTurn) {
      const uintptr_t line = done_ / kGroup * kGroup + kGroup + done_ % kGroup / kPages;
#pragma GCC unroll 8
      for (uintptr_t page = 0; page < kPages; ++page) prefetch(line + page * kPage);
    }
  }

 private:
  static constexpr uintptr_t kPages = 8;
  static constexpr uintptr_t kGroup = kPages * kPage;
  static constexpr uintptr_t kTurn = kPages * kCacheLine;

  uintptr_t read_;
  uintptr_t done_;
  uintptr_t pace_;
};
