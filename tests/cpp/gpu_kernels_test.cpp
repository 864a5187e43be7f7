// The choice of GPU kernel, which needs no GPU, and every kernel against the reference.
#include <cstring>
#include <mutex>
#include <set>

#include "base/parallel.h"
#include "cuda/backend.h"
#include "cuda/resize/plan/byte_tiles.h"
#include "cuda/resize/plan/launch_plan.h"
#include "cuda/resize/plan/staged_taps.h"
#include "cuda/resize/plan/two_stages.h"
#include "support/resize_case.h"

namespace tenscale::test {
namespace {

using cuda::Access;
using cuda::Kernel;

constexpr int kMultiprocessors = 132;

cuda::KernelPlan plan_for(const Dims& from, const Dims& to, const ResizeOptions& options,
                          DType type = DType::kFloat32, Direction direction = Direction::kForward) {
  return cuda::plan_kernel(problem_for(from, to, options, type, direction));
}

Access access_for(const cuda::KernelPlan& plan, int64_t shift = 0) {
  alignas(16) static std::array<std::byte, 32> memory;
  return cuda::plan_launch(plan, {&memory.at(shift), &memory.at(shift)}, kMultiprocessors).access;
}

TEST(GpuPlan, TheKernelFollowsTheTaps) {
  const auto kernel = [](const Dims& from, const Dims& to, const char* method, auto... rest) {
    return plan_for(from, to, {.axes = {-2, -1}, .methods = {method}}, rest...).kernel;
  };
  EXPECT_EQ(kernel({8, 64, 64}, {8, 128, 128}, "nearest"), Kernel::kPick);
  EXPECT_EQ(kernel({8, 64, 64}, {8, 128, 128}, "lanczos"), Kernel::kExpand);
  EXPECT_EQ(kernel({8, 640, 640}, {8, 64, 64}, "torch.bilinear"), Kernel::kExpand);
  EXPECT_EQ(kernel({2, 640, 640}, {2, 64, 64}, "cubic"), Kernel::kContract);
  EXPECT_EQ(kernel({128, 128}, {64, 64}, "linear", DType::kFloat16, Direction::kBackward),
            Kernel::kContract);
  EXPECT_EQ(kernel({900, 900}, {64, 64}, "pillow.bicubic", DType::kUInt8), Kernel::kBytes);
  EXPECT_EQ(kernel({900, 900}, {64, 64}, "opencv.linear", DType::kUInt8), Kernel::kExpand);
  EXPECT_EQ(kernel({20000, 3}, {1, 1}, "linear"), Kernel::kDirect);
  EXPECT_EQ(kernel({64, 64}, {128, 128}, "linear", DType::kInt64), Kernel::kDirect);
  EXPECT_EQ(kernel({2, 2000000000}, {4, 1000}, "nearest"), Kernel::kStaged);
}

TEST(GpuPlan, LargeProblemsThatMarchBadlyAreStaged) {
  const auto plan = [](const Dims& from, const Dims& to, DType type) {
    return plan_for(from, to, {.axes = {1, 2}}, type);
  };
  EXPECT_EQ(plan({999, 125, 381}, {999, 63, 191}, DType::kBFloat16).kernel, Kernel::kStaged);
  EXPECT_EQ(plan({3, 125, 381}, {3, 63, 191}, DType::kBFloat16).kernel, Kernel::kContract);
  EXPECT_EQ(plan({99999, 7, 7}, {99999, 13, 13}, DType::kFloat32).kernel, Kernel::kStaged);
  EXPECT_EQ(plan({9, 63, 191, 64}, {9, 125, 381, 64}, DType::kFloat32).kernel, Kernel::kExpand);
}

TEST(GpuPlan, OneAxisOfAHalfTypeIsStagedIfItIsUnaligned) {
  const auto kernel = [](int64_t length, DType type) {
    return plan_for({9999, 999}, {9999, length}, {.axes = {1}}, type).kernel;
  };
  EXPECT_EQ(kernel(3001, DType::kFloat16), Kernel::kStaged);
  EXPECT_EQ(kernel(3001, DType::kFloat32), Kernel::kExpand);
}

TEST(GpuPlan, TheGradientOfADoubledHalfVideoMarches) {
  EXPECT_EQ(
      plan_for({128, 16, 240, 416}, {128, 8, 120, 208}, {.axes = {1, 2, 3}, .methods = {"nearest"}},
               DType::kBFloat16, Direction::kBackward)
          .kernel,
      Kernel::kExpand);
}

TEST(GpuPlan, StagedPairsOutputsThatShareInputs) {
  const auto per_bundle = [](const char* method) {
    const auto problem = problem_for({999, 3001}, {999, 701}, {.axes = {1}, .methods = {method}});
    return cuda::plan_kernel(problem, {.kernel = Kernel::kStaged}).staged.passes[0].per_bundle;
  };
  EXPECT_EQ(per_bundle("cubic"), 2);
  EXPECT_EQ(per_bundle("torch.linear"), 1);
  EXPECT_EQ(per_bundle("nearest"), 1);
}

TEST(GpuPlan, TheStagedTablesOfALongAxisStaySmall) {
  const ResizeProblem problem = problem_for({2, 3000000}, {2, 4000000}, {.axes = {1}});
  EXPECT_LT(cuda::plan_kernel(problem, {.kernel = Kernel::kStaged}).tables.size(), 64 << 20);
}

TEST(GpuPlan, TheBundleAtEveryOutputHoldsItsTaps) {
  Random random(5);
  for (int i = 0; i < 400; ++i) {
    const int64_t in_size = random.between(1, 60);
    const int64_t out_size = random.between(1, 60);
    const auto* method = random.among<const char*>({"cubic", "area", "torch.linear", "nearest"});
    const ResizeProblem problem =
        problem_for({in_size}, {out_size}, {.axes = {0}, .methods = {method}}, DType::kFloat64,
                    i % 4 < 2 ? Direction::kForward : Direction::kBackward);
    const Taps& taps = problem.axes[0].taps;
    const int64_t each = 1 + i % 2;
    cuda::Tables tables(Arithmetic::kDouble);
    cuda::StagedPass pass;
    const cuda::StagedTaps singles(taps, sizeof(double), false);
    (each == 1 ? singles : singles.paired()).add(pass, tables);
    const std::vector<std::byte> bytes = std::move(tables).take();
    for (int64_t output = 0; output < out_size; ++output) {
      std::vector<double> slots((1 + pass.width) * each);
      std::memcpy(slots.data(),
                  &bytes.at(pass.taps[output % each] + output / each * pass.tap_bytes),
                  slots.size() * sizeof(double));
      int32_t first = 0;
      std::memcpy(&first, slots.data(), sizeof(first));
      for (int64_t row = output; row < std::min(output + each, out_size); ++row) {
        std::vector<double> wanted(in_size);
        std::vector<double> found(in_size);
        std::ranges::copy(taps.weights(row), wanted.begin() + taps.start(row));
        for (int k = 0; k < pass.width; ++k)
          found.at(first + k) = slots[(1 + k) * each + row - output];
        ASSERT_EQ(found, wanted) << method << ", " << in_size << " to " << out_size << ", row "
                                 << row;
      }
    }
  }
}

TEST(GpuPlan, AStagedTileFitsTheMemoryThatItIsGiven) {
  Random random(4);
  for (int i = 0; i < 300; ++i) {
    const auto length = [&] { return random.between(20, 300); };
    const int64_t channels = random.between(1, 40);
    const ResizeProblem problem = problem_for({99, length(), length(), channels},
                                              {99, length(), length(), channels}, {.axes = {1, 2}});
    for (const int bytes :
         {cuda::StagedCall::kUsualSharedBytes, cuda::StagedCall::kMostSharedBytes}) {
      const auto plan =
          cuda::plan_kernel(problem, {.kernel = Kernel::kStaged, .staged_bytes = bytes});
      ASSERT_EQ(plan.kernel, Kernel::kStaged);
      ASSERT_LE(plan.staged.shared_bytes, bytes);
    }
  }
}

TEST(GpuPlan, AnAxisThatShrinksGoesBeforeOneThatGrows) {
  using cuda::Role;
  const ResizeOptions options{.axes = {0, 1, 2}};
  EXPECT_EQ(plan_for({30, 59, 104}, {8, 910, 8}, options).order.back(), Role::kRows);
  const auto plan = plan_for({8, 910, 8}, {30, 59, 104}, options);
  EXPECT_EQ(plan.order.front(), Role::kRows);
  EXPECT_EQ(plan.kernel, Kernel::kStaged);
}

TEST(GpuPlan, ThreeWideFiltersTakeTwoStagesInBoundedMemory) {
  const auto stages = [](int64_t batch, int64_t side, const char* method) {
    const ResizeProblem problem = problem_for({batch, 160, 160, 160}, {batch, side, side, side},
                                              {.axes = {1, 2, 3}, .methods = {method}});
    return cuda::two_stages(problem, cuda::plan_kernel(problem), {});
  };
  EXPECT_FALSE(stages(4, 320, "linear"));
  for (const int64_t batch : {4, 4000}) {
    const cuda::TwoStages cut = stages(batch, 32, "cubic").value_or(cuda::TwoStages{});
    EXPECT_GT(cut.scratch_bytes, 0);
    EXPECT_LE(cut.scratch_bytes, 32 << 20);
  }
}

TEST(GpuPlan, TwoWideFiltersTakeTwoStagesWithManyChannelsLast) {
  const auto has_stages = [](int64_t batch, int64_t channels) {
    const ResizeProblem problem =
        problem_for({batch, 480, 480, channels}, {batch, 48, 48, channels},
                    {.axes = {1, 2}, .methods = {"cubic"}});
    return cuda::two_stages(problem, cuda::plan_kernel(problem), {}).has_value();
  };
  EXPECT_TRUE(has_stages(1, 401));
  EXPECT_FALSE(has_stages(401, 1));
}

TEST(GpuPlan, TheRoomReservedForAFormulaHoldsItsTaps) {
  Random random(3);
  for (int i = 0; i < 3000; ++i) {
    const int64_t in_size = random.between(1, 2000);
    const int64_t out_size = random.between(1, 300);
    const double step = static_cast<double>(in_size) / static_cast<double>(out_size);
    const SlidingFilter formula(random.among<Filter>({rectangle(), triangle(), keys(-0.5)}), 0,
                                step, in_size);
    cuda::TableOffset end = 0;
    const auto tables = cuda::ByteTables::reserve(formula, in_size, out_size, end);
    for (int64_t first = 0; first < out_size; ++first) {
      const int64_t groups = random.between(1, cuda::ByteTables::kMostGroups);
      const int64_t last = std::min(first + groups * tables.axis.group_outputs, out_size) - 1;
      ASSERT_LE(formula.inputs(last).end - formula.inputs(first).begin / 4 * 4,
                tables.spans.at(groups - 1));
    }
  }
}

TEST(GpuPlan, AccessFollowsLayoutAndAlignment) {
  const auto planar = [](int64_t width) { return plan_for({9, 9}, {20, width}, {.axes = {0, 1}}); };
  EXPECT_EQ(access_for(planar(20)), Access::kPacked);
  EXPECT_EQ(access_for(planar(20), 4), Access::kInterleaved);
  EXPECT_EQ(access_for(planar(21)), Access::kInterleaved);
  EXPECT_EQ(access_for(plan_for({9, 9, 64}, {21, 21, 64}, {.axes = {0, 1}})), Access::kWide);
}

TEST(GpuPlan, TablesDoNotGrowWithTheBatch) {
  const auto bytes = [](int64_t batch) {
    return plan_for({batch, 100}, {batch, 30}, {.axes = {1}}).tables.size();
  };
  EXPECT_LT(bytes(2), 16 << 10);
  EXPECT_LT(bytes(20000000), 16 << 10);
}

TEST(GpuPlan, NoTablesAreKeptForAKernelThatIsNotUsed) {
  const auto plan =
      plan_for({1 << 18, 3}, {100, 3}, {.axes = {0}, .methods = {"pillow.bicubic"}}, DType::kUInt8);
  EXPECT_NE(plan.kernel, Kernel::kBytes);
  EXPECT_LT(plan.tables.size(), 8 << 20);
}

TEST(GpuPlan, TablesDoNotGrowWithRowsThatHaveNoWeight) {
  const auto plan = plan_for({1 << 27, 2}, {4, 1}, {.axes = {0, 1}, .methods = {"torch.bicubic"}});
  EXPECT_LT(plan.tables.size(), 1 << 20);
}

TEST(GpuPlan, OneColumnWithManyTapsDoesNotPadAllOthers) {
  const auto plan_with = [](int64_t longest) {
    ResizeProblem problem = problem_for({4, 20000}, {8, 30000}, {.axes = {0, 1}});
    Taps columns;
    for (int64_t column = 0; column < 30000; ++column) {
      columns.append(column * 2 / 3, std::vector<double>(column == 0 ? longest : 1, 1));
    }
    problem.axes.back().taps = columns;
    return cuda::plan_kernel(problem, {.kernel = Kernel::kExpand});
  };
  EXPECT_EQ(plan_with(8).kernel, Kernel::kExpand);
  EXPECT_NE(plan_with(400).kernel, Kernel::kExpand);
  EXPECT_LT(plan_with(400).tables.size(), 4 << 20);
}

TEST(GpuPlan, LaunchesStayWithin31Bits) {
  const auto plan =
      plan_for({int64_t{1} << 30, 8, 8}, {int64_t{1} << 30, 16, 16}, {.axes = {1, 2}});
  const cuda::Launch launch = cuda::plan_launch(plan, {}, kMultiprocessors);
  EXPECT_LT(launch.most_slabs, plan.geometry.slabs.count);
  EXPECT_LE(launch.most_slabs * launch.strips_per_slab * launch.call.strips.lanes.value(),
            INT32_MAX);
}

TEST(GpuPlan, DivisorIsExact) {
  Random random(1);
  for (int i = 0; i < 100000; ++i) {
    const int64_t value = random.between(1, kMaxLength >> random.between(0, 30));
    const int64_t number = random.one_in(4) ? kMaxLength : random.between(0, kMaxLength);
    ASSERT_EQ(cuda::Divisor(value).divide(number).quotient, number / value);
  }
}

TEST(GpuPlan, OrdinaryResizesNeverTakeTheDirectKernel) {
  Random random(2);
  for (int i = 0; i < 2000; ++i) {
    const auto length = [&] { return random.between(40, 640); };
    const auto channels = random.among<int64_t>({1, 3, 21, 256, 1000});
    const Dims from{length(), length(), channels};
    const Dims to{length(), length(), channels};
    const auto* method = random.among<const char*>({"linear", "cubic", "area", "torch.bicubic"});
    const auto direction = random.one_in(2) ? Direction::kForward : Direction::kBackward;
    ASSERT_NE(plan_for(from, to, {.axes = {0, 1}, .methods = {method}}, DType::kFloat32, direction)
                  .kernel,
              Kernel::kDirect)
        << method << testing::PrintToString(from) << testing::PrintToString(to);
  }
}

class GpuKernels : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
  }

  void check(int seed) {
    ResizeCase resize = ResizeCase::random(seed);
    cuda::PassOrder any_order = cuda::kColumnsLast;
    for (int i = 0; i < seed % 6; ++i) std::next_permutation(any_order.begin(), any_order.end());
    for (const cuda::PassOrder& order : {cuda::kColumnsFirst, cuda::kColumnsLast, any_order}) {
      const Tensor direct = run(resize, tuned({order, Kernel::kDirect}));
      ASSERT_TRUE(matches_reference(resize, direct)) << "seed " << seed;
      for (const cuda::Tuning& tuning :
           {cuda::Tuning{order},
            {order, Kernel::kExpand, 3 + seed % 20, 32 << seed % 4},
            {order, Kernel::kStaged, 0, cuda::kBlockThreads,
             cuda::StagedCall::kMostSharedBytes >> seed % 7},
            {.order = order, .has_two_stages = true, .round_bytes = 1 << seed % 20}}) {
        const Tensor result = run(resize, tuned(tuning));
        ASSERT_TRUE(result.is_untouched_elsewhere() && same_bits(result, direct))
            << "seed " << seed << ", kernel " << testing::PrintToString(tuning.kernel) << ": "
            << resize.describe();
      }
    }
  }

  [[nodiscard]] std::size_t instances_run() const { return instances_.size(); }

 private:
  void note(const cuda::KernelPlan& plan) {
    const std::lock_guard lock(mutex_);
    if (plan.kernel == Kernel::kExpand || plan.kernel == Kernel::kContract) {
      const bool has_depth = plan.kernel == Kernel::kExpand && !plan.geometry.depth.is_identity;
      instances_.emplace(plan.kernel, plan.format(), plan.band, access_for(plan), has_depth);
    } else if (plan.kernel == Kernel::kStaged && plan.arithmetic == Arithmetic::kCopy) {
      instances_.emplace(plan.kernel, cuda::Format::kMixed, size_of(plan.in_type), Access::kWide,
                         false);
    } else if (plan.kernel == Kernel::kStaged) {
      const int widening = plan.format() == cuda::Format::kMixed
                               ? 0
                               : static_cast<int>(size_of(plan.out_type) - size_of(plan.in_type));
      instances_.emplace(plan.kernel, plan.format(), widening, Access::kWide,
                         plan.staged.passes[0].per_bundle == 2);
    } else if (plan.kernel == Kernel::kBytes) {
      instances_.emplace(plan.kernel, plan.format(), 0, Access::kWide, false);
    }
  }

  Backend tuned(const cuda::Tuning& tuning) {
    return {Device::cuda(), [this, tuning](const ResizeProblem& problem) {
              note(cuda::plan_kernel(problem, tuning));
              return cuda::prepare_resize(problem, 0, tuning);
            }};
  }

  std::mutex mutex_;
  std::set<std::tuple<Kernel, cuda::Format, int, Access, bool>> instances_;
};

TEST_F(GpuKernels, EveryKernelMatchesTheReferenceWithTheSameBits) {
  parallel_for(8000, true, {}, [&](int64_t begin, int64_t end) {
    for (int64_t seed = begin; seed < end && !HasFailure(); ++seed) check(static_cast<int>(seed));
  });
  // No earlier case reaches the rarest instance.
  check(16277);
  // The bytes kernel; staged with 13 choices of types (with pairs and without) and four sizes of
  // copy; and for three bands: expand (with a depth and without) in nine formats and contract in
  // eight, with three kinds of access and with mixed types.
  EXPECT_EQ(instances_run(), 1 + 2 * 13 + 4 + 3 * (2 * (9 * 3 + 1) + 8 * 3 + 1));
}

TEST_F(GpuKernels, CasesFewEnoughForTheSanitizersMatchToo) {
  for (int seed = 2500; seed < 2600 && !HasFailure(); ++seed) check(seed);
  EXPECT_GE(instances_run(), 40);
}

}  // namespace
}  // namespace tenscale::test
