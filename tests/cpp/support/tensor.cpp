#include "support/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <numeric>

#include "base/message.h"
#include "base/scalar.h"
#include "core/layout.h"
#ifdef TENSCALE_WITH_CUDA
#include "cuda/runtime/device.h"
#endif

namespace tenscale::test {
namespace {

constexpr std::byte kUnwritten{0xA5};

}  // namespace

Tensor::Tensor(const Layout& layout, int64_t shift, int64_t margin)
    : layout_(checked_input("tensor", layout)), offsets_{0} {
  const int64_t element = size_of(layout.dtype);
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    Dims longer;
    for (const int64_t offset : offsets_) {
      for (int64_t i = 0; i < layout.shape[axis]; ++i) {
        longer.push_back(offset + i * layout_.strides[axis] * element);
      }
    }
    offsets_ = std::move(longer);
  }
  Span reach;
  for (const int64_t at : offsets_) reach = {std::min(reach.begin, at), std::max(reach.end, at)};
  origin_ = margin + shift * element - reach.begin;
  for (int64_t& offset : offsets_) offset += origin_;
  memory_.assign(origin_ + reach.end + element + margin, kUnwritten);
}

std::vector<double> Tensor::values() const {
  std::vector<double> result;
  result.reserve(offsets_.size());
  detail::visit_type(layout_.dtype, [&]<class T>(T /*element*/) {
    for (const int64_t at : offsets_) {
      result.push_back(detail::widen<double>(*reinterpret_cast<const T*>(&memory_[at])));
    }
  });
  return result;
}

void Tensor::set_values(const std::vector<double>& values) {
  detail::visit_type(layout_.dtype, [&]<class T>(T /*element*/) {
    for (std::size_t i = 0; i < offsets_.size(); ++i) {
      *reinterpret_cast<T*>(&memory_[offsets_[i]]) = detail::narrow<T>(values.at(i));
    }
  });
}

Bytes Tensor::bits() const {
  const int64_t element = size_of(layout_.dtype);
  Bytes result(offsets_.size() * element);
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    std::memcpy(&result[i * element], &memory_[offsets_[i]], element);
  }
  return result;
}

void Tensor::set_bits(const Bytes& bits) {
  const int64_t element = size_of(layout_.dtype);
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    std::memcpy(&memory_[offsets_[i]], &bits.at(i * element), element);
  }
}

bool Tensor::is_untouched_elsewhere() const {
  Tensor blanked = *this;
  blanked.set_bits(Bytes(offsets_.size() * size_of(layout_.dtype), kUnwritten));
  const Bytes unwritten(memory_.size(), kUnwritten);
  return std::memcmp(blanked.memory_.data(), unwritten.data(), unwritten.size()) == 0;
}

void Tensor::with_view(Device device, const std::function<void(const View&)>& use) {
  Layout placed = layout_;
  placed.device = device;
  if (device == Device::cpu()) return use({&memory_[origin_], placed});
#ifdef TENSCALE_WITH_CUDA
  void* data = nullptr;
  cuda::check(cudaMalloc(&data, memory_.size()), "testing");
  const std::unique_ptr<void, decltype(&cudaFree)> owner(data, cudaFree);
  cuda::check(cudaMemcpy(data, memory_.data(), memory_.size(), cudaMemcpyDefault), "testing");
  use({static_cast<std::byte*>(data) + origin_, placed});
  cuda::check(cudaMemcpy(memory_.data(), data, memory_.size(), cudaMemcpyDefault), "testing");
#endif
}

void with_views(Device device, const std::vector<Tensor*>& tensors,
                const std::function<void(const std::vector<View>&)>& use) {
  std::vector<View> views;
  const std::function<void()> place_next = [&] {
    if (views.size() == tensors.size()) return use(views);
    tensors[views.size()]->with_view(device, [&](const View& view) {
      views.push_back(view);
      place_next();
    });
  };
  place_next();
}

Tensor part_of(const Tensor& whole, const Dims& axes, const std::vector<Range>& ranges) {
  Dims shape = whole.layout().shape;
  Bytes bits = whole.bits();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int64_t step =
        element_count(std::span(shape).subspan(axes[i] + 1)) * size_of(whole.layout().dtype);
    Bytes kept;
    for (auto line = bits.begin(); line != bits.end(); line += shape[axes[i]] * step) {
      kept.insert(kept.end(), line + ranges[i].begin * step, line + ranges[i].end * step);
    }
    bits = std::move(kept);
    shape[axes[i]] = ranges[i].end - ranges[i].begin;
  }
  Tensor part(layout_like(whole.layout(), shape), 0, 0);
  part.set_bits(bits);
  return part;
}

Layout random_layout(Random& random, DType type, const Dims& shape, bool irregular) {
  Dims order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = std::ssize(order) - 1; irregular && i > 0; --i) {
    if (random.one_in(3)) std::swap(order[i], order[random.between(0, i)]);
  }
  Dims strides(shape.size());
  int64_t stride = irregular && random.one_in(5) ? 2 : 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = irregular && random.one_in(6) ? -stride : stride;
    stride *= std::max<int64_t>(shape[*axis], 1) + (irregular ? random.between(0, 1) : 0);
  }
  return {type, shape, strides};
}

void fill(Tensor& tensor, Random& random) {
  const DType type = tensor.layout().dtype;
  const double peak = type == DType::kBool ? 1 : type < DType::kFloat16 ? 300 : 4;
  std::vector<double> values(element_count(tensor.layout().shape));
  for (double& value : values) value = (1.25 * random.fraction() - 0.25) * peak;
  tensor.set_values(values);
}

void spoil(Tensor& tensor, Random& random) {
  std::vector<double> values = tensor.values();
  for (const double odd : {HUGE_VAL, -HUGE_VAL, std::nan("")}) {
    values[random.between(0, std::ssize(values) - 1)] = odd;
  }
  tensor.set_values(values);
}

bool same_bits(const Tensor& a, const Tensor& b) {
  if (a.bits() == b.bits()) return true;
  return a.layout().dtype >= DType::kFloat16 &&
         std::ranges::equal(a.values(), b.values(), [](double x, double y) {
           return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
         });
}

Tensor resized(Device device, Tensor& source, const Layout& layout, const ResizeOptions& options) {
  Tensor result(layout);
  with_views(device, {&source, &result},
             [&](const auto& views) { resize(views[0], views[1], options); });
  return result;
}

std::string text_of(const Layout& layout) {
  return concat(name_of(layout.dtype), " ", layout.shape, " by ", layout.strides);
}

bool has_gpu() {
  static const bool kFound = !info().gpus.empty();
  return kFound;
}

}  // namespace tenscale::test
