// A window, computed from its source block alone, against the same part of the whole resize.
#include "support/resize_case.h"

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(Windows);

/// A forward resize that keeps the memory order, as a window cannot show that of a single row.
ResizeCase random_forward(int seed) {
  ResizeCase resize = ResizeCase::random(seed);
  const DType type = resize.destination.dtype;
  resize.direction = Direction::kForward;
  resize.destination = layout_like(resize.source.layout(), resize.destination.shape);
  resize.destination.dtype = type;
  return resize;
}

/// `compute(block, output, window)` must give the bits of that part of `whole`.
testing::AssertionResult a_window_matches(
    Device device, const ResizeCase& resize, const Tensor& whole, Random& random,
    const std::function<void(const ConstView&, const View&, const Window&)>& compute) {
  const Dims& axes = resize.options.axes;
  Window window;
  for (const int64_t axis : axes) {
    window.input_size.push_back(resize.source.layout().shape[axis]);
    window.size.push_back(whole.layout().shape[axis]);
    window.ranges.push_back(random.range(window.size.back()));
  }
  Tensor block = part_of(resize.source, axes, source_window(window, resize.options));
  const Tensor expected = part_of(whole, axes, window.ranges);
  Tensor result(expected.layout());
  with_views(device, {&block, &result},
             [&](const auto& views) { compute(views[0], views[1], window); });
  if (same_bits(result, expected) && result.is_untouched_elsewhere()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << text_of(result.layout()) << " of " << resize.describe();
}

TEST_P(Windows, HaveTheBitsOfTheWholeResize) {
  for (int seed = 5000; seed < 5300; ++seed) {
    ResizeCase resize = random_forward(seed);
    Random random(seed);
    const Tensor whole = resized(GetParam(), resize.source, resize.destination, resize.options);
    ASSERT_TRUE(a_window_matches(GetParam(), resize, whole, random,
                                 [&](const auto& block, const auto& output, const auto& window) {
                                   resize_window(block, output, window, resize.options);
                                 }))
        << "seed " << seed;
  }
}

TEST_P(Windows, OfLabelsMatchTheWholeVote) {
  for (int seed = 6000; seed < 6060; ++seed) {
    ResizeCase resize = random_forward(seed);
    Random random(seed);
    Layout labels = resize.source.layout();
    labels.dtype = resize.destination.dtype = random.one_in(2) ? DType::kUInt8 : DType::kInt32;
    resize.source = Tensor(labels);
    fill(resize.source, random);
    Tensor whole(resize.destination);
    with_views(GetParam(), {&resize.source, &whole},
               [&](const auto& views) { resize_labels(views[0], views[1], resize.options); });
    ASSERT_TRUE(a_window_matches(GetParam(), resize, whole, random,
                                 [&](const auto& block, const auto& output, const auto& window) {
                                   resize_labels(block, output, resize.options, {}, &window);
                                 }))
        << "seed " << seed;
  }
}

TEST(Windows, NeedOnlyTheInputsUnderTheirTaps) {
  const auto source = [](const char* method, int64_t from, int64_t to, Range range) {
    const Range inputs = source_window({{from}, {to}, {range}}, {.methods = {method}}).at(0);
    return Dims{inputs.begin, inputs.end};
  };
  EXPECT_EQ(source("nearest", 100, 200, {20, 40}), (Dims{10, 20}));
  EXPECT_EQ(source("linear", 100, 200, {20, 40}), (Dims{9, 21}));
  EXPECT_EQ(source("cubic", 100, 200, {0, 200}), (Dims{0, 100}));
  EXPECT_EQ(source("area", 2'000'000'000, 500'000'000, {7, 400'000'000}),
            (Dims{28, 1'600'000'000}));
}

}  // namespace
}  // namespace tenscale::test
