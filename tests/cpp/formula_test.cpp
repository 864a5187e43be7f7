// Resizes of one axis without tables.
#include "core/operation.h"
#include "support/resize_case.h"

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(Formulas);

ResizeCase one_axis(Random& random, int64_t from, int64_t to, DType type) {
  const auto* method = random.among<const char*>(
      {"nearest", "linear", "cubic,align_corners", "lanczos", "area", "area,align_corners",
       "torch.nearest", "torch.nearest-exact", "torch.linear", "torch.linear,align_corners",
       "torch.bicubic", "torch.bicubic,antialias", "torch.area"});
  const auto lines = random.among<int64_t>({1, 2, 5, 37});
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

TEST_P(Formulas, GiveTheBitsOfTablesWhereTapsRepeat) {
  for (int seed = 0; seed < 16; ++seed) {
    Random random(seed);
    const auto [from, to] =
        random.among<std::pair<int64_t, int64_t>>({{147, 160}, {441, 160}, {200, 400}});
    ResizeCase resize = one_axis(random, 500 * from, 500 * to, DType::kFloat32);
    if (resize.options.methods[0].text() == "lanczos" ||
        std::ranges::min(resize.destination.shape) > 5)
      continue;
    ASSERT_TRUE(
        same_bits(run_whole(GetParam(), resize, kNoTables), run_whole(GetParam(), resize, {})))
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
