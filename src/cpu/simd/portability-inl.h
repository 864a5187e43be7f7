// What some Highway releases or instruction sets lack. Included once for each instruction set.

#if HWY_TARGET == HWY_SCALAR
constexpr bool kHasBlocks = false;
#else
/// Whether vectors are made of 16-byte blocks that can be shuffled.
constexpr bool kHasBlocks = true;
#endif

/// Below AVX2, Highway's float16 conversions lose Inf and NaN.
constexpr bool kConvertsHalf = HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX2 : HWY_TARGET == HWY_NEON;

template <class T>
constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class D>
HWY_INLINE hn::Vec<D> load_half(D d, const Half* from) {
  if constexpr (kConvertsHalf) {
    const hn::Rebind<hwy::float16_t, D> halves;
    return PromoteTo(d, LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from)));
  } else {
    std::array<float, hn::MaxLanes(D())> lanes{};
    for (float& lane : lanes) lane = to_float(*from++);
    return LoadU(d, lanes.data());
  }
}

template <class D>
HWY_INLINE void store_half(D d, hn::Vec<D> values, Half* to) {
  if constexpr (kConvertsHalf) {
    const hn::Rebind<hwy::float16_t, D> halves;
    StoreU(DemoteTo(halves, values), halves, reinterpret_cast<hwy::float16_t*>(to));
  } else {
    std::array<float, hn::MaxLanes(D())> lanes{};
    StoreU(values, d, lanes.data());
    for (const float lane : lanes) *to++ = to_half(lane);
  }
}

/// Highway 1.0 truncates to bfloat16. This rounds as `to_bfloat` does.
template <class D>
HWY_INLINE void store_bfloat(D /*d*/, hn::Vec<D> values, BFloat* to) {
  const hn::RebindToUnsigned<D> words;
  const hn::RebindToSigned<D> integers;
  const hn::Rebind<std::int16_t, D> shorts;
  const auto bits = BitCast(words, values);
  const auto bias = Add(And(hn::ShiftRight<16>(bits), Set(words, 1)), Set(words, 0x7FFF));
  const auto rounded = Add(bits, IfThenElseZero(RebindMask(words, Eq(values, values)), bias));
  StoreU(DemoteTo(shorts, hn::ShiftRight<16>(BitCast(integers, rounded))), shorts,
         reinterpret_cast<std::int16_t*>(to));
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
