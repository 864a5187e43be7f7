// Moves a block of channels between a tensor and vectors, one for each place. Included once for
// each instruction set.

/// The compiler keeps this in one register, if it has one that wide.
template <class Sum, int kChannels>
struct VectorOf {
  using Type [[gnu::vector_size(kChannels * sizeof(Sum)), gnu::aligned(sizeof(Sum))]] = Sum;
};

template <class Sum>
struct VectorOf<Sum, 1> {
  using Type = Sum;
};

template <class Sum, int kChannels>
struct Pixel {
  typename VectorOf<Sum, kChannels>::Type lanes;

  [[nodiscard]] HWY_INLINE Sum sum() const {
    if constexpr (kChannels == 1) {
      return lanes;
    } else {
      std::array<Pixel<Sum, kChannels / 2>, 2> halves;
      std::memcpy(halves.data(), this, sizeof(halves));
      return Pixel<Sum, kChannels / 2>{halves[0].lanes + halves[1].lanes}.sum();
    }
  }
};

/// Calls `move(element of the tensor, lane)` for some places of some channels. It goes through
/// tiles that stay in the cache, in the order that suits the tensor.
template <class Sum, int kChannels, class Move>
void move_pixels(const Channelled& tensor, int64_t sample, Span channels, Span places,
                 Pixel<Sum, kChannels>* pixels, Move move) {
  constexpr int64_t kTile = 64;
  visit_floats(tensor.type, [&]<class T>(T /*element*/) {
    T* first = tensor.at<T>(sample, channels.begin);
    const int64_t step = tensor.places.inner_stride();
    for (Run run(tensor.places, places, kTile); run.count > 0; run.advance()) {
      const int64_t count = run.count;
      T* HWY_RESTRICT tile = first + run.offset;
      Sum* HWY_RESTRICT lanes = reinterpret_cast<Sum*>(pixels + (run.begin - places.begin));
      if (kChannels > 1 && tensor.channel_stride == 1 && channels.size() == kChannels) {
        for (int64_t i = 0; i < count; ++i) {
          for (int c = 0; c < kChannels; ++c) move(tile[i * step + c], lanes[i * kChannels + c]);
        }
        continue;
      }
      const auto move_planes = [&](auto known_step) {
        for (int64_t c = 0; c < channels.size(); ++c, tile += tensor.channel_stride) {
#pragma GCC unroll 4
          for (int64_t i = 0; i < count; ++i) move(tile[i * known_step], lanes[i * kChannels + c]);
        }
      };
      // A plane, and a coordinate of a grid, are moved in vectors if the compiler knows their step.
      if (kChannels == 1 && step == 1) {
        move_planes(std::integral_constant<int, 1>());
      } else if (kChannels == 1 && step == 2) {
        move_planes(std::integral_constant<int, 2>());
      } else {
        move_planes(step);
      }
    }
  });
}

/// Lanes beyond the channels are zero.
template <class Sum, int kChannels>
HWY_NOINLINE void pack(const Channelled& tensor, int64_t sample, Span channels, Span places,
                       Pixel<Sum, kChannels>* pixels) {
  if (channels.size() < kChannels) std::fill_n(pixels, places.size(), Pixel<Sum, kChannels>{});
  move_pixels(tensor, sample, channels, places, pixels,
              [](auto element, Sum& lane) { lane = widen<Sum>(element); });
}

template <class Sum, int kChannels>
HWY_NOINLINE void unpack(Pixel<Sum, kChannels>* pixels, const Channelled& tensor, int64_t sample,
                         Span channels, Span places) {
  move_pixels(tensor, sample, channels, places, pixels,
              []<class T>(T& element, Sum lane) { element = narrow<T>(lane); });
}

/// Calls `visitor(Pixel)` with the smallest block that holds `channels`, or else the largest.
template <class Sum, class Visitor>
void visit_blocks(int64_t channels, Visitor visitor) {
  if (channels == 1) return visitor(Pixel<Sum, 1>());
  constexpr int kWidest = std::clamp<int>(HWY_MAX_BYTES / sizeof(Sum), 4, 16);
  if (channels <= 4) return visitor(Pixel<Sum, 4>());
  visitor(Pixel<Sum, kWidest>());
}

/// Less work than so many taps is not worth waking another thread for.
constexpr int64_t kThreadedTaps = 1 << 16;
