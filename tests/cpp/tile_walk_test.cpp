// The order of the CPU's tiles, and how they are dealt out to threads.
#include "cpu/weighted/tile_walk.h"

#include "support/resize_case.h"

namespace tenscale::test {
namespace {

using cpu::TileWalk;

/// The numbers of the elements that these steps make, in a dense result.
std::vector<int64_t> elements_of(const TileWalk& walk, const Extents& whole, Span steps) {
  const TileWalk::Cursor begin = walk.cursor_at(steps.begin);
  const TileWalk::Cursor end = walk.cursor_at(steps.end);
  std::vector<int64_t> all;
  for (int64_t number = begin.tile; number <= end.tile; ++number) {
    const auto part = walk.share_of(number, begin, end);
    if (!part) continue;
    std::vector<int64_t> elements{part->slab};
    for (int dim = 0; dim < kBlockRank; ++dim) {
      for (const int64_t outer : std::exchange(elements, {})) {
        for (int64_t i = part->outputs[dim].begin; i < part->outputs[dim].end; ++i) {
          elements.push_back(outer * whole[dim] + i);
        }
      }
    }
    all.insert(all.end(), elements.begin(), elements.end());
  }
  return all;
}

TEST(TileWalk, AnyRangesOfStepsMakeEachElementOnce) {
  Random random(5);
  for (int round = 0; round < 300; ++round) {
    const Dims to{random.between(1, 3),  random.between(3, 20), random.between(1, 3),
                  random.between(3, 20), random.between(3, 6),  random.between(1, 3)};
    const Dims from{to[0], random.between(21, 30), to[2], random.between(21, 30), 2, to[5]};
    const ResizeProblem problem = problem_for(from, to, {.axes = {1, 3, 4}});
    const BlockShape shape(problem);
    Extents tile{};
    for (int dim = 0; dim < kBlockRank; ++dim) tile[dim] = random.between(1, shape.out_size[dim]);
    const TileWalk walk(problem, shape, tile, round % 2 == 0);

    std::vector<int> times(shape.slabs.count * volume(shape.out_size));
    for (Span steps; steps.end < walk.steps();) {
      steps = {steps.end, std::min(steps.end + random.between(1, 7), walk.steps())};
      for (const int64_t element : elements_of(walk, shape.out_size, steps)) ++times.at(element);
    }
    ASSERT_EQ(times, std::vector<int>(times.size(), 1)) << "round " << round;
  }
}

TEST(TileWalk, HalfOfTheStepsMakeHalfOfTheResult) {
  const ResizeProblem problem = problem_for({1080, 192, 3}, {224, 22, 3}, {.axes = {0, 1}});
  const BlockShape shape(problem);
  for (const Extents& tile : {Extents{1, 1, 71, 22, 3}, {1, 1, 200, 22, 3}, {1, 1, 224, 19, 3}}) {
    const TileWalk walk(problem, shape, tile, false);
    const auto made = elements_of(walk, shape.out_size, {0, walk.steps() / 2}).size();
    EXPECT_NEAR(static_cast<double>(made) / (224 * 22 * 3), 0.5, 0.03) << tile[2];
  }
}

TEST(TileWalk, ARowIsDividedOnlyIfThatIsAllowed) {
  const ResizeProblem problem = problem_for({300, 110}, {40, 110}, {.axes = {0}});
  const BlockShape shape(problem);
  EXPECT_EQ(TileWalk(problem, shape, shape.out_size, false).steps(), 1);
  EXPECT_GE(TileWalk(problem, shape, shape.out_size, true).steps(), 4);
}

TEST(TileWalk, TheNextTileIsTheOneThatSharesMuch) {
  const ResizeProblem problem =
      problem_for({96, 128, 128, 32}, {48, 64, 64, 32}, {.axes = {0, 1, 2}, .methods = {"linear"}},
                  DType::kFloat32, Direction::kBackward);
  const auto order = [&](const Extents& tile) {
    return cpu::tile_order(problem, tile, {1, 48, 64, 64, 32});
  };
  EXPECT_EQ(order({1, 1, 6, 64, 32}), (std::array{4, 3, 1, 2, 0}));
  EXPECT_EQ(order({1, 5, 6, 64, 32}), (std::array{4, 3, 2, 1, 0}));
  EXPECT_EQ(order({1, 48, 64, 64, 32}), (std::array{4, 3, 2, 1, 0}));
}

}  // namespace
}  // namespace tenscale::test
