// Vectors of floats from and to float16 and bfloat16. Included once for each instruction set.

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

template <bool kNonTemporal, class D>
HWY_INLINE void store_half(D d, hn::Vec<D> values, Half* to) {
  if constexpr (kConvertsHalf) {
    const hn::Rebind<hwy::float16_t, D> halves;
    // Converting straight into memory takes twice as long on Zen.
    put<kNonTemporal>(in_register(DemoteTo(halves, values)), halves,
                      reinterpret_cast<hwy::float16_t*>(to));
  } else {
    std::array<float, hn::MaxLanes(D())> lanes{};
    StoreU(values, d, lanes.data());
    for (const float lane : lanes) *to++ = to_half(lane);
  }
}

template <class D>
HWY_INLINE hn::Vec<D> load_bfloat(D d, const BFloat* from) {
  if constexpr (hn::MaxLanes(D()) == 8) {
    // One shuffle widens and shifts. A place with its top bit set gives zero.
    static constexpr std::array<std::uint32_t, 8> kPlaces{0x01008080, 0x03028080, 0x05048080,
                                                          0x07068080, 0x09088080, 0x0B0A8080,
                                                          0x0D0C8080, 0x0F0E8080};
    const auto bits = LoadDup128(hn::Repartition<std::uint16_t, D>(), &from->bits);
    return BitCast(d, TableLookupBytesOr0(bits, LoadU(hn::RebindToUnsigned<D>(), kPlaces.data())));
  } else {
    const auto bits = LoadU(hn::Rebind<std::uint16_t, D>(), &from->bits);
    return BitCast(d, hn::ShiftLeft<16>(PromoteTo(hn::RebindToSigned<D>(), bits)));
  }
}

/// Rounds as `to_bfloat` does; Highway 1.0 would truncate. It works on the upper and lower halves
/// of the floats, so two vectors cost what one would.
template <bool kNonTemporal, class D>
HWY_INLINE void store_bfloats(D d, hn::Vec<D> first, hn::Vec<D> second, BFloat* first_to,
                              BFloat* second_to) {
  constexpr int kCount = hn::MaxLanes(D());
  if constexpr (kCount < 4) {
    for (const auto& [values, to] : {std::pair(&first, first_to), {&second, second_to}}) {
      std::array<float, kCount> lanes{};
      StoreU(*values, d, lanes.data());
      std::transform(lanes.begin(), lanes.end(), to, to_bfloat);
    }
  } else {
    const hn::Repartition<std::uint16_t, D> shorts;
    const hn::Repartition<std::int16_t, D> signed_shorts;
    const hn::Repartition<std::uint64_t, D> quads;
    static constexpr std::array<std::uint64_t, 2> kLowerFirst{0x0D0C090805040100,
                                                              0x0F0E0B0A07060302};
    const auto a = TableLookupBytes(BitCast(quads, first), LoadDup128(quads, kLowerFirst.data()));
    const auto b = TableLookupBytes(BitCast(quads, second), LoadDup128(quads, kLowerFirst.data()));
    const auto lower = BitCast(shorts, InterleaveLower(quads, a, b));
    const auto upper = BitCast(shorts, InterleaveUpper(quads, a, b));
    const auto one = in_register(Set(shorts, 1));
    const auto carry =
        Min(SaturatedSub(Or(lower, And(upper, one)), in_register(Set(shorts, 0x8000))), one);
    // The saturation and the maximum keep a carry out of the sign of a NaN.
    const auto rounded =
        Max(BitCast(signed_shorts, SaturatedAdd(upper, carry)), BitCast(signed_shorts, upper));
    // Each block has four results of `first`, then four of `second`.
    const auto in_order = BitCast(shorts, even_lanes_first(quads, BitCast(quads, rounded)));
    if (second_to == first_to + kCount) return put<kNonTemporal>(in_order, shorts, &first_to->bits);
    const hn::Half<decltype(shorts)> half;
    put<kNonTemporal>(LowerHalf(half, in_order), half, &first_to->bits);
    put<kNonTemporal>(UpperHalf(half, in_order), half, &second_to->bits);
  }
}
