// What some Highway releases or instruction sets lack. Included once for each instruction set.

#if HWY_TARGET == HWY_SCALAR
constexpr bool kHasBlocks = false;
#else
/// Whether vectors are made of 16-byte blocks that can be shuffled.
constexpr bool kHasBlocks = true;
#endif

constexpr int kPairShuffleBytes = HWY_TARGET == HWY_AVX3 ? 64 : kShuffleBytes;

/// Below AVX2, Highway's float16 conversions lose Inf and NaN.
constexpr bool kConvertsHalf = HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX2 : HWY_TARGET == HWY_NEON;

template <class T>
constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

/// Keeps the compiler from folding a load or a store into the instructions beside it.
template <class V>
HWY_INLINE V in_register(V values) {
#if HWY_TARGET == HWY_AVX2
  asm("" : "+x"(values.raw));
#elif HWY_TARGET == HWY_AVX3
  asm("" : "+v"(values.raw));
#endif
  return values;
}

/// Whether a vector of `D` that is stored as `T` is large enough to go past the cache.
template <class D, class T>
constexpr bool kHasNonTemporal = hn::MaxLanes(D()) * sizeof(T) >= 16;

/// With `kNonTemporal`, `to` is aligned to the vector.
template <bool kNonTemporal, class D>
HWY_INLINE void put(hn::Vec<D> values, D d, hn::TFromD<D>* to) {
  if constexpr (kNonTemporal) {
    static_assert(kHasNonTemporal<D, hn::TFromD<D>>);
    const hn::Repartition<std::uint32_t, D> words;
    Stream(BitCast(words, values), words, reinterpret_cast<std::uint32_t*>(to));
  } else {
    StoreU(values, d, to);
  }
}

/// Adds integers in place. GCC would else copy or spill such sums in every round of a loop.
template <class V>
HWY_INLINE void accumulate(V& sums, V values) {
  V total = Add(sums, values);
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  auto raw = total.raw;
  asm volatile("" : "+v"(raw));
  total.raw = raw;
#endif
  sums = total;
}

/// For 64-bit lanes: the even ones, and then the odd ones.
template <class D>
HWY_INLINE hn::Vec<D> even_lanes_first([[maybe_unused]] D d, hn::Vec<D> values) {
  if constexpr (hn::MaxLanes(D()) <= 2) {
    return values;
#if HWY_TARGET == HWY_AVX2
  } else if constexpr (hn::MaxLanes(D()) == 4) {
    return {_mm256_permute4x64_epi64(values.raw, 0b11'01'10'00)};
#endif
  } else {
    static constexpr auto kPlaces = [] {
      std::array<int32_t, 2 * hn::MaxLanes(D())> places{};
      for (std::size_t i = 0; i < places.size(); ++i) {
        places[i] = (i / 2 * 4 + i / hn::MaxLanes(D()) * 2 + i % 2) % places.size();
      }
      return places;
    }();
    const hn::Repartition<int32_t, D> words;
    return BitCast(
        d, TableLookupLanes(BitCast(words, values), SetTableIndices(words, kPlaces.data())));
  }
}

/// With AVX2, Highway 1.0 does not saturate large integers to 8 bits. Without vector instructions,
/// it makes an infinite double finite.
template <class Narrow, class V>
HWY_INLINE hn::Vec<Narrow> demote(Narrow narrow, V values) {
  if constexpr (std::is_same_v<hn::TFromD<Narrow>, std::uint8_t>) {
    values = Min(values, Set(hn::DFromV<V>(), 255));
  }
  constexpr bool kIsEmulated = HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128;
  if constexpr (kIsEmulated && std::is_same_v<hn::TFromD<Narrow>, float>) {
    std::array<double, hn::MaxLanes(Narrow())> doubles{};
    std::array<float, hn::MaxLanes(Narrow())> floats{};
    StoreU(values, hn::DFromV<V>(), doubles.data());
    std::copy(doubles.begin(), doubles.end(), floats.begin());
    return LoadU(narrow, floats.data());
  } else {
    return DemoteTo(narrow, values);
  }
}

#if HWY_TARGET != HWY_SCALAR
/// The sums of neighbouring products. Highway 1.0 has no WidenMulPairwiseAdd.
template <class V>
HWY_INLINE auto multiply_pairs(V a, V b) {
  const hn::ScalableTag<int32_t> d;
  auto odd = Zero(d);
  const auto even = ReorderWidenMulAccumulate(d, a, b, Zero(d), odd);
  return RearrangeToOddPlusEven(even, odd);
}

/// The same for unsigned bytes and signed ones, which `weights` may hold in lanes of any type.
template <class V, class Weights>
HWY_INLINE auto multiply_byte_pairs(V bytes, Weights weights) {
  const hn::ScalableTag<int16_t> d;
#if HWY_TARGET == HWY_AVX3
  return hn::Vec<decltype(d)>{_mm512_maddubs_epi16(bytes.raw, weights.raw)};
#elif HWY_TARGET == HWY_AVX2
  return hn::Vec<decltype(d)>{_mm256_maddubs_epi16(bytes.raw, weights.raw)};
#else
  const auto low_byte = Set(d, 0xFF);
  const auto values = BitCast(d, bytes);
  const auto factors = BitCast(d, weights);
  return Add(Mul(And(values, low_byte), hn::ShiftRight<8>(hn::ShiftLeft<8>(factors))),
             Mul(And(hn::ShiftRight<8>(values), low_byte), hn::ShiftRight<8>(factors)));
#endif
}

/// Narrows with saturation, int32 to int16 or int16 to uint8. Each block of the result is that of
/// `a` followed by that of `b`.
template <class V>
HWY_INLINE auto pack_blocks(V a, V b) {
  if constexpr (sizeof(hn::TFromV<V>) == 4) {
    return ReorderDemote2To(hn::ScalableTag<int16_t>(), a, b);
  } else {
    // Highway 1.0 has no ReorderDemote2To for bytes.
    const hn::ScalableTag<uint8_t> d;
#if HWY_TARGET == HWY_AVX3
    return hn::Vec<decltype(d)>{_mm512_packus_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
    return hn::Vec<decltype(d)>{_mm256_packus_epi16(a.raw, b.raw)};
#else
    return Combine(d, DemoteTo(hn::Half<decltype(d)>(), b), DemoteTo(hn::Half<decltype(d)>(), a));
#endif
  }
}

/// A multiply-add in which a weight of -0 changes no sum and lets no NaN in.
template <class D>
HWY_INLINE hn::Vec<D> add_unless_zero(D d, hn::Vec<D> weights, hn::Vec<D> values, hn::Vec<D> sums) {
#if HWY_TARGET == HWY_AVX3
  // Neither Highway 1.0 nor GCC would fold the mask into the instruction.
  constexpr bool kIsFloat = std::is_same_v<hn::TFromD<D>, float>;
  const auto counts = Ne(weights, Zero(d)).raw;
  if constexpr (sizeof(sums) == 64 && kIsFloat) {
    return {_mm512_mask3_fmadd_ps(weights.raw, values.raw, sums.raw, counts)};
  } else if constexpr (sizeof(sums) == 64) {
    return {_mm512_mask3_fmadd_pd(weights.raw, values.raw, sums.raw, counts)};
  }
#endif
  return MulAdd(weights, IfThenZeroElse(Eq(weights, Zero(d)), values), sums);
}

constexpr bool kLooksUpInTwo = HWY_TARGET == HWY_AVX3;

/// Each lane gets the element at its place among those of two vectors.
template <class V, class Places>
HWY_INLINE V look_up_in_two(V first, V second, Places places) {
  if constexpr (sizeof(hn::TFromV<V>) == 4) {
    return {_mm512_permutex2var_ps(first.raw, places.raw, second.raw)};
  } else {
    return {_mm512_permutex2var_pd(first.raw, places.raw, second.raw)};
  }
}

/// Each byte is that of `window` at its place, or zero for kNoPlace. In a vector of several blocks
/// they must move in aligned pairs.
template <class V>
HWY_INLINE V pick_bytes(V window, V places) {
  if constexpr (sizeof(V) == 64) {
    const auto counts = _knot_mask32(_mm512_movepi16_mask(places.raw));
    return {_mm512_maskz_permutexvar_epi16(counts, _mm512_srli_epi16(places.raw, 1), window.raw)};
  } else {
    return TableLookupBytesOr0(window, places);
  }
}

/// For vectors of four blocks: blocks `kFirst` and `kFirst + 2` of `a`, and then those of `b`.
template <int kFirst, class V>
HWY_INLINE V every_other_block(V a, V b) {
  return {_mm512_shuffle_i32x4(a.raw, b.raw, kFirst == 0 ? 0b10'00'10'00 : 0b11'01'11'01)};
}

/// Stores the first block of `a`, the first of `b`, the second of `a`, and so on.
template <class D>
HWY_INLINE void store_blocks_in_turn(D d, hn::Vec<D> a, hn::Vec<D> b, hn::TFromD<D>* to) {
  constexpr int64_t kCount = hn::MaxLanes(D());
  if constexpr (kCount * sizeof(*to) == 16) {
    StoreU(a, d, to);
    StoreU(b, d, to + kCount);
  } else {
    const hn::Half<D> half;
    store_blocks_in_turn(half, LowerHalf(half, a), LowerHalf(half, b), to);
    store_blocks_in_turn(half, UpperHalf(half, a), UpperHalf(half, b), to + kCount);
  }
}
#endif
