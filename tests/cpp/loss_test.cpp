// The fused loss, beside a resize and a plain cross-entropy in float64.
#include <cmath>

#include "support/instruction_sets.h"
#include "support/tensor.h"

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(Losses);

constexpr int64_t kIgnored = 99;

struct Expected {
  double loss = 0;
  std::vector<double> gradient;
};

/// The sum over a batch of one, without weights.
Expected unfused(Tensor& logits, const Tensor& target, const Method& method) {
  const Dims& shape = target.layout().shape;
  const int64_t classes = logits.layout().shape[1];
  const ResizeOptions options{.axes = {2, 3}, .methods = {method}};
  Tensor large =
      resized(Device::cpu(), logits, {DType::kFloat64, {1, classes, shape[1], shape[2]}}, options);
  const std::vector<double> labels = target.values();
  const std::size_t pixels = labels.size();
  std::vector<double> values = large.values();
  Expected expected;
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    double sum = 0;
    for (int64_t c = 0; c < classes; ++c) sum += std::exp(values[c * pixels + pixel]);
    for (int64_t c = 0; c < classes; ++c) {
      double& value = values[c * pixels + pixel];
      const bool is_own = labels[pixel] == static_cast<double>(c);
      if (is_own) expected.loss += std::log(sum) - value;
      value = labels[pixel] == kIgnored ? 0 : std::exp(value) / sum - (is_own ? 1 : 0);
    }
  }
  large.set_values(values);
  Tensor gradient({DType::kFloat64, logits.layout().shape});
  with_views(Device::cpu(), {&large, &gradient},
             [&](const auto& views) { resize_backward(views[0], views[1], options); });
  expected.gradient = gradient.values();
  return expected;
}

void check_case(int seed, Device device) {
  SCOPED_TRACE(seed);
  Random random(seed);
  const DType type = random.one_in(2) ? DType::kFloat32 : DType::kFloat64;
  const Dims shape{1, random.between(1, 30), random.between(1, 12), random.between(1, 12)};
  Tensor logits(random_layout(random, type, shape, true), 0, 0);
  Tensor target(
      random_layout(random, random.among<DType>({DType::kInt8, DType::kUInt16, DType::kInt64}),
                    {1, random.between(1, 40), random.between(1, 40)}, true),
      0, 0);
  std::vector<double> values = logits.values();
  for (double& value : values) value = 10 * random.fraction() - 5;
  logits.set_values(values);
  values = target.values();
  for (double& label : values)
    label = static_cast<double>(random.one_in(5) ? kIgnored : random.between(0, shape[1] - 1));
  target.set_values(values);
  const CrossEntropyOptions options{
      {random.among<const char*>({"linear", "cubic", "nearest"})}, kIgnored, Reduction::kSum};

  Tensor loss({DType::kFloat64, {}});
  Tensor one = loss;
  one.set_values({1});
  Tensor state(cross_entropy_state(logits.layout(), target.layout()));
  Tensor gradient(random_layout(random, type, shape, true));
  with_views(device, {&logits, &target, &loss, &one, &state, &gradient}, [&](const auto& views) {
    resize_cross_entropy({views[0], views[1]}, views[2], views[4], options);
    resize_cross_entropy_backward(views[3], {views[0], views[1]}, views[4], views[5], options);
  });
  const Expected expected = unfused(logits, target, options.methods[0]);
  const double tolerance =
      (type == DType::kFloat32 ? 2e-6 : 1e-13) * static_cast<double>(values.size() + 5);
  EXPECT_NEAR(loss.values()[0], expected.loss, tolerance);
  EXPECT_TRUE(std::ranges::equal(gradient.values(), expected.gradient,
                                 [&](double a, double b) { return std::abs(a - b) < tolerance; }));
  EXPECT_TRUE(gradient.is_untouched_elsewhere());
}

TEST_P(Losses, MatchAResizeAndACrossEntropyWithAnyStrides) {
  for (int seed = 0; seed < 100; ++seed) check_case(seed, GetParam());
}

TEST(LossOnTheCpu, EveryInstructionSetMatches) {
  with_each_instruction_set([] {
    for (int seed = 0; seed < 15; ++seed) check_case(seed, Device::cpu());
  });
}

}  // namespace
}  // namespace tenscale::test
