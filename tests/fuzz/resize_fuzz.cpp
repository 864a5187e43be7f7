// Fuzzes method text, shapes, strides and options through the public API. A call must either be
// refused before it writes, or write all of its result and nothing else, the same way each time.
#include <fuzzer/FuzzedDataProvider.h>
#include <tenscale/tenscale.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

namespace tenscale {
namespace {

using Bytes = std::vector<std::uint8_t>;
using std::int64_t;

/// In the order of DType.
constexpr std::array<int64_t, 13> kElementBytes{1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
/// Small tensors keep the fuzzer at hundreds of calls a second.
constexpr int64_t kMaxElements = 4096;

void require(bool holds, const char* promise) {
  if (holds) return;
  std::cerr << "broken promise: " << promise << '\n';
  std::abort();
}

/// False if `call` refuses its arguments. Any other exception is a finding.
bool accepts(const auto& call) {
  try {
    call();
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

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

  ResizeOptions options(int64_t rank) {
    ResizeOptions options{.methods = {method()}};
    Dims axes = order(rank);
    axes.resize(between(1, std::min<int64_t>(rank, 3)));
    if (one_in(32)) axes.push_back(any_integer());
    options.axes = axes;
    const bool has_methods = one_in(8);
    const bool has_scale = one_in(4);
    const bool has_box = one_in(4);
    for (std::size_t i = 0; i < axes.size(); ++i) {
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

 private:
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

void check_text(const Method& method) {
  require(Method(method.text()).text() == method.text(), "a method's text parses back to it");
}

/// Shapes and strides of any size are safe to ask about.
void fuzz_shapes(Arguments& draw) {
  const int64_t rank = draw.between(1, 9);
  const ResizeOptions options = draw.options(rank);
  const Layout input{draw.dtype(), draw.any_integers(rank), draw.any_integers(rank)};
  const Dims size = draw.any_integers(options.scale.empty() ? std::ssize(options.axes) : 0);
  const Dims shape = resized_shape(input.shape, options, size);
  const Dims result = layout_like(input, shape).shape;
  require(result == shape && std::ranges::min(shape) >= 0, "a result has a valid shape");
}

void fuzz_resize(Arguments& draw) {
  const int64_t rank = draw.between(1, draw.one_in(8) ? 9 : 4);
  const ResizeOptions options = draw.options(rank);
  for (const Method& method : options.methods) check_text(method);
  Dims from = draw.lengths(rank, kMaxElements);
  const bool has_size = options.scale.empty() || !options.scale_sets_size;
  Dims to = resized_shape(from, options,
                          draw.lengths(has_size ? std::ssize(options.axes) : 0, kMaxElements));
  const auto times = [](int64_t count, int64_t length) { return count * (length + !length); };
  if (std::accumulate(to.begin(), to.end(), int64_t{1}, times) > 4 * kMaxElements) return;
  const bool is_backward = draw.one_in(4);
  if (is_backward) std::swap(from, to);

  const DType type = draw.one_in(4) ? DType::kUInt8 : draw.dtype();
  Tensor source({type, from, draw.strides(from)});
  std::minstd_rand random(draw.between(1, 255));
  for (std::uint8_t& byte : source.memory) byte = random() >> 8 & (type == DType::kBool ? 1 : 255);
  Tensor first({draw.one_in(4) ? draw.dtype() : type, to, draw.strides(to)});
  Tensor second = first;
  std::ranges::fill(second.memory, 0xFF);

  if (!accepts([&] {
        (is_backward ? resize_backward : resize)(source.view(), first.view(), options, {});
      })) {
    require(first.memory == Bytes(first.memory.size()), "a refused call writes nothing");
    return;
  }
  require(accepts([&] {
            const auto plan = is_backward ? ResizePlan::backward : ResizePlan::forward;
            plan(source.layout, second.layout, options).run(source.view().data, second.view().data);
          }),
          "a plan takes what the call takes");
  for (std::size_t i = 0; i < first.memory.size(); ++i) {
    if (first.is_element[i] != 0) {
      require(first.memory[i] == second.memory[i], "each element gets the same bits every time");
    } else {
      require(first.memory[i] == 0 && second.memory[i] == 0xFF, "gaps are left alone");
    }
  }
}

}  // namespace
}  // namespace tenscale

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tenscale::Arguments draw(data, size);
  const auto fuzz = draw.one_in(8) ? tenscale::fuzz_shapes : tenscale::fuzz_resize;
  tenscale::accepts([&] { fuzz(draw); });
  return 0;
}
