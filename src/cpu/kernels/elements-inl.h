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
    return load_bfloat(d, from);
  } else if constexpr (std::is_floating_point_v<T> == hwy::IsFloat<hn::TFromD<D>>()) {
    return PromoteTo(d, LoadU(hn::Rebind<T, D>(), from));
  } else {
    return ConvertTo(d, load(integers, from));
  }
}

template <bool kNonTemporal, class D, class T>
HWY_INLINE void store(D d, hn::Vec<D> values, T* to) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    put<kNonTemporal>(values, d, to);
  } else if constexpr (std::is_same_v<T, Half>) {
    store_half<kNonTemporal>(d, values, to);
  } else if constexpr (std::is_same_v<T, BFloat>) {
    store_bfloats<kNonTemporal>(d, values, values, to, to);
  } else if constexpr (std::is_floating_point_v<T> == hwy::IsFloat<hn::TFromD<D>>()) {
    const hn::Rebind<T, D> narrower;
    put<kNonTemporal>(demote(narrower, values), narrower, to);
  } else {
    store<kNonTemporal>(hn::RebindToSigned<D>(),
                        NearestInt(IfThenElseZero(Eq(values, values), values)), to);
  }
}

/// Stores `values[i]` at `to(i)`, in that order.
template <int kCount, bool kNonTemporal = false, class D, class Places>
HWY_INLINE void store_each(D d, const hn::Vec<D>* values, Places to) {
  constexpr int kPaired = std::is_same_v<decltype(to(0)), BFloat*> ? kCount / 2 * 2 : 0;
  if constexpr (kPaired > 0) {
#pragma GCC unroll 8
    for (int i = 0; i < kPaired; i += 2) {
      store_bfloats<kNonTemporal>(d, values[i], values[i + 1], to(i), to(i + 1));
    }
  }
#pragma GCC unroll 8
  for (int i = kPaired; i < kCount; ++i) store<kNonTemporal>(d, values[i], to(i));
}

/// The same, past the cache if `non_temporal`, which only a LineWriter can grant.
template <int kCount, class D, class Places>
HWY_INLINE void store_each(D d, const hn::Vec<D>* values, Places to, bool non_temporal) {
  if constexpr (kHasNonTemporal<D, decltype(*to(0))>) {
    if (non_temporal) return store_each<kCount, true>(d, values, to);
  }
  store_each<kCount>(d, values, to);
}

template <class T>
constexpr DType kDTypeOf = [] {
  auto type = DType::kUInt8;
  while (!visit_dtype<Half, BFloat>(type, []<class U>(U) { return std::is_same_v<T, U>; })) {
    type = static_cast<DType>(static_cast<int>(type) + 1);
  }
  return type;
}();

/// Calls `visitor(Sum{}, From{}, To{})` for the types of `lines`. At most one type other than that
/// of the sums is among them, and only what `kIsOffered(from, to, sum)` is compiled.
template <bool (*kIsOffered)(DType, DType, DType), class Visitor>
void visit_types(const Lines& lines, DType sum_type, Visitor visitor) {
  const auto if_offered = [&]<class Sum, class From, class To>(Sum sum, From from, To to) {
    if constexpr (kIsOffered(kDTypeOf<From>, kDTypeOf<To>, kDTypeOf<Sum>)) visitor(sum, from, to);
  };
  const auto with_sum = [&](auto sum) {
    const bool reads_other = lines.from_type != sum_type;
    visit_type(reads_other ? lines.from_type : lines.to_type, [&](auto other) {
      if (lines.from_type == lines.to_type) return if_offered(sum, other, other);
      reads_other ? if_offered(sum, other, sum) : if_offered(sum, sum, other);
    });
  };
  sum_type == DType::kFloat32 ? with_sum(float{}) : with_sum(double{});
}
