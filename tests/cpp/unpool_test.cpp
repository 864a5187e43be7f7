// Max-unpool against a plain loop, over random layouts.
#include "core/layout.h"
#include "support/executors.h"
#include "support/tensor.h"

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(Unpool);

template <class Function>
void run(Function function, Device device, Tensor& source, Tensor& indices, Tensor& destination,
         const UnpoolOptions& options, const Context& context = {}) {
  with_views(device, {&source, &indices, &destination},
             [&](const auto& views) { function(views[0], views[1], views[2], options, context); });
}

/// Between a batch axis and the channels, `small` has the lengths that become `size`. Each index is
/// within `stray` positions of where a pooling would put it, so some are duplicates or out of
/// range.
struct UnpoolCase {
  Dims small;
  Dims size;
  int64_t stray = 0;
  bool irregular = false;

  [[nodiscard]] bool matches_a_plain_loop(Device device, Random& random,
                                          const Context& context = {}) const {
    UnpoolOptions options{.check = false};
    for (int64_t axis = 1; axis <= std::ssize(size); ++axis) options.axes.push_back(axis);
    const Dims large = unpooled_shape(small, options, size);
    const auto type = static_cast<DType>(random.between(0, kDTypeCount - 1));
    const auto tensor = [&](DType of, const Dims& shape) {
      Tensor made(random_layout(random, of, shape, irregular));
      fill(made, random);
      return made;
    };
    Tensor pooled = tensor(type, small);
    Tensor unpooled = tensor(type, large);
    Tensor indices = tensor(random.one_in(2) ? DType::kInt32 : DType::kInt64, small);

    const int64_t channels = small.back();
    const int64_t positions = element_count(size);
    const int64_t per_sample = element_count(small) / small[0];
    const std::vector<double> values = pooled.values();
    const std::vector<double> gradient = unpooled.values();
    std::vector<double> places(values.size());
    std::vector<double> scattered(gradient.size());
    std::vector<double> gathered(values.size());
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const int64_t near = i % per_sample * positions / per_sample;
      const int64_t index = random.between(std::max<int64_t>(near - stray, -3),
                                           std::min(near + stray, positions + 2));
      places[i] = static_cast<double>(index);
      if (index < 0 || index >= positions) continue;
      const int64_t at = (i / per_sample * positions + index) * channels + i % channels;
      scattered[at] = values[i];
      gathered[i] = gradient[at];
    }
    indices.set_values(places);

    Tensor forward = tensor(type, large);
    Tensor backward = tensor(type, small);
    run(max_unpool, device, pooled, indices, forward, options, context);
    run(max_unpool_backward, device, unpooled, indices, backward, options, context);
    return forward.values() == scattered && forward.is_untouched_elsewhere() &&
           backward.values() == gathered && backward.is_untouched_elsewhere();
  }
};

TEST_P(Unpool, MatchesAPlainLoopWithDuplicatesAndBadIndices) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const int64_t count = random.between(1, 3);
    const int64_t longest = std::array{0, 6000, 70, 14}.at(count);
    UnpoolCase tried{.small = {random.between(1, 3)},
                     .size = {},
                     .stray = seed % 2 == 0 ? 3 : INT32_MAX,
                     .irregular = seed % 3 == 0};
    for (int64_t axis = 1; axis <= count; ++axis) {
      tried.small.push_back(random.between(1, longest));
      tried.size.push_back(random.between(1, 2 * longest));
    }
    tried.small.push_back(random.among<int64_t>({1, 1, 3, 8}));
    ASSERT_TRUE(tried.matches_a_plain_loop(GetParam(), random)) << seed;
  }
}

TEST(UnpoolOnThreads, TheLastDuplicateWinsHoweverAnImageIsDivided) {
  set_num_threads(3);
  for (int seed = 0; seed < 36; ++seed) {
    Random random(seed);
    const auto channels = random.among<int64_t>({1, 5});
    const int64_t length = random.between(100'000, 130'000) / channels;
    const UnpoolCase tried{.small = {random.between(1, 2), length, channels},
                           .size = {random.between(2 * length, 3 * length)},
                           .stray = std::array<int64_t, 4>{3, 500, length / 2, INT32_MAX}[seed % 4],
                           .irregular = random.one_in(3)};
    BackwardsExecutor backwards(random.between(1, 3));
    const bool on_the_pool = seed % 3 == 0;
    ASSERT_TRUE(tried.matches_a_plain_loop(Device::cpu(), random,
                                           {.executor = on_the_pool ? nullptr : &backwards}))
        << seed;
    // Undivided, the two calls would have had a range for each sample.
    EXPECT_TRUE(on_the_pool || tried.irregular || backwards.ranges() > 2 * tried.small[0]) << seed;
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
