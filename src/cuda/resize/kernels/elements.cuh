// Reading, converting and writing elements, with the same rounding as on the CPU.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/std/limits>
#include <type_traits>

#include "base/dtype.h"
#include "cuda/resize/plan/params.h"

namespace tenscale::detail::cuda {

template <class T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Vector {
  T at[kCount];
};

template <class T>
__device__ __forceinline__ T read(const void* address) {
  return *static_cast<const T*>(address);
}

/// One aligned structure of global memory, through the cache for what no kernel writes.
template <class T>
__device__ __forceinline__ T read_only(const void* address) {
  using Word = std::conditional_t<sizeof(T) == 4, uint32_t,
                                  std::conditional_t<sizeof(T) == 8, uint2, uint4>>;
  Vector<Word, sizeof(T) / sizeof(Word)> words;
#pragma unroll
  for (int i = 0; i < sizeof(T) / sizeof(Word); ++i) {
    words.at[i] = __ldg(static_cast<const Word*>(address) + i);
  }
  T value;
  memcpy(&value, &words, sizeof(T));
  return value;
}

template <class T>
__device__ __forceinline__ void write(void* address, const T& value) {
  *static_cast<T*>(address) = value;
}

/// `address + count * stride` in one instruction. Written any other way, mad.wide included, it
/// takes up to three, or keeps each product in two registers.
template <class Byte>
__device__ __forceinline__ Byte* stepped(Byte* address, int32_t count, int32_t stride) {
  Byte* moved;
  asm("{ .reg .b32 low, high; mov.b64 {low, high}, %3; mad.lo.cc.s32 low, %1, %2, low; "
      "madc.hi.s32 high, %1, %2, high; mov.b64 %0, {low, high}; }"
      : "=l"(moved)
      : "r"(count), "r"(stride), "l"(address));
  __builtin_assume(__isGlobal(moved));
  return moved;
}

/// Addresses in shared memory have 32 bits.
__device__ __forceinline__ uint32_t address_of(const void* shared) {
  return __cvta_generic_to_shared(shared);
}

__device__ __forceinline__ std::byte* at_address(uint32_t address) {
  return static_cast<std::byte*>(__cvta_shared_to_generic(address));
}

/// The compiler cannot put this load behind a branch, where it would wait for those before it.
template <class T>
__device__ __forceinline__ T read_shared(uint32_t address) {
  uint4 words;
  if constexpr (sizeof(T) == 4) {
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(words.x) : "r"(address));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("ld.shared.v2.b32 {%0, %1}, [%2];" : "=r"(words.x), "=r"(words.y) : "r"(address));
  } else {
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(address));
  }
  T value;
  memcpy(&value, &words, sizeof(T));
  return value;
}

/// Stops the compiler from working the value out again at each use.
__device__ __forceinline__ uint32_t opaque(uint32_t value) {
  asm("" : "+r"(value));
  return value;
}

__device__ __forceinline__ void prefetch(const std::byte* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

template <class Sum>
__device__ __forceinline__ Sum multiply_add(Sum weight, Sum value, Sum sum) {
  if constexpr (std::is_integral_v<Sum>) {
    return weight * value + sum;
  } else {
    return fma(weight, value, sum);
  }
}

template <class Sum, class T>
__device__ __forceinline__ Sum widen(T value) {
  if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return __uint_as_float(uint32_t{__bfloat16_as_ushort(value)} << 16);
  } else if constexpr (std::is_same_v<T, __half>) {
    return __half2float(value);
  } else {
    return static_cast<Sum>(value);
  }
}

/// Rounds once, to nearest with ties to even. Integers saturate, and take NaN as zero.
template <class T, class Sum>
__device__ __forceinline__ T narrow(Sum value) {
  using Limits = ::cuda::std::numeric_limits<T>;
  if constexpr (std::is_same_v<T, uint8_t> && std::is_same_v<Sum, float>) {
    // Beside 2^23 a float's last place is 1, and adding is faster than converting.
    return static_cast<T>(__float_as_uint(fminf(fmaxf(value, 0), 255) + 0x1p23F));
  } else if constexpr (std::is_same_v<T, uint8_t> && std::is_same_v<Sum, int32_t>) {
    return __vimin_s32_relu(value, Limits::max());
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 2 && std::is_same_v<Sum, float>) {
    const float within = isnan(value) ? 0 : fminf(fmaxf(value, Limits::min()), Limits::max());
    return static_cast<T>(__float_as_uint(within + 0x1.8p23F));
  } else if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Sum>) {
    if (value >= static_cast<Sum>(Limits::max())) return Limits::max();
    if (value <= static_cast<Sum>(Limits::min())) return Limits::min();
    return isnan(value) ? T{0} : static_cast<T>(rint(value));
  } else {
    return static_cast<T>(value);
  }
}

/// Saturates both values to bytes, and shifts them into `rest` from below.
template <class Sum>
__device__ __forceinline__ uint32_t pack_bytes(Sum low, Sum high, uint32_t rest) {
  if constexpr (std::is_floating_point_v<Sum>) {
    // The bits of a denormal are its rounded magnitude, and a sign that saturates to 0. Sums of
    // bytes are never NaN.
    return pack_bytes(__float_as_int(low * 0x1p-149F), __float_as_int(high * 0x1p-149F), rest);
  } else {
    uint32_t bytes;
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(high), "r"(low), "r"(rest));
    return bytes;
  }
}

template <class T, int kCount, class Sum>
__device__ __forceinline__ Vector<T, kCount> narrow_all(const Sum (&values)[kCount]) {
  Vector<T, kCount> result;
  if constexpr (std::is_same_v<T, uint8_t> && kCount % 4 == 0) {
    uint32_t words[kCount / 4];
#pragma unroll
    for (int j = 0; j < kCount; j += 4)
      words[j / 4] =
          pack_bytes(values[j], values[j + 1], pack_bytes(values[j + 2], values[j + 3], 0));
    memcpy(&result, words, kCount);
  } else {
#pragma unroll
    for (int j = 0; j < kCount; j += 2) {
      if constexpr (std::is_same_v<T, __half>) {
        write(&result.at[j], __floats2half2_rn(values[j], values[j + 1]));
      } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
        write(&result.at[j], __floats2bfloat162_rn(values[j], values[j + 1]));
      } else {
        result.at[j] = narrow<T>(values[j]);
        result.at[j + 1] = narrow<T>(values[j + 1]);
      }
    }
  }
  return result;
}

template <class Sum>
__device__ Sum read_any(const std::byte* address, DType type) {
  return visit_dtype<__half, __nv_bfloat16>(
      type, [&](auto element) { return widen<Sum>(read<decltype(element)>(address)); });
}

template <class Sum>
__device__ __noinline__ void write_any(std::byte* address, DType type, Sum value) {
  visit_dtype<__half, __nv_bfloat16>(
      type, [&](auto element) { write(address, narrow<decltype(element)>(value)); });
}

/// Calls `visitor(T{})` for float32, float16 or bfloat16.
template <class Visitor>
__device__ __forceinline__ void visit_float_type(DType type, Visitor visitor) {
  if (type == DType::kFloat32) return visitor(float{});
  type == DType::kFloat16 ? visitor(__half{}) : visitor(__nv_bfloat16{});
}

/// The elements of a kernel whose two tensors have type `T`. Loading and widening are apart, so
/// that a kernel can have many loads under way before it needs the first.
template <Format kFormatOf, class T, class SumType = float>
struct Typed {
  static constexpr Format kFormat = kFormatOf;
  using Stored = T;
  /// Narrow elements are held in whole registers, or the compiler would unpack each as it arrives.
  using Raw = std::conditional_t<(sizeof(T) < 4), uint32_t, T>;
  using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, T>;
  using Sum = SumType;

  __device__ explicit Typed(const Tensors& /*tensors*/) {}

  __device__ Raw load(const std::byte* address) const {
    return __ldg(reinterpret_cast<const Bits*>(address));
  }
  __device__ Raw load_shared(const std::byte* address) const { return read<Bits>(address); }

  /// Element `place` of those in the register.
  __device__ Sum value(Raw raw, int place = 0) const {
    if constexpr (std::is_same_v<T, __nv_bfloat16>) {
      return __uint_as_float(place == 0 ? raw << 16 : raw & 0xFFFF0000);
    } else if constexpr (std::is_same_v<T, __half>) {
      return __half2float(__ushort_as_half(raw >> 16 * place));
    } else if constexpr (sizeof(T) == 2 && std::is_same_v<Sum, float>) {
      // Beside 2^23 a float's last place is 1, and adding is faster than converting.
      constexpr uint32_t kSigns = std::is_signed_v<T> ? 0x80008000 : 0;
      const uint32_t bits =
          __byte_perm(raw ^ kSigns, __float_as_uint(0x1p23F), 0x7410 + 0x22 * place);
      return __uint_as_float(bits) - (0x1p23F + (kSigns >> 16));
    } else if constexpr (sizeof(T) == 1 && std::is_same_v<Sum, float>) {
      return __uint_as_float(__byte_perm(raw, __float_as_uint(0x1p23F), 0x7440 + place)) - 0x1p23F;
    } else if constexpr (sizeof(T) == 1) {
      return raw >> 8 * place & 0xFF;
    } else {
      return raw;
    }
  }

  __device__ void store(std::byte* address, Sum sum) const { write(address, narrow<T>(sum)); }
};

/// The same for any two types that float32 holds. Loads select and do not branch.
struct Mixed {
  static constexpr Format kFormat = Format::kMixed;
  /// Only a guess, for what needs one size.
  using Stored = float;
  using Raw = uint32_t;
  using Sum = float;

  DType from;
  DType to;

  __device__ explicit Mixed(const Tensors& tensors)
      : from(tensors.from_type), to(tensors.to_type) {}

  __device__ Raw load(const std::byte* address) const {
    Raw raw = 0;
    if (from <= DType::kInt8) raw = read<uint8_t>(address);
    if (from > DType::kInt8 && from != DType::kFloat32) raw = read<uint16_t>(address);
    if (from == DType::kFloat32) raw = read<uint32_t>(address);
    return raw;
  }
  __device__ Raw load_shared(const std::byte* address) const { return load(address); }

  __device__ Sum value(Raw raw, int /*place*/ = 0) const {
    const uint32_t sign = from == DType::kInt8 ? 0x80 : from == DType::kInt16 ? 0x8000 : 0;
    const auto integer = static_cast<float>(static_cast<int32_t>((raw ^ sign) - sign));
    const float half = __half2float(__ushort_as_half(raw));
    const float real = __uint_as_float(from == DType::kBFloat16 ? raw << 16 : raw);
    return from < DType::kFloat16 ? integer : from == DType::kFloat16 ? half : real;
  }

  __device__ void store(std::byte* address, Sum sum) const {
    to == DType::kFloat32 ? write(address, sum) : write_any(address, to, sum);
  }
};

/// `kCount` elements in registers: from one aligned vector, or loaded one by one.
template <class Elements, int kCount, bool kIsVector>
struct Loaded {
  using Raw = typename Elements::Raw;
  static constexpr int kPerRegister =
      kIsVector ? sizeof(Raw) / sizeof(typename Elements::Stored) : 1;

  Vector<Raw, kCount / kPerRegister> registers;

  Loaded() = default;
  __device__ Loaded(const Elements& elements, const std::byte* address) {
    if constexpr (kIsVector) {
      registers = read_only<decltype(registers)>(address);
    } else {
      registers.at[0] = elements.load(address);
    }
  }

  __device__ auto value(const Elements& elements, int j) const {
    return elements.value(registers.at[j / kPerRegister], j % kPerRegister);
  }
};

/// Calls `visitor(type_identity<Elements>)`.
template <class Visitor>
void visit_format(Format format, Visitor visitor) {
  switch (format) {
    case Format::kFloat32:
      return visitor(std::type_identity<Typed<Format::kFloat32, float>>());
    case Format::kFloat16:
      return visitor(std::type_identity<Typed<Format::kFloat16, __half>>());
    case Format::kBFloat16:
      return visitor(std::type_identity<Typed<Format::kBFloat16, __nv_bfloat16>>());
    case Format::kUInt8:
      return visitor(std::type_identity<Typed<Format::kUInt8, uint8_t>>());
    case Format::kInt16:
      return visitor(std::type_identity<Typed<Format::kInt16, int16_t>>());
    case Format::kUInt16:
      return visitor(std::type_identity<Typed<Format::kUInt16, uint16_t>>());
    case Format::kInt32:
      return visitor(std::type_identity<Typed<Format::kInt32, int32_t, double>>());
    case Format::kFloat64:
      return visitor(std::type_identity<Typed<Format::kFloat64, double, double>>());
    case Format::kFixedPoint:
      return visitor(std::type_identity<Typed<Format::kFixedPoint, uint8_t, int32_t>>());
    case Format::kMixed:
      return visitor(std::type_identity<Mixed>());
  }
}

/// Calls `visitor(type_identity<Elements>, integral_constant<int, band>)`.
template <class Visitor>
void visit_instance(Format format, int band, Visitor visitor) {
  visit_format(format, [&](auto elements) {
    if (band == 2) return visitor(elements, std::integral_constant<int, 2>());
    if (band == 4) return visitor(elements, std::integral_constant<int, 4>());
    return visitor(elements, std::integral_constant<int, 8>());
  });
}

/// Calls `visitor(integral_constant<Access, access>)`. Mixed types are always interleaved.
template <class Elements, class Visitor>
void visit_access(Access access, Visitor visitor) {
  if constexpr (Elements::kFormat != Format::kMixed) {
    if (access == Access::kWide) return visitor(std::integral_constant<Access, Access::kWide>());
    if (access == Access::kPacked)
      return visitor(std::integral_constant<Access, Access::kPacked>());
  }
  visitor(std::integral_constant<Access, Access::kInterleaved>());
}

}  // namespace tenscale::detail::cuda
