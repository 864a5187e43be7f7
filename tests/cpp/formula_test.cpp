// Resizes of one axis without tables.
#include "core/operation.h"
#include "support/resize_case.h"

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(Formulas);

ResizeCase one_axis(Random& random, int64_t from, int64_t to, DType type, const char* method,
                    int64_t lines) {
  const bool lines_come_last = random.one_in(2);
  ResizeOptions options{.axes = {lines_come_last ? 0 : 1}, .methods = {method}};
  const auto direction = random.one_in(2) ? Direction::kForward : Direction::kBackward;
  if (random.one_in(3) && std::string_view(method).starts_with("torch")) {
    const double ratio = static_cast<double>(to) / static_cast<double>(from);
    options.scale = {(direction == Direction::kForward ? ratio : 1 / ratio) * 1.02};
    options.scale_sets_size = false;
  }
  const Layout source{type, lines_come_last ? Dims{from, lines} : Dims{lines, from}};
  ResizeCase made{options,
                  direction,
                  Tensor(source),
                  {type, lines_come_last ? Dims{to, lines} : Dims{lines, to}}};
  fill(made.source, random);
  return made;
}

ResizeCase one_axis(Random& random, int64_t from, int64_t to, DType type) {
  const auto* method = random.among<const char*>(
      {"nearest", "linear", "cubic,align_corners", "lanczos", "area", "area,align_corners",
       "torch.nearest", "torch.nearest-exact", "torch.linear", "torch.linear,align_corners",
       "torch.bicubic", "torch.bicubic,antialias", "torch.area"});
  return one_axis(random, from, to, type, method, random.among<int64_t>({1, 2, 5, 37}));
}

Tensor run_whole(Device device, ResizeCase& resize, const TapLimits& limits) {
  Tensor result(resize.destination);
  with_views(device, {&resize.source, &result}, [&](const auto& views) {
    make_operation(make_task(views[0].layout, views[1].layout, resize.options, resize.direction),
                   resize.direction, limits)
        ->run({views[0].data, views[1].data}, {});
  });
  return result;
}

/// No table is kept, so a formula runs if there is one.
constexpr TapLimits kNoTables{0, 0, 1 << 14, 1 << 18};
constexpr TapLimits kOnlyTables{1 << 30, 1 << 30};

TEST_P(Formulas, GiveTheBitsOfTables) {
  for (int seed = 0; seed < 600; ++seed) {
    Random random(seed);
    const auto type = random.among<DType>(
        {DType::kFloat32, DType::kFloat32, DType::kFloat16, DType::kFloat64, DType::kInt16});
    const int64_t from = random.between(1, random.one_in(2) ? 20 : 2500);
    ResizeCase resize = one_axis(random, from, random.between(from / 40 + 1, 3 * from + 20), type);
    const Tensor result = run_whole(GetParam(), resize, kNoTables);
    ASSERT_TRUE(matches_reference(resize, result)) << seed;
    // A GPU takes these sines itself, so the weights differ in their last bits.
    if (GetParam() != Device::cpu() && resize.options.methods[0].text() == "lanczos") continue;
    ASSERT_TRUE(same_bits(result, run(resize, Backend::usual(GetParam()))))
        << seed << ": " << resize.describe();
  }
}

// A GPU has other kernels for the middle of a long axis, whether its taps repeat or not.
TEST_P(Formulas, GiveTheBitsOfTablesOnLongAxes) {
  const std::array methods{"linear",       "lanczos",       "cubic",
                           "torch.linear", "torch.bicubic", "torch.nearest"};
  const int seeds = GetParam() == Device::cpu() ? 6 : 36;
  for (int seed = 0; seed < seeds; ++seed) {
    Random random(seed);
    const auto [from, to] =
        random.among<std::pair<int64_t, int64_t>>({{147, 160}, {441, 160}, {160, 640}});
    const char* method = methods[seed % methods.size()];
    ResizeCase resize = one_axis(random, 4000 * from + random.between(0, 1), 4000 * to,
                                 random.one_in(4) ? DType::kFloat16 : DType::kFloat32, method,
                                 random.between(1, 3));
    const Tensor result = run_whole(GetParam(), resize, kNoTables);
    ASSERT_TRUE(std::string_view(method) == "lanczos"
                    ? matches_reference(resize, result)
                    : same_bits(result, run_whole(GetParam(), resize, kOnlyTables)))
        << seed << ": " << resize.describe();
  }
}

TEST_P(Formulas, HugeRatiosMatchTheReferenceInBothDirections) {
  for (int seed = 0; seed < 120; ++seed) {
    Random random(seed);
    int64_t from = random.between(3000, 20000);
    int64_t to = random.between(1, 5);
    if (random.one_in(2)) std::swap(from, to);
    ResizeCase resize =
        one_axis(random, from, to, random.one_in(2) ? DType::kFloat32 : DType::kUInt8);
    ASSERT_TRUE(matches_reference(resize, run_whole(GetParam(), resize, {}))) << seed;
    ASSERT_TRUE(matches_reference(resize, run_whole(GetParam(), resize, kNoTables))) << seed;
  }
}

}  // namespace
}  // namespace tenscale::test
