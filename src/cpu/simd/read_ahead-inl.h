// Asks for memory before it is used. Included once for each instruction set.

/// Asks for the `count` elements that lie `lead` bytes after `line`, if that is not 0.
template <auto kAsk = ask_for, class T>
HWY_INLINE void ask_after(const T* line, int64_t count, int64_t lead) {
  if (lead == 0) return;
#pragma GCC unroll 6
  for (uintptr_t byte = 0; byte < count * sizeof(T); byte += kCacheLine) {
    kAsk(reinterpret_cast<uintptr_t>(line) + lead + byte);
  }
}

/// Calls `use(x)` for each `kStep` of `length` elements, of which the last end with the `rows`.
/// Unless `pitch` is 0, it asks meanwhile for the same elements of the next as many rows.
template <int64_t kStep, class T, std::size_t kRows, class Use>
HWY_INLINE void walk_rows(const std::array<T*, kRows>& rows, int64_t length, int64_t pitch,
                          Use use) {
  // A loop that only might ask would be a fifth slower.
  if (pitch == 0) {
    for (int64_t x = 0; x < length; x += kStep) use(std::min(x, length - kStep));
    return;
  }
  for (int64_t x = 0; x < length; x += kStep) {
    if (x * sizeof(T) % kCacheLine == 0) {
#pragma GCC unroll 32
      for (T* row : rows) ask_for(reinterpret_cast<uintptr_t>(row + x) + kRows * pitch);
    }
    use(std::min(x, length - kStep));
  }
}

/// Asks for the `bytes` that follow as many at `first`, two cache lines at each of `steps` steps.
/// The processor fetches what lies between them.
class NextBytes {
 public:
  HWY_INLINE NextBytes(const std::byte* first, int64_t bytes, int64_t steps)
      : next_(reinterpret_cast<uintptr_t>(first) + bytes),
        half_step_(bytes == 0 ? 0 : bytes / (2 * steps)) {}

  HWY_INLINE void advance() {
    ask_for(next_);
    ask_for(next_ + half_step_);
    next_ += 2 * half_step_;
  }

 private:
  uintptr_t next_;
  int64_t half_step_;
};

/// A core reads several pages at once nearly twice as fast as one after another. So while one group
/// of pages is read, the next is asked for, with a cache line of each page in turn. The
/// second-level cache is asked in order instead, which gains a fifth on large planar inputs.
class ReadAhead {
 public:
  /// `pace` is the bytes that each call of `advance` moves on.
  ReadAhead(const std::byte* first, bool asks_second_level, int64_t pace = 0, int64_t line_lead = 0)
      : read_(reinterpret_cast<uintptr_t>(first)),
        asked_(read_ / kTurn * kTurn),
        pace_(pace),
        line_lead_(line_lead),
        asks_second_level_(asks_second_level) {}

  HWY_INLINE void advance() { advance(pace_); }

  HWY_INLINE void advance(uintptr_t bytes) {
    for (read_ += bytes; asked_ + kTurn <= read_; asked_ += kTurn) {
      if (asks_second_level_) {
#pragma GCC unroll 8
        for (uintptr_t byte = 0; byte < kTurn; byte += kCacheLine) {
          ask_second_level_for(asked_ + kGroup + byte);
        }
      } else {
        const uintptr_t line = asked_ / kGroup * kGroup + kGroup + asked_ % kGroup / kPages;
#pragma GCC unroll 8
        for (uintptr_t page = 0; page < kPages; ++page) ask_for(line + page * kPage);
      }
    }
  }

  template <class T>
  HWY_INLINE void follow_line(const T* line, int64_t count) const {
    if (line_lead_ == 0) return;
    asks_second_level_ ? ask_after<ask_second_level_for>(line, count, line_lead_)
                       : ask_after(line, count, line_lead_);
  }

 private:
  static constexpr uintptr_t kPages = 8;
  static constexpr uintptr_t kGroup = kPages * kPage;
  static constexpr uintptr_t kTurn = kPages * kCacheLine;

  uintptr_t read_;
  uintptr_t asked_;
  uintptr_t pace_;
  int64_t line_lead_;
  bool asks_second_level_;
};

/// Only asks for what lies so many bytes after each line that is read, if that is not 0.
struct LineLead {
  int64_t bytes;

  static void advance() {}

  template <class T>
  HWY_INLINE void follow_line(const T* line, int64_t count) const {
    ask_after(line, count, bytes);
  }
};
