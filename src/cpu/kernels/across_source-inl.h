// Where the kernels of `across` find the line of a tap. Included once for each instruction set.

template <class D, class From>
class AcrossSource {
 public:
  HWY_INLINE AcrossSource(const Lines& lines, const Line& line, const AcrossTaps& table)
      : first_(lines.from + (line.from - table.first_input * table.from_pitch)),
        pitch_(table.from_pitch) {}

  [[nodiscard]] HWY_INLINE const From* of(const Tap<hn::TFromD<D>>* tap) const {
    return reinterpret_cast<const From*>(first_ + tap->input * pitch_);
  }

  [[nodiscard]] HWY_INLINE AcrossSource moved(int64_t elements) const {
    AcrossSource source = *this;
    source.first_ += elements * int64_t{sizeof(From)};
    return source;
  }

 private:
  /// The line of input 0, at the element that is worked on.
  const std::byte* first_;
  int64_t pitch_;
};
