// Tensors that own their memory, for tests on either device.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <new>
#include <random>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "tenscale/tenscale.h"

namespace tenscale::test {

using namespace detail;  // NOLINT(google-build-using-namespace)

using Bytes = std::vector<std::byte>;

class Random {
 public:
  explicit Random(int64_t seed) : engine_(seed) {}

  /// Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  /// In [0, 1).
  double fraction() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  /// A part of [0, length) that is not empty.
  Range range(int64_t length) {
    const int64_t begin = between(0, length - 1);
    return {begin, between(begin + 1, length)};
  }
  template <class T>
  T among(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

template <class T>
struct CacheLineAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)
  static constexpr std::align_val_t kAlignment{64};

  T* allocate(std::size_t count) {
    return static_cast<T*>(operator new(count * sizeof(T), kAlignment));
  }
  void deallocate(T* data, std::size_t /*count*/) { operator delete(data, kAlignment); }
  bool operator==(const CacheLineAllocator&) const = default;
};

/// Its memory lives on the host, with a margin around the elements.
class Tensor {
 public:
  /// `shift` moves the elements off a 64-byte boundary, by that many elements. With a `margin` of
  /// zero bytes the allocation ends where they do, so that a sanitizer sees a read beyond them.
  explicit Tensor(const Layout& layout, int64_t shift = 0, int64_t margin = 64);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// In row-major order.
  [[nodiscard]] std::vector<double> values() const;
  [[nodiscard]] Bytes bits() const;
  void set_values(const std::vector<double>& values);
  void set_bits(const Bytes& bits);
  /// Whether the margins, and the gaps between elements, are as they were made.
  [[nodiscard]] bool is_untouched_elsewhere() const;

  /// Calls `use` with a view of this tensor on `device`, and keeps what it writes.
  void with_view(Device device, const std::function<void(const View&)>& use);

 private:
  Layout layout_;
  std::vector<std::byte, CacheLineAllocator<std::byte>> memory_;
  int64_t origin_ = 0;
  /// Of each element in `memory_`, in bytes.
  Dims offsets_;
};

/// As `Tensor::with_view`, for several at once.
void with_views(Device device, const std::vector<Tensor*>& tensors,
                const std::function<void(const std::vector<View>&)>& use);

/// A copy of the `ranges` along `axes`, in the same memory order and with no margin.
Tensor part_of(const Tensor& whole, const Dims& axes, const std::vector<Range>& ranges);

/// Row-major, or with `irregular` in any order, with gaps and with reversed axes.
Layout random_layout(Random& random, DType type, const Dims& shape, bool irregular);

/// Values that the type holds, of both signs where it has them.
void fill(Tensor& tensor, Random& random);

/// Overwrites three elements of a float tensor with NaN and the infinities.
void spoil(Tensor& tensor, Random& random);

/// All NaNs count as one.
bool same_bits(const Tensor& a, const Tensor& b);

/// The public `resize`, into a new tensor.
Tensor resized(Device device, Tensor& source, const Layout& layout, const ResizeOptions& options);

std::string text_of(const Layout& layout);

bool has_gpu();

/// Runs a suite on the CPU, and on a GPU if there is one.
class OnEachDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (GetParam() != Device::cpu() && !has_gpu()) GTEST_SKIP() << "there is no GPU";
  }
};

#define TENSCALE_ON_EACH_DEVICE(Suite)                                                \
  using Suite = OnEachDevice;                                                         \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(Device::cpu(), Device::cuda()), \
                           [](const auto& run) { return run.index == 0 ? "Cpu" : "Gpu"; })

}  // namespace tenscale::test
