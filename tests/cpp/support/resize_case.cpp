#include "support/resize_case.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fill.h"
#include "core/layout.h"
#include "core/operation.h"
#include "methods/family.h"

namespace tenscale::test {
namespace {

/// Resizes one axis of a row-major array.
std::vector<double> along(const std::vector<double>& values, Dims& shape, const TaskAxis& axis,
                          const FixedPoint* fixed, bool absolute) {
  const int64_t in_size = shape[axis.index];
  const int64_t out_size = shape[axis.index] = axis.map.profile().out_size;
  const int64_t inner = element_count(Dims(shape.begin() + axis.index + 1, shape.end()));
  const Taps taps = axis.map.taps({0, out_size});
  std::vector<double> result(element_count(shape));
  for (int64_t line = 0; line * inner < std::ssize(result); ++line) {
    int64_t input = line / out_size * in_size + taps.start(line % out_size);
    for (const double weight : taps.weights(line % out_size)) {
      for (int64_t i = 0; i < inner && weight != 0; ++i) {
        const double value = values[input * inner + i];
        const double term =
            fixed ? fixed->term(static_cast<int32_t>(weight), static_cast<int32_t>(value))
                  : weight * value;
        result[line * inner + i] += absolute ? std::abs(term) : term;
      }
      ++input;
    }
  }
  if (fixed == nullptr) return result;
  for (double& sum : result) sum = absolute ? 0 : fixed->finish(static_cast<int32_t>(sum));
  return result;
}

std::vector<double> reference(const ResizeCase& resize, bool absolute) {
  std::vector<double> values = resize.source.values();
  Dims shape = resize.source.layout().shape;
  ResizeTask task = resize.task();
  std::sort(task.axes.begin(), task.axes.end(), [](auto& a, auto& b) { return a.pass < b.pass; });
  for (const TaskAxis& axis : task.axes) {
    values =
        along(values, shape, axis, task.is_fixed_point ? &axis.fixed_point : nullptr, absolute);
    if (!task.between_type || axis.pass > 0) continue;
    // The sums' error can decide a rounding to a whole number, which this size allows for.
    for (double& value : values) value = absolute ? 1e6 : std::clamp(value, 0.0, 65535.0);
  }
  return values;
}

Dims random_lengths(Random& random, int64_t axes) {
  const int64_t longest = std::array{0, 300, 70, 20}.at(axes);
  const auto length = [&] {
    return random.one_in(2) ? 8 * random.between(1, longest / 8) : random.between(1, longest);
  };
  const int64_t first = length();
  if (random.one_in(40)) return {random.between(1, 3), axes < 3 ? 1100 : longest};
  if (random.one_in(4)) return {first, std::max<int64_t>(1, first + random.between(-2, 2))};
  return {first, length()};
}

}  // namespace

const std::vector<Method>& all_methods() {
  static const std::vector<Method> kAll = every_variant(2);
  return kAll;
}

ResizeProblem problem_for(const Dims& from, const Dims& to, const ResizeOptions& options,
                          DType type, Direction direction) {
  const ResizeTask task = make_task({type, from}, {type, to}, options, direction);
  return make_subproblem(task, all_outputs(task)).problem;
}

ResizeCase ResizeCase::random(int64_t seed) {
  static const std::vector<Method> byte_methods{
      "pillow.bilinear",         "pillow.bicubic", "pillow.lanczos",      "torch.bilinear",
      "torch.bicubic,antialias", "opencv.linear",  "opencv.linear_exact", "nearest"};
  Random random(seed);
  const auto count = random.among<int64_t>({1, 2, 2, 2, 3});
  const auto direction = random.one_in(3) ? Direction::kBackward : Direction::kForward;
  const bool is_for_bytes = random.one_in(5);
  ResizeOptions options{
      .methods = {is_for_bytes ? random.among(byte_methods) : random.among(all_methods())}};
  Dims from{random.between(1, 3), random.between(1, 2)};
  Dims to = from;
  for (int64_t i = 0; i < count; ++i) {
    Dims lengths =
        random_lengths(random, element_count(to) + element_count(from) > 2000 ? 3 : count);
    if (random.one_in(2)) std::swap(lengths[0], lengths[1]);
    options.axes.push_back(std::ssize(from));
    from.push_back(lengths[0]);
    to.push_back(lengths[1]);
    if (i > 0) {
      options.methods.push_back(random.one_in(6) ? random.among(all_methods())
                                                 : options.methods[0]);
    }
  }
  if (random.one_in(2)) {
    from.push_back(random.among<int64_t>({2, 3, 4, 5, 8, 8, 16, 16, 21, 40, 72}));
    to.push_back(from.back());
    if (from.back() > 5) from[0] = to[0] = from[1] = to[1] = 1;
  }

  const auto any_type = [&] { return static_cast<DType>(random.between(1, kDTypeCount - 1)); };
  const auto usual_type =
      random.among<DType>({DType::kFloat32, DType::kFloat16, DType::kBFloat16, DType::kUInt8,
                           DType::kFloat64, DType::kInt16, DType::kUInt16, DType::kInt32});
  const DType in_type = is_for_bytes ? DType::kUInt8 : random.one_in(4) ? any_type() : usual_type;
  const DType out_type = random.one_in(8) ? any_type() : in_type;
  Layout source = random_layout(random, in_type, from, random.one_in(4));
  if (random.one_in(20)) source.strides[random.between(0, std::ssize(from) - 1)] = 0;
  Layout destination = layout_like(source, to);
  destination.dtype = out_type;
  if (random.one_in(6)) destination = random_layout(random, out_type, to, true);

  ResizeCase made{options, direction, Tensor(source, random.one_in(6) ? 1 : 0), destination,
                  random.one_in(6) ? 3 : 0};
  fill(made.source, random);
  if (in_type >= DType::kFloat16 && random.one_in(4)) spoil(made.source, random);
  return made;
}

ResizeTask ResizeCase::task() const {
  return make_task(source.layout(), destination, options, direction);
}

std::string ResizeCase::describe() const {
  std::string text = direction == Direction::kForward ? "forward" : "backward";
  for (const Method& method : options.methods) text += " " + method.text();
  return text + "; " + text_of(source.layout()) + "; " + text_of(destination);
}

Backend Backend::usual(Device device) {
  return {device, [=](const ResizeProblem& problem) { return prepare_on(device, problem); }};
}

Tensor run(ResizeCase& resize, const Backend& backend, Random* cutter) {
  const ResizeTask task = resize.task();
  std::vector<std::vector<Span>> windows{all_outputs(task)};
  for (int cut = 0; cutter != nullptr && cut < 4; ++cut) {
    std::vector<Span>& window = windows[cutter->between(0, std::ssize(windows) - 1)];
    const int64_t axis = cutter->between(0, std::ssize(window) - 1);
    if (window[axis].size() == 1) continue;
    std::vector<Span> rest = window;
    rest[axis].begin = window[axis].end =
        cutter->between(window[axis].begin + 1, rest[axis].end - 1);
    windows.push_back(rest);
  }
  Tensor result(resize.destination, resize.destination_shift);
  resize.source.with_view(backend.device, [&](const View& from) {
    result.with_view(backend.device, [&](const View& to) {
      for (const std::vector<Span>& outputs : windows) {
        const Subproblem part = make_subproblem(task, outputs);
        with_outside_values(backend.prepare(part.problem), part.problem, backend.device)
            ->run(Operands{from.data, to.data}.moved(part.source_offset, part.destination_offset),
                  {});
      }
    });
  });
  return result;
}

testing::AssertionResult matches_reference(const ResizeCase& resize, const Tensor& result) {
  if (!result.is_untouched_elsewhere()) return testing::AssertionFailure() << "wrote outside";
  const DType type = result.layout().dtype;
  const bool is_float = fits_float(type) && fits_float(resize.source.layout().dtype);
  const std::vector<double> sizes = reference(resize, true);
  // The result must lie between the roundings of the two ends of the sum's error.
  const auto rounded = [&](double side) {
    std::vector<double> values = reference(resize, false);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isfinite(values[i])) values[i] += side * sizes[i] * (is_float ? 3e-6 : 1e-13);
    }
    Tensor tensor({type, result.layout().shape});
    tensor.set_values(values);
    return tensor.values();
  };
  const std::vector<double> low = rounded(-1);
  const std::vector<double> high = rounded(1);
  const std::vector<double> got = result.values();
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::isnan(low[i]) ? std::isnan(got[i]) : low[i] <= got[i] && got[i] <= high[i]) continue;
    return testing::AssertionFailure() << "element " << i << " is " << got[i] << ", not in ["
                                       << low[i] << ", " << high[i] << "]: " << resize.describe();
  }
  return testing::AssertionSuccess();
}

}  // namespace tenscale::test
