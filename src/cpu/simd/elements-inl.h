// Loads and stores that convert, with the rounding of scalar.h. Included once for each instruction
// set.

template <class D, class T>
HWY_INLINE hn::Vec<D> load(D d, const T* from) {
  const hn::RebindToSigned<D> integers;
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    return LoadU(d, from);
  } else if constexpr (std::is_same_v<T, Half>) {
    return load_half(d, from);
  } else if constexpr (std::is_same_v<T, BFloat>) {
    const auto bits = LoadU(hn::Rebind<std::uint16_t, D>(), &from->bits);
    return BitCast(d, hn::ShiftLeft<16>(PromoteTo(integers, bits)));
  } else if constexpr (std::is_floating_point_v<T> == hwy::IsFloat<hn::TFromD<D>>()) {
    return PromoteTo(d, LoadU(hn::Rebind<T, D>(), from));
  } else {
    return ConvertTo(d, load(integers, from));
  }
}

template <class D, class T>
HWY_INLINE void store(D d, hn::Vec<D> values, T* to) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    StoreU(values, d, to);
  } else if constexpr (std::is_same_v<T, Half>) {
    store_half(d, values, to);
  } else if constexpr (std::is_same_v<T, BFloat>) {
    store_bfloat(d, values, to);
  } else if constexpr (std::is_floating_point_v<T> == hwy::IsFloat<hn::TFromD<D>>()) {
    const hn::Rebind<T, D> narrower;
    StoreU(demote(narrower, values), narrower, to);
  } else {
    store(hn::RebindToSigned<D>(), NearestInt(IfThenElseZero(Eq(values, values), values)), to);
  }
}

template <class T>
constexpr DType kDTypeOf = [] {
  auto type = DType::kUInt8;
  while (!visit_dtype<Half, BFloat>(type, []<class U>(U) { return std::is_same_v<T, U>; })) {
    type = static_cast<DType>(static_cast<int>(type) + 1);
  }
  return type;
}();

/// Calls `visitor(Sum{}, From{}, To{})` for the types of `lines`. At most one of them differs from
/// the type of the sums, and only types that `kIsOffered` are compiled.
template <bool (*kIsOffered)(DType, DType), class Visitor>
void visit_types(const Lines& lines, DType sum_type, Visitor visitor) {
  const auto with_sum = [&]<class Sum>(Sum sum) {
    const bool reads_other = lines.from_type != sum_type;
    visit_type(reads_other ? lines.from_type : lines.to_type, [&]<class T>(T other) {
      if constexpr (std::is_same_v<T, Sum>) {
        visitor(sum, sum, sum);
      } else if constexpr (kIsOffered(kDTypeOf<T>, kDTypeOf<Sum>)) {
        reads_other ? visitor(sum, other, sum) : visitor(sum, sum, other);
      }
    });
  };
  sum_type == DType::kFloat32 ? with_sum(float{}) : with_sum(double{});
}
