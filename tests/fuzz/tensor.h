// Tensors that own their memory, for the fuzzer.
#pragma once

#include <tenscale/tenscale.h>

#include <algorithm>
#include <array>
#include <utility>

namespace tenscale::fuzz {

using Bytes = std::vector<std::uint8_t>;
using std::int64_t;

/// In the order of DType.
constexpr std::array<int64_t, 13> kElementBytes{1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};

/// Memory that ends where the tensor does, so that the sanitizer sees any access beyond it.
struct Tensor {
  explicit Tensor(const Layout& given) : layout(given) {
    const int64_t element = kElementBytes[static_cast<int>(layout.dtype)];
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
      for (const int64_t offset : std::exchange(offsets, {})) {
        for (int64_t i = 0; i < layout.shape[axis]; ++i) {
          offsets.push_back(offset + i * layout.strides[axis] * element);
        }
      }
    }
    if (offsets.empty()) return;
    origin = -std::ranges::min(offsets);
    is_element.resize(origin + std::ranges::max(offsets) + element);
    for (const int64_t offset : offsets) std::fill_n(&is_element[origin + offset], element, 1);
    memory.resize(is_element.size());
  }

  View view() { return {memory.data() + origin, layout}; }

  Layout layout;
  /// Of each element from the first, in bytes.
  Dims offsets{0};
  int64_t origin = 0;
  Bytes is_element;
  Bytes memory;
};

}  // namespace tenscale::fuzz
