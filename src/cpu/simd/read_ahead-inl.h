// Asks for an input before it is read. Included once for each instruction set.

/// A core reads several pages at once nearly twice as fast as one after another. So while one group
/// of pages is read, the next is asked for, with a cache line of each page in turn.
class ReadAhead {
 public:
  /// `pace` is the bytes that each call of `advance` moves on.
  ReadAhead(const std::byte* first, int64_t pace, bool follows_lines = false)
      : read_(reinterpret_cast<uintptr_t>(first)),
        asked_(read_ / kTurn * kTurn),
        pace_(pace),
        follows_lines_(follows_lines) {}

  HWY_INLINE void advance() {
    for (read_ += pace_; asked_ + kTurn <= read_; asked_ += kTurn) {
      const uintptr_t line = asked_ / kGroup * kGroup + kGroup + asked_ % kGroup / kPages;
#pragma GCC unroll 8
      for (uintptr_t page = 0; page < kPages; ++page) ask_for(line + page * kPage);
    }
  }

  /// For inputs that are read as more streams than the processor follows: asks for `count` elements
  /// a little after `line`.
  template <class T>
  HWY_INLINE void follow_line(const T* line, int64_t count) const {
    constexpr uintptr_t kLead = 384;
    if (!follows_lines_) return;
#pragma GCC unroll 6
    for (uintptr_t byte = 0; byte < count * sizeof(T); byte += kCacheLine) {
      ask_for(reinterpret_cast<uintptr_t>(line) + kLead + byte);
    }
  }

 private:
  /// The address may lie past the tensor.
  static HWY_INLINE void ask_for(uintptr_t address) {
    hwy::Prefetch(
        reinterpret_cast<const std::byte*>(address));  // NOLINT(performance-no-int-to-ptr)
  }

  static constexpr uintptr_t kPage = 4096;
  static constexpr uintptr_t kPages = 8;
  static constexpr uintptr_t kGroup = kPages * kPage;
  static constexpr uintptr_t kTurn = kPages * kCacheLine;

  uintptr_t read_;
  uintptr_t asked_;
  uintptr_t pace_;
  bool follows_lines_;
};

struct NoReadAhead {
  static void advance() {}
  static void follow_line(const void* /*line*/, int64_t /*count*/) {}
};
