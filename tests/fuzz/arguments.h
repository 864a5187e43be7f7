// Turns the fuzzer's bytes into the arguments of a call.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <bit>
#include <limits>
#include <numeric>
#include <random>

#include "tensor.h"

namespace tenscale::fuzz {

/// Draws arguments that are mostly plausible. Zero bytes give the plainest choice.
class Arguments {
 public:
  Arguments(const std::uint8_t* data, std::size_t size) : input_(data, size) {}

  int64_t between(int64_t low, int64_t high) { return input_.ConsumeIntegralInRange(low, high); }
  bool one_in(int64_t count) { return between(1, count) == count; }

  int64_t any_integer() {
    const auto bits = input_.ConsumeIntegral<int64_t>();
    return bits >> between(0, 63);
  }

  double number() {
    using Limits = std::numeric_limits<double>;
    if (!one_in(4)) return static_cast<double>(between(0, 255)) / 32;
    if (one_in(2)) return std::bit_cast<double>(input_.ConsumeIntegral<int64_t>());
    return input_.PickValueInArray({-1.0, Limits::denorm_min(), 1e-30, 1e9, 1e30, Limits::max(),
                                    Limits::infinity(), Limits::quiet_NaN()});
  }

  Method method() {
    static const std::vector<MethodInfo> kMethods = methods();
    if (one_in(32)) return input_.ConsumeRandomLengthString(64);
    const MethodInfo& info = kMethods[between(0, std::ssize(kMethods) - 1)];
    Method method(info.name);
    for (const std::string& option : info.options) {
      if (one_in(3)) method = with_option(method, option.substr(0, option.find('=')));
    }
    return method;
  }

  int64_t rank() { return between(1, one_in(8) ? 9 : 4); }

  Dims axes(int64_t rank) {
    Dims axes = order(rank);
    axes.resize(between(1, std::min<int64_t>(rank, 3)));
    if (one_in(32)) axes.push_back(any_integer());
    return axes;
  }

  ResizeOptions options(int64_t rank) {
    ResizeOptions options{.axes = axes(rank), .methods = {method()}};
    const bool has_methods = one_in(8);
    const bool has_scale = one_in(4);
    const bool has_box = one_in(4);
    for (std::size_t i = 0; i < options.axes.size(); ++i) {
      if (has_methods && i > 0) options.methods.push_back(method());
      if (has_scale) options.scale.push_back(number());
      if (has_box) options.box.push_back({number(), number()});
    }
    options.scale_sets_size = !one_in(4);
    return options;
  }

  Dims lengths(int64_t count, int64_t budget) {
    Dims lengths(count);
    for (int64_t& length : lengths) {
      length = one_in(64) ? 0 : between(1, std::min<int64_t>(budget, one_in(4) ? 600 : 9));
      budget /= std::max<int64_t>(length, 1);
    }
    return lengths;
  }

  Dims any_integers(int64_t count) {
    Dims values(count);
    for (int64_t& value : values) value = any_integer();
    return values;
  }

  DType dtype() { return static_cast<DType>(between(0, std::ssize(kElementBytes) - 1)); }

  /// Mostly `usual`.
  DType dtype(DType usual) { return one_in(4) ? dtype() : usual; }

  /// Mostly a part of [0, length) with at most `most` entries.
  Range range(int64_t length, int64_t most) {
    if (length < 1 || one_in(32)) return {any_integer(), any_integer()};
    const int64_t begin = between(0, length - 1);
    return {begin, begin + between(1, std::min(most, length - begin))};
  }

  Layout layout(DType type, const Dims& shape) { return {type, shape, strides(shape)}; }

  /// Any bit patterns that the type allows.
  Tensor tensor(DType type, const Dims& shape) {
    Tensor made(layout(type, shape));
    std::minstd_rand random(between(1, 255));
    for (std::uint8_t& byte : made.memory) byte = random() >> 8 & (type == DType::kBool ? 1 : 255);
    return made;
  }

 private:
  /// In any order, with gaps, reversed axes, and now and then a broadcast or an overlap.
  Dims strides(const Dims& shape) {
    Dims strides(shape.size());
    int64_t step = one_in(8) ? 2 : 1;
    for (const int64_t axis : order(std::ssize(shape))) {
      strides[axis] = one_in(32) ? between(0, 3) : one_in(6) ? -step : step;
      step = step * std::max<int64_t>(shape[axis], 1) + (one_in(4) ? 1 : 0);
    }
    return strides;
  }

  Method with_option(const Method& method, const std::string& name) {
    static constexpr std::array kChoices{"asymmetric",
                                         "align_corners",
                                         "half_pixel_symmetric",
                                         "pytorch_half_pixel",
                                         "tf_crop_and_resize",
                                         "round_prefer_ceil",
                                         "floor",
                                         "ceil"};
    if (one_in(16)) return method.text() + "," + name + "=" + input_.ConsumeRandomLengthString(24);
    if (name.ends_with("n_mode") || name == "nearest_mode") {
      return method.with(name, input_.PickValueInArray(kChoices));
    }
    return method.with(name, one_in(4) ? number() : static_cast<double>(between(0, 1)));
  }

  Dims order(int64_t rank) {
    Dims axes(rank);
    std::iota(axes.rbegin(), axes.rend(), 0);
    for (int64_t i = 0; i < rank; ++i) std::swap(axes[i], axes[between(i, rank - 1)]);
    return axes;
  }

  FuzzedDataProvider input_;
};

}  // namespace tenscale::fuzz
