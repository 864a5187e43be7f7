// Kernels that move elements without weighting them. Included once for each instruction set.

/// Moves a vector's worth of elements or more. The last vector ends with them.
template <class D, class From, class To>
HWY_INLINE void move_piece(D d, const From* from, Target<To> place, int64_t count,
                           int64_t result_prefetch) {
  To* const to = place.address;
  constexpr int64_t kStep = hn::MaxLanes(D());
  // A call for each small pixel would take longer than its copy.
  const auto move_two = [&](int64_t first, int64_t second) HWY_ATTR __attribute__((always_inline)) {
    prefetch_after(to + first, 2 * kStep, result_prefetch);
    const hn::Vec<D> values[] = {load(d, from + first), load(d, from + second)};
    store_each<2>(
        d, values, [&](int i) { return to + (i == 0 ? first : second); }, place.non_temporal);
  };
  int64_t x = 0;
  for (; x + 2 * kStep < count; x += 2 * kStep) move_two(x, x + kStep);
  // A second non-temporal store to a cache line is slow.
  if constexpr (kHasNonTemporal<D, To>) {
    if (place.non_temporal && x + kStep == count) return store<true>(d, load(d, from + x), to + x);
  }
  move_two(std::min(x, count - kStep), count - kStep);
}

/// Moves lines of `length` in vectors of `D`, or in the largest that such a line fills.
template <class From, class To, class D>
void move_lines(D d, const Lines lines, int64_t length) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  if constexpr (kStep > 1) {
    if (length < kStep) return move_lines<From, To>(hn::Half<D>(), lines, length);
  }
  const auto for_each_line = [&](auto move) HWY_ATTR {
    for (const Line& line : lines.lines) {
      move(reinterpret_cast<const From*>(lines.from + line.from),
           reinterpret_cast<To*>(lines.to + line.to));
    }
  };
  // Without a loop or a hint for each, nearest gains a fifth on pixels of a few channels.
  if (!lines.non_temporal && lines.prefetch.result == 0 && length <= 2 * kStep) {
    return for_each_line([&](const From* from, To* to)
                             HWY_ATTR { move_piece(d, from, Target<To>{to}, length, 0); });
  }
  if (!lines.non_temporal) {
    return for_each_line([&](const From* from, To* to) HWY_ATTR {
      move_piece(d, from, Target<To>{to}, length, lines.prefetch.result);
    });
  }
  LineWriter writer(lines);
  // A line of one piece needs no cutting. Nearest gains up to a third on pixels of 64 to 100 bytes.
  if (length * int64_t{sizeof(To)} <= LineWriter::kUsualPiece) {
    return for_each_line([&](const From* from, To* to) HWY_ATTR {
      move_piece(d, from, writer.place(d, to, length), length, 0);
    });
  }
  for_each_line([&](const From* from, To* to) HWY_ATTR {
    writer.write(d, to, length, [&](int64_t x, int64_t count, Target<To> place) HWY_ATTR {
      move_piece(d, from + x, place, count, 0);
    });
  });
}

void convert(const Lines& lines, DType sum_type) {
  visit_types<convert_takes>(
      lines, sum_type, [&]<class Sum, class From, class To>(Sum /*sum*/, From /*from*/, To /*to*/) {
        move_lines<From, To>(hn::ScalableTag<Sum>(), lines, lines.length);
      });
}

void copy(const Lines& lines) {
  move_lines<uint8_t, uint8_t>(hn::ScalableTag<uint8_t>(), lines,
                               lines.length * size_of(lines.from_type));
}
