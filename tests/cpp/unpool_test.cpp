// Max-unpool against a plain loop, over random layouts.
#include "core/layout.h"
#include "support/tensor.h"

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(Unpool);

template <class Function>
void run(Function function, Device device, Tensor& source, Tensor& indices, Tensor& destination,
         const UnpoolOptions& options) {
  with_views(device, {&source, &indices, &destination},
             [&](const auto& views) { function(views[0], views[1], views[2], options, {}); });
}

TEST_P(Unpool, MatchesAPlainLoopWithDuplicatesAndBadIndices) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const int64_t count = random.between(1, 3);
    const int64_t longest = std::array{0, 6000, 70, 14}.at(count);
    UnpoolOptions options{.check = false};
    Dims small{random.between(1, 3)};
    Dims size;
    for (int64_t axis = 1; axis <= count; ++axis) {
      options.axes.push_back(axis);
      small.push_back(random.between(1, longest));
      size.push_back(random.between(1, 2 * longest));
    }
    const int64_t channels = small.emplace_back(random.among<int64_t>({1, 1, 3, 8}));
    const Dims large = unpooled_shape(small, options, size);
    const auto type = static_cast<DType>(random.between(0, kDTypeCount - 1));
    const auto tensor = [&](DType of, const Dims& shape) {
      Tensor made(random_layout(random, of, shape, seed % 3 == 0));
      fill(made, random);
      return made;
    };
    Tensor pooled = tensor(type, small);
    Tensor unpooled = tensor(type, large);
    Tensor indices = tensor(random.one_in(2) ? DType::kInt32 : DType::kInt64, small);

    const int64_t positions = element_count(size);
    const int64_t per_sample = element_count(small) / small[0];
    const std::vector<double> values = pooled.values();
    const std::vector<double> gradient = unpooled.values();
    std::vector<double> places(values.size());
    std::vector<double> scattered(gradient.size());
    std::vector<double> gathered(values.size());
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const int64_t near = i % per_sample * positions / per_sample + random.between(-3, 3);
      const int64_t index = seed % 2 == 0 ? near : random.between(-1, positions);
      places[i] = static_cast<double>(index);
      if (index < 0 || index >= positions) continue;
      const int64_t at = (i / per_sample * positions + index) * channels + i % channels;
      scattered[at] = values[i];
      gathered[i] = gradient[at];
    }
    indices.set_values(places);

    Tensor forward = tensor(type, large);
    Tensor backward = tensor(type, small);
    run(max_unpool, GetParam(), pooled, indices, forward, options);
    run(max_unpool_backward, GetParam(), unpooled, indices, backward, options);
    ASSERT_TRUE(forward.values() == scattered && forward.is_untouched_elsewhere()) << seed;
    ASSERT_TRUE(backward.values() == gathered && backward.is_untouched_elsewhere()) << seed;
  }
}

TEST_P(Unpool, CheckNamesTheBadIndex) {
  for (const double bad : {-1.0, 5.0, 4294967297.0}) {
    Tensor pooled({DType::kFloat32, {2}});
    Tensor indices({DType::kInt64, {2}});
    Tensor unpooled({DType::kFloat32, {5}});
    indices.set_values({0, bad});
    EXPECT_THROW(run(max_unpool_backward, GetParam(), unpooled, indices, pooled, {{0}}),
                 std::out_of_range);
    try {
      run(max_unpool, GetParam(), pooled, indices, unpooled, {{0}});
      ADD_FAILURE() << bad << " was accepted";
    } catch (const std::out_of_range& error) {
      EXPECT_EQ(error.what(), "indices holds " + std::to_string(static_cast<int64_t>(bad)) +
                                  "; each must lie in [0, 5)");
    }
  }
}

}  // namespace
}  // namespace tenscale::test
