// Asks for a dense input before it is read. Included once for each instruction set.

/// A core reads several pages at once nearly twice as fast as one after another. So while one group
/// of pages is read, the next is asked for, with a cache line of each page in turn.
class ReadAhead {
 public:
  /// `pace` is the bytes that each call of `advance` moves on.
  ReadAhead(const std::byte* first, int64_t pace)
      : read_(reinterpret_cast<uintptr_t>(first)), asked_(read_ / kTurn * kTurn), pace_(pace) {}

  HWY_INLINE void advance() {
    for (read_ += pace_; asked_ + kTurn <= read_; asked_ += kTurn) {
      const uintptr_t line = asked_ / kGroup * kGroup + kGroup + asked_ % kGroup / kPages;
#pragma GCC unroll 8
      for (uintptr_t page = 0; page < kPages; ++page) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the tensor.
        hwy::Prefetch(reinterpret_cast<const std::byte*>(line + page * kPage));
      }
    }
  }

 private:
  static constexpr uintptr_t kPage = 4096;
  static constexpr uintptr_t kPages = 8;
  static constexpr uintptr_t kGroup = kPages * kPage;
  static constexpr uintptr_t kTurn = kPages * 64;

  uintptr_t read_;
  uintptr_t asked_;
  uintptr_t pace_;
};
