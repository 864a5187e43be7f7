// grid_sample and roi_align with any strides, instruction set and threads. The Python tests compare
// their values with PyTorch's and torchvision's.
#include <numeric>

#include "support/executors.h"
#include "support/instruction_sets.h"
#include "support/tensor.h"

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(Sampling);

double dot(const Tensor& a, const Tensor& b) {
  const std::vector<double> values = a.values();
  return std::inner_product(values.begin(), values.end(), b.values().begin(), 0.0);
}

/// Its values lie in [low, high), and are the same for a seed whatever the strides.
Tensor uniform(int64_t seed, const Dims& shape, bool irregular, double low = -1, double high = 1) {
  Random values(seed);
  Random strides(seed);
  Tensor made(random_layout(strides, DType::kFloat64, shape, irregular), 0, 0);
  std::vector<double> all = made.values();
  for (double& value : all) value = low + (high - low) * values.fraction();
  made.set_values(all);
  return made;
}

/// A result, and the gradients of the input and, if it has one, of the other operand.
struct Outcome {
  std::vector<Tensor> tensors;
  /// Both sides of dot(Ax, y) = dot(x, A'y).
  double forward_dot;
  double backward_dot;
};

Outcome sample_grid(int64_t seed, Device device, bool irregular, const Context& context) {
  Random random(seed);
  const int64_t dims = random.between(2, 3);
  Dims shape{random.between(1, 3), random.among<int64_t>({1, 3, 8, 21})};
  Dims grid_shape{shape[0]};
  const auto longest = random.among<int64_t>({3, dims == 2 ? 60 : 14});
  for (int64_t axis = 0; axis < dims; ++axis) {
    shape.push_back(random.between(1, 60 / dims / dims));
    grid_shape.push_back(random.between(1, longest));
  }
  grid_shape.push_back(dims);
  const GridOptions options{static_cast<SampleMode>(random.between(0, 2)),
                            static_cast<Padding>(random.between(0, 2)), random.one_in(2)};
  Tensor input = uniform(seed + 1, shape, irregular);
  Tensor grid = uniform(seed + 2, grid_shape, irregular, -1.4, 1.4);
  Tensor grad = uniform(seed + 3, sampled_shape(shape, grid_shape), irregular);
  std::vector made{grad, input, grid};
  with_views(device, {&input, &grid, &grad, &made[0], &made[1], &made[2]}, [&](const auto& views) {
    grid_sample(views[0], views[1], views[3], options, context);
    grid_sample_backward(views[2], views[0], views[1], &views[4], &views[5], options, context);
  });
  return {made, dot(made[0], grad), dot(made[1], input)};
}

Outcome sample_boxes(int64_t seed, Device device, bool irregular, const Context& context) {
  Random random(seed);
  const Dims shape{random.between(1, 3), random.among<int64_t>({1, 3, 40}), random.between(1, 30),
                   random.between(1, 30)};
  const int64_t count = random.between(1, 40);
  const RoiOptions options{0.5, random.between(-1, 3), random.one_in(2)};
  Tensor input = uniform(seed + 1, shape, irregular);
  Tensor boxes = uniform(seed + 2, {count, 5}, irregular, -9, 70);
  std::vector<double> numbers = boxes.values();
  // Some boxes name a sample that does not exist.
  for (int64_t box = 0; box < count; ++box)
    numbers[5 * box] = static_cast<double>(random.between(0, shape[0]));
  boxes.set_values(numbers);
  Tensor grad =
      uniform(seed + 3, {count, shape[1], random.between(1, 7), random.between(1, 7)}, irregular);
  std::vector made{grad, input};
  with_views(device, {&input, &boxes, &grad, &made[0], &made[1]}, [&](const auto& views) {
    roi_align(views[0], views[1], views[3], options, context);
    roi_align_backward(views[2], views[1], views[4], options, context);
  });
  return {made, dot(made[0], grad), dot(made[1], input)};
}

void expect_near(const Outcome& got, const Outcome& expected) {
  EXPECT_NEAR(got.forward_dot, got.backward_dot, 1e-9);
  for (std::size_t i = 0; i < got.tensors.size(); ++i) {
    EXPECT_TRUE(got.tensors[i].is_untouched_elsewhere());
    EXPECT_TRUE(std::ranges::equal(got.tensors[i].values(), expected.tensors[i].values(),
                                   [](double a, double b) { return std::abs(a - b) < 1e-9; }))
        << "tensor " << i;
  }
}

TEST_P(Sampling, StridesMakeNoDifferenceAndBackwardIsTheTranspose) {
  for (const auto sample : {sample_grid, sample_boxes}) {
    for (int seed = 0; seed < 60; ++seed) {
      SCOPED_TRACE(seed);
      expect_near(sample(seed, GetParam(), true, {}), sample(seed, Device::cpu(), false, {}));
    }
  }
}

TEST(SamplingOnTheCpu, InstructionSetsAgreeAndThreadsChangeNoBit) {
  for (const auto sample : {sample_grid, sample_boxes}) {
    for (int seed = 100; seed < 115; ++seed) {
      SCOPED_TRACE(seed);
      const Outcome usual = sample(seed, Device::cpu(), false, {});
      BackwardsExecutor executor;
      const Outcome backwards = sample(seed, Device::cpu(), false, {.executor = &executor});
      EXPECT_TRUE(std::ranges::equal(usual.tensors, backwards.tensors, same_bits));
      with_each_instruction_set(
          [&] { expect_near(sample(seed, Device::cpu(), false, {}), usual); });
    }
  }
}

}  // namespace
}  // namespace tenscale::test
