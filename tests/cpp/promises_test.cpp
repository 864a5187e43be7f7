// The same bits whatever the threads, batch, alignment or window, and backward as the transpose.
#include <numeric>

#include "core/layout.h"
#include "core/operation.h"
#include "support/resize_case.h"

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(Promises);

TEST_P(Promises, WindowsAndAlignmentKeepTheBits) {
  const Backend backend = Backend::usual(GetParam());
  for (int seed = 2000; seed < 2400; ++seed) {
    ResizeCase resize = ResizeCase::random(seed);
    const Tensor whole = run(resize, backend);
    ASSERT_TRUE(matches_reference(resize, whole)) << "seed " << seed;
    Random random(seed);
    const Tensor stitched = run(resize, backend, &random);
    ASSERT_TRUE(stitched.is_untouched_elsewhere() && same_bits(stitched, whole))
        << resize.describe();

    Tensor moved(resize.source.layout(), random.between(0, 15));
    moved.set_bits(resize.source.bits());
    resize.source = moved;
    resize.destination_shift = random.between(0, 15);
    ASSERT_TRUE(same_bits(run(resize, backend), whole)) << resize.describe();
  }
}

TEST_P(Promises, ASampleHasTheSameBitsInAnyBatch) {
  const Backend backend = Backend::usual(GetParam());
  for (int seed = 3000; seed < 3200; ++seed) {
    ResizeCase resize = ResizeCase::random(seed);
    const Bytes alone = run(resize, backend).bits();
    const Bytes sample = resize.source.bits();
    Layout source = resize.source.layout();
    for (Layout* layout : {&source, &resize.destination}) {
      int64_t extent = 1;
      for (std::size_t d = 0; d < layout->shape.size(); ++d) {
        extent += std::abs(layout->strides[d]) * (layout->shape[d] - 1);
      }
      layout->shape.insert(layout->shape.begin(), 3);
      layout->strides.insert(layout->strides.begin(), extent);
    }
    for (int64_t& axis : resize.options.axes) ++axis;
    Bytes batch(2 * sample.size());
    batch.insert(batch.end(), sample.begin(), sample.end());
    resize.source = Tensor(source);
    resize.source.set_bits(batch);
    const Bytes all = run(resize, backend).bits();
    Tensor last({resize.destination.dtype, {element_count(resize.destination.shape) / 3}});
    Tensor expected = last;
    last.set_bits({all.end() - std::ssize(alone), all.end()});
    expected.set_bits(alone);
    ASSERT_TRUE(same_bits(last, expected)) << resize.describe();
  }
}

TEST_P(Promises, AnAxisRunWindowByWindowKeepsItsBits) {
  for (int seed = 4000; seed < 4060; ++seed) {
    ResizeCase resize = ResizeCase::random(seed);
    Tensor result(resize.destination);
    resize.source.with_view(GetParam(), [&](const View& from) {
      result.with_view(GetParam(), [&](const View& to) {
        make_operation(make_task(from.layout, to.layout, resize.options, resize.direction),
                       resize.direction, {40, 40, 40, 40})
            ->run({from.data, to.data}, {});
      });
    });
    ASSERT_TRUE(same_bits(result, run(resize, Backend::usual(GetParam())))) << resize.describe();
  }
}

TEST_P(Promises, BackwardIsTheAdjointOfForward) {
  Random random(5);
  const auto dot = [](const Tensor& a, const Tensor& b) {
    const std::vector<double> values = a.values();
    return std::inner_product(values.begin(), values.end(), b.values().begin(), 0.0);
  };
  for (const Method& method : all_methods()) {
    for (int round = 0; round < 6; ++round) {
      ResizeOptions options{.axes = {0, 1}, .methods = {method}};
      Dims size{random.between(1, 30), random.between(1, 30)};
      if (round % 2 == 0) {
        options.scale = {0.3 + 2 * random.fraction(), 0.3 + 2 * random.fraction()};
        size.clear();
      }
      const Layout input{DType::kFloat64, {random.between(4, 30), random.between(4, 30), 2}};
      const Layout output{DType::kFloat64, resized_shape(input.shape, options, size)};
      ResizeCase forward{options, Direction::kForward, Tensor(input), output};
      ResizeCase backward{options, Direction::kBackward, Tensor(output), input};
      fill(forward.source, random);
      fill(backward.source, random);
      const Backend backend = Backend::usual(GetParam());
      ASSERT_NEAR(dot(run(forward, backend), backward.source),
                  dot(run(backward, backend), forward.source), 1e-9)
          << forward.describe();
    }
  }
}

TEST(Promises, ThreadsKeepTheBits) {
  const int before = get_num_threads();
  for (const char* method : {"nearest", "cubic"}) {
    Random random(6);
    ResizeCase resize{{.axes = {0, 1}, .methods = {method}},
                      Direction::kForward,
                      Tensor({DType::kFloat32, {300, 400}}),
                      {DType::kFloat32, {700, 333}}};
    fill(resize.source, random);
    set_num_threads(1);
    const Tensor alone = run(resize, Backend::usual(Device::cpu()));
    for (const int threads : {2, 7}) {
      set_num_threads(threads);
      EXPECT_TRUE(same_bits(run(resize, Backend::usual(Device::cpu())), alone));
    }
  }
  set_num_threads(before);
}

}  // namespace
}  // namespace tenscale::test
