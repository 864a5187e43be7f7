// Transposes, which let `across` filter along short or planar lines. Included once for each
// instruction set.

/// Narrow types keep to 32 bytes, because the processor fetches ahead for only so many rows.
template <class T>
using TransposeTag = hn::CappedTag<T, (sizeof(T) < 4 ? 32 : 64) / sizeof(T)>;

template <class T>
constexpr int64_t kBlockLanes = 16 / sizeof(T);

/// Vectors of four blocks take two from each row, which halves the loads.
template <class D>
constexpr int64_t kTileColumns = (sizeof(hn::Vec<D>) == 64 ? 32 : 16) / sizeof(hn::TFromD<D>);

#if HWY_TARGET != HWY_SCALAR
/// Block b of the result is the start of row `first + b * kBlockLanes`.
template <class D, class Rows>
HWY_INLINE hn::Vec<D> load_blocks(D d, Rows row, int64_t first) {
  constexpr int64_t kBlock = kBlockLanes<hn::TFromD<D>>;
  if constexpr (hn::MaxLanes(D()) == kBlock) {
    return LoadU(d, row(first));
  } else if constexpr (hn::MaxLanes(D()) == 2 * kBlock) {
    // A blend runs on any port, and inserting a block on one only.
    return ConcatUpperLower(d, LoadDup128(d, row(first + kBlock)), LoadDup128(d, row(first)));
  } else {
    const hn::Half<D> half;
    return Combine(d, load_blocks(half, row, first + hn::MaxLanes(half)),
                   load_blocks(half, row, first));
  }
}

/// `read(i)` gives `load_blocks` from row i on. Calls `emit(column, vector)` for as many columns as
/// a block has. The loads cross the blocks, so only cheap in-block shuffles remain.
template <class D, class Read, class Emit>
HWY_INLINE void transpose_blocks(D d, Read read, Emit emit) {
  constexpr int kCount = kBlockLanes<hn::TFromD<D>>;
  hn::Vec<D> vectors[kCount];
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) vectors[i] = read(i);
    // Each round moves one bit of the row number into the column number.
#pragma GCC unroll 4
  for (int bit = kCount / 2; bit > 0; bit /= 2) {
#pragma GCC unroll 16
    for (int i = 0; i < kCount; ++i) {
      if ((i & bit) != 0) continue;
      const auto lower = InterleaveLower(d, vectors[i], vectors[i | bit]);
      vectors[i | bit] = InterleaveUpper(d, vectors[i], vectors[i | bit]);
      vectors[i] = lower;
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) emit(i, vectors[i]);
}

/// Transposes kTileColumns elements from each of as many rows as a vector has lanes.
template <class D, class Rows, class Emit>
HWY_INLINE void transpose_tile(D d, Rows row, Emit emit) {
  constexpr int kBlock = kBlockLanes<hn::TFromD<D>>;
  if constexpr (kTileColumns<D> == kBlock) {
    transpose_blocks(
        d, [&](int i) HWY_ATTR { return load_blocks(d, row, i); }, emit);
  } else {
    const hn::Half<D> half;
    const auto two_rows = [&](int i) HWY_ATTR {
      return Combine(d, LoadU(half, row(i + kBlock)), LoadU(half, row(i)));
    };
    hn::Vec<D> second_blocks[kBlock];
    const auto first_blocks = [&](int i) HWY_ATTR {
      const auto lower = two_rows(i);
      const auto upper = two_rows(i + 2 * kBlock);
      second_blocks[i] = every_other_block<1>(lower, upper);
      return every_other_block<0>(lower, upper);
    };
    transpose_blocks(d, first_blocks, emit);
    transpose_blocks(
        d, [&](int i) HWY_ATTR { return second_blocks[i]; },
        [&](int column, hn::Vec<D> values) HWY_ATTR { emit(kBlock + column, values); });
  }
}
#endif

/// Uses vectors of `D`, or narrower ones if the lines do not fill a tile.
template <class T, class D = TransposeTag<T>>
HWY_NOINLINE HWY_FLATTEN void lines_to_columns_of(const Lines& lines) {
  constexpr int64_t kRows = hn::MaxLanes(D());
  constexpr int64_t kStep = kTileColumns<D>;
  if constexpr (kStep > kBlockLanes<T>) {
    if (lines.length < kStep) return lines_to_columns_of<T, hn::Half<D>>(lines);
  }
  const int64_t count = std::ssize(lines.lines);
  const int64_t length = lines.length;
  for (int64_t first = 0; first < count; first += kRows) {
    std::array<const T*, kRows> rows{};
    for (int64_t i = 0; i < kRows; ++i) {
      rows[i] = reinterpret_cast<const T*>(lines.from + lines.lines[first + i].from);
    }
    T* matrix = reinterpret_cast<T*>(lines.to) + first;
    if (!kHasBlocks || length < kStep) {
      for (int64_t x = 0; x < length; ++x) {
        for (int64_t i = 0; i < kRows; ++i) matrix[x * count + i] = rows[i][x];
      }
    } else if constexpr (kHasBlocks) {
      for (int64_t next = 0; next < length; next += kStep) {
        const int64_t x = std::min(next, length - kStep);
        T* column = matrix + x * count;
        transpose_tile(
            D(), [&](int64_t i) { return rows[i] + x; },
            [&](int64_t /*j*/, auto values) HWY_ATTR {
              StoreU(values, D(), column);
              column += count;
              // Else the compiler keeps an address for each column, and runs out of registers.
              asm("" : "+r"(column));
            });
      }
    }
  }
}

/// Uses vectors of `D`, or the largest that the lines fill.
template <class T, class D = TransposeTag<T>>
HWY_NOINLINE HWY_FLATTEN void columns_to_lines_of(const Lines& lines) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  constexpr int64_t kRows = kHasBlocks ? kTileColumns<D> : 1;
  if constexpr (kHasBlocks && kStep > kRows) {
    if (lines.length < kStep) return columns_to_lines_of<T, hn::Half<D>>(lines);
  }
  const int64_t count = std::ssize(lines.lines);
  const int64_t length = lines.length;
  for (int64_t first = 0; first < count; first += kRows) {
    std::array<T*, kRows> rows{};
    for (int64_t i = 0; i < kRows; ++i) {
      rows[i] = reinterpret_cast<T*>(lines.to + lines.lines[first + i].to);
    }
    const T* matrix = reinterpret_cast<const T*>(lines.from) + first;
    if (!kHasBlocks || length < kStep) {
      for (int64_t x = 0; x < length; ++x) {
        for (int64_t i = 0; i < kRows; ++i) rows[i][x] = matrix[x * count + i];
      }
    } else if constexpr (kHasBlocks) {
      for (int64_t next = 0; next < length; next += kStep) {
        const int64_t x = std::min(next, length - kStep);
        transpose_tile(
            D(), [&](int64_t j) { return matrix + (x + j) * count; },
            [&](int64_t i, auto row) HWY_ATTR { StoreU(row, D(), rows[i] + x); });
      }
    }
  }
}

void lines_to_columns(const Lines& lines) {
  visit_size(size_of(lines.from_type),
             [&]<class T>(T /*element*/) { lines_to_columns_of<T>(lines); });
}

void columns_to_lines(const Lines& lines) {
  visit_size(size_of(lines.to_type),
             [&]<class T>(T /*element*/) { columns_to_lines_of<T>(lines); });
}
