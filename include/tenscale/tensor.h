// Non-owning descriptions of tensors.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace tenscale {

enum class DType : std::uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kUInt16,
  kInt16,
  kUInt32,
  kInt32,
  kUInt64,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};

/// Thrown for an element type that a call cannot take. Other bad arguments throw a plain
/// std::invalid_argument, and a failure of the GPU throws std::runtime_error.
class TypeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

struct Device {
  enum class Kind : std::uint8_t { kCpu, kCuda };
  Kind kind = Kind::kCpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::kCuda, index}; }
  bool operator==(const Device&) const = default;
};

using Dims = std::vector<std::int64_t>;

/// Everything about a tensor but its address.
struct Layout {
  DType dtype = DType::kFloat32;
  Dims shape{};
  /// In elements, of either sign, or zero in an input. Empty means dense and row-major.
  Dims strides{};
  Device device{};
};

/// A tensor to read. `data` points at element (0, 0, ...) and is aligned to the element's size.
struct ConstView {
  const void* data = nullptr;
  Layout layout{};
};

/// A tensor to write. It overlaps neither itself nor an input of the same call.
struct View {
  void* data = nullptr;
  Layout layout{};

  operator ConstView() const { return {data, layout}; }
};

/// A dense layout of the given shape, with the type, device and memory order of `input`.
Layout layout_like(const Layout& input, const Dims& shape);

}  // namespace tenscale
