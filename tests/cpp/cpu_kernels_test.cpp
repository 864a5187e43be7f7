// Every CPU path, forced in turn on every instruction set, against the reference.
#include <atomic>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <set>

#include "base/scalar.h"
#include "cpu/backend.h"
#include "support/instruction_sets.h"
#include "support/resize_case.h"

namespace tenscale::test {
namespace {

using cpu::KernelSet;

std::vector<const KernelSet*> every_instruction_set() {
  std::map<std::string, const KernelSet*> found;
  with_each_instruction_set(
      [&] { found[cpu::best_kernels().instruction_set] = &cpu::best_kernels(); });
  std::vector<const KernelSet*> sets;
  sets.reserve(found.size());
  for (const auto& entry : found) sets.push_back(entry.second);
  return sets;
}

/// Guards the notes that spies take on the pool's threads. Kernels run outside it, or it would hide
/// their races.
std::mutex spy_mutex;

/// Counts the calls of one kernel whose lines fill a vector.
template <auto kKernel>
struct Spy {
  static inline const KernelSet* real = nullptr;
  static inline std::atomic<int> calls = 0;

  static void watch(const KernelSet& kernels, KernelSet& watched) {
    real = &kernels;
    calls = 0;
    watched.*kKernel = [](const cpu::Lines& lines, auto... rest) {
      if (lines.length * size_of(lines.to_type) >= real->vector_bytes) ++calls;
      (real->*kKernel)(lines, rest...);
    };
  }
};

template <auto... kKernels>
struct Spies {
  static KernelSet watch(const KernelSet& kernels) {
    KernelSet watched = kernels;
    (Spy<kKernels>::watch(kernels, watched), ...);
    return watched;
  }
  static int fewest_calls() { return std::min({Spy<kKernels>::calls.load()...}); }
};

using AllSpies =
    Spies<&KernelSet::across, &KernelSet::lines_to_columns, &KernelSet::columns_to_lines,
          &KernelSet::convert, &KernelSet::copy, &KernelSet::shuffle>;

Backend tuned(const cpu::Tuning& tuning) {
  return {Device::cpu(),
          [=](const ResizeProblem& problem) { return cpu::prepare_resize(problem, tuning); }};
}

void fail_as_transposed(const cpu::Lines& /*lines*/) { ADD_FAILURE() << "transposed"; }

class CpuKernels : public testing::TestWithParam<const KernelSet*> {
 protected:
  CpuKernels() { real = GetParam(); }

  /// Static, because a test's spies are function pointers and cannot capture it.
  static inline const KernelSet* real = nullptr;
};
INSTANTIATE_TEST_SUITE_P(On, CpuKernels, testing::ValuesIn(every_instruction_set()),
                         [](const auto& run) { return run.param->instruction_set; });

TEST_P(CpuKernels, EveryPathMatchesTheReferenceWithTheSameBits) {
  const KernelSet kernels = AllSpies::watch(*GetParam());
  const std::vector<cpu::Tuning> forced{
      {.kernels = &kernels, .tile_bytes = 2048, .threaded_bytes = 0},
      {.kernels = &kernels, .llc_bytes = 0, .non_temporal_bytes = 0},
      {.kernels = &kernels, .l2_bytes = 0, .llc_bytes = 0},
      {.kernels = &kernels, .tile_bytes = 4096, .l2_bytes = 0, .non_temporal_bytes = 0},
      {.kernels = &kernels, .l2_bytes = 0, .result_prefetch_bytes = 0},
      {.kernels = &kernels, .l2_bytes = 0, .llc_bytes = 0, .result_prefetch_bytes = 256},
      {.kernels = &kernels, .shortest_line_bytes = 1},
      {.kernels = &kernels, .along_preference = 0},
      {.kernels = &kernels, .tile_bytes = 8192, .along_preference = 100},
      {.kernels = &kernels,
       .shortest_line_bytes = 400,
       .shortest_row_bytes = 400,
       .non_temporal_bytes = 0}};
  for (int seed = 0; seed < 500; ++seed) {
    ResizeCase resize = ResizeCase::random(seed);
    const Tensor usual = run(resize, tuned({.kernels = &kernels}));
    ASSERT_TRUE(matches_reference(resize, usual)) << "seed " << seed;
    for (const cpu::Tuning& tuning : forced) {
      const Tensor other = run(resize, tuned(tuning));
      ASSERT_TRUE(other.is_untouched_elsewhere() && same_bits(other, usual))
          << "seed " << seed << ", tuning " << &tuning - forced.data() << ": " << resize.describe();
    }
  }
  EXPECT_GT(AllSpies::fewest_calls(), 20);
}

TEST_P(CpuKernels, UsualLayoutsAreWeightedInWholeVectors) {
  static std::atomic<int64_t> by_lane;
  static std::atomic<int64_t> by_vector;
  KernelSet kernels = *real;
  kernels.across = [](const cpu::Lines& lines, const cpu::AcrossTaps& taps) {
    ++(lines.length * size_of(taps.sum_type) < real->vector_bytes ? by_lane : by_vector);
    real->across(lines, taps);
  };
  for (const DType type : {DType::kFloat32, DType::kBFloat16, DType::kUInt8, DType::kFloat64}) {
    for (const int64_t channels : {1, 3, 64}) {
      for (const int64_t size : {20, 90}) {
        by_lane = by_vector = 0;
        ResizeCase resize{{.axes = {1, 2}, .methods = {"cubic"}},
                          Direction::kForward,
                          Tensor({type, {2, 45, 45, channels}}),
                          {type, {2, size, size, channels}}};
        run(resize, tuned({.kernels = &kernels}));
        EXPECT_TRUE(by_vector > 0 && by_lane == 0) << resize.describe();
      }
    }
  }
}

TEST_P(CpuKernels, RowsWithFewTapsAreNotTransposed) {
  if (GetParam()->along == nullptr) GTEST_SKIP() << "there are no vectors";
  static std::set<cpu::Gather> gathers;
  KernelSet kernels = *real;
  kernels.lines_to_columns = fail_as_transposed;
  kernels.along = [](const cpu::Lines& lines, const cpu::AlongTaps& taps) {
    real->along(lines, taps);
    const std::scoped_lock lock(spy_mutex);
    gathers.insert(taps.gather);
  };
  for (const auto& [from, to] : {std::pair(2, 9), {300, 1000}, {300, 400}, {2000, 100}}) {
    gathers.clear();
    ResizeCase resize{{.axes = {1}, .methods = {"torch.linear"}},
                      Direction::kForward,
                      Tensor({DType::kFloat32, {50, from}}),
                      {DType::kFloat32, {50, to}}};
    Random random(from);
    fill(resize.source, random);
    EXPECT_TRUE(matches_reference(resize, run(resize, tuned({.kernels = &kernels}))));
    const bool has_halves = real->vector_bytes == 32 && to > 2 * from;
    const auto permuted = real->vector_bytes == 64 ? cpu::Gather::kWindow : cpu::Gather::kPermute;
    const auto growing = has_halves ? cpu::Gather::kShuffleHalves : permuted;
    EXPECT_EQ(gathers, std::set{from < to ? growing : cpu::Gather::kTransposeBlocks})
        << resize.describe();
  }
}

TEST_P(CpuKernels, RowsThatHalveArePermutedFromTwoVectors) {
  if (GetParam()->vector_bytes < 64) GTEST_SKIP() << "only AVX-512 can";
  static std::atomic<int> calls;
  KernelSet kernels = *real;
  kernels.convert = [](const cpu::Lines& /*lines*/, DType /*sum_type*/) {
    ADD_FAILURE() << "converted in a pass of its own";
  };
  kernels.along = [](const cpu::Lines& lines, const cpu::AlongTaps& taps) {
    if (taps.gather == cpu::Gather::kWindow) ++calls;
    real->along(lines, taps);
  };
  for (const DType type : {DType::kFloat32, DType::kFloat16, DType::kBFloat16, DType::kFloat64}) {
    for (const int64_t channels : {1, type == DType::kFloat64 ? 2 : 3}) {
      for (const int64_t length : {20, 101, 700}) {
        calls = 0;
        ResizeCase resize{{.axes = {1}, .methods = {"linear"}},
                          Direction::kForward,
                          Tensor({type, {13, length, channels}}, 1, 0),
                          {type, {13, length / 2 + 1, channels}}};
        Random random(length);
        fill(resize.source, random);
        spoil(resize.source, random);
        const Tensor result = run(resize, tuned({.kernels = &kernels, .along_preference = 100}));
        ASSERT_TRUE(matches_reference(resize, result));
        EXPECT_TRUE(
            same_bits(result, run(resize, tuned({.kernels = real, .along_preference = 0}))));
        EXPECT_GT(calls, 0) << resize.describe();
      }
    }
  }
}

TEST_P(CpuKernels, ALongAxisWithFewRowsOfSmallPixelsIsNotTransposed) {
  if (GetParam()->vector_bytes < 32) GTEST_SKIP() << "three rows nearly fill a vector";
  KernelSet kernels = *GetParam();
  kernels.lines_to_columns = fail_as_transposed;
  for (const DType type : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    for (int64_t channels = 5; channels < 16; ++channels) {
      ResizeCase resize{{.axes = {1}, .methods = {"cubic"}},
                        Direction::kForward,
                        Tensor({type, {3, 900, channels}}, 1, 0),
                        {type, {3, 170, channels}}};
      Random random(channels);
      fill(resize.source, random);
      EXPECT_TRUE(matches_reference(
          resize, run(resize, tuned({.kernels = &kernels, .along_preference = 0}))));
    }
  }
}

TEST_P(CpuKernels, RowsOfTenFloatsAreNotTransposed) {
  if (GetParam()->along == nullptr) GTEST_SKIP() << "there are no vectors";
  KernelSet kernels = *GetParam();
  kernels.lines_to_columns = fail_as_transposed;
  for (const DType type : {DType::kFloat32, DType::kBFloat16}) {
    // The rows are short because the last axis shrinks most, and so goes first.
    ResizeCase resize{{.axes = {1, 2}, .methods = {"nearest"}},
                      Direction::kBackward,
                      Tensor({type, {40, 30, 20}}),
                      {type, {40, 37, 10}}};
    Random random(10);
    fill(resize.source, random);
    EXPECT_TRUE(matches_reference(
        resize, run(resize, tuned({.kernels = &kernels, .along_preference = 100}))))
        << resize.describe();
  }
}

TEST_P(CpuKernels, PhotographsAreFilteredAlongTheirRowsWithTheSameBytes) {
  if (GetParam()->along == nullptr) GTEST_SKIP() << "there are no vectors";
  static std::set<std::tuple<cpu::Gather, bool, bool, DType>> instances;
  instances.clear();
  KernelSet kernels = *real;
  kernels.along = [](const cpu::Lines& lines, const cpu::AlongTaps& taps) {
    real->along(lines, taps);
    const std::scoped_lock lock(spy_mutex);
    if (lines.from_type == DType::kUInt8) {
      instances.emplace(taps.gather, taps.taps == 2, taps.has_high_weights, lines.to_type);
    }
  };
  static std::set<std::pair<int64_t, bool>> column_instances;
  column_instances.clear();
  kernels.bytes_to_columns = [](const cpu::Lines& lines, const cpu::ColumnTaps& taps) {
    real->bytes_to_columns(lines, taps);
    const std::scoped_lock lock(spy_mutex);
    column_instances.emplace(taps.channels, taps.has_high_weights);
  };
  Random random(5);
  for (int i = 0; i < 600; ++i) {
    const auto channels = random.among<int64_t>({1, 2, 3, 3, 4, 7});
    const auto* method = random.among<const char*>(
        {"pillow.bilinear", "pillow.bicubic", "torch.bilinear", "torch.bicubic,antialias",
         "opencv.linear", "opencv.linear_exact", "opencv.cubic"});
    const auto shape = [&] {
      return Dims{random.between(1, 12), random.between(2, 150), channels};
    };
    ResizeCase resize{{.axes = {0, 1}, .methods = {method}},
                      Direction::kForward,
                      Tensor({DType::kUInt8, shape()}, 0, 0),
                      {DType::kUInt8, shape()}};
    fill(resize.source, random);
    const auto tile_bytes = random.among<int64_t>({512, 1 << 20});
    const Tensor along = run(resize, tuned({.kernels = &kernels,
                                            .tile_bytes = tile_bytes,
                                            .shortest_line_bytes = 64,
                                            .along_preference = 100,
                                            .l2_bytes = i % 2 == 0 ? 0 : kMaxLength}));
    const Tensor transposed = run(resize, tuned({.kernels = &kernels, .along_preference = 0}));
    ASSERT_TRUE(along.is_untouched_elsewhere() && same_bits(along, transposed))
        << resize.describe();
  }
  // Three lengths of taps with narrow and with wide weights, and two taps into int16.
  EXPECT_GE(instances.size(), 7);
  EXPECT_EQ(column_instances.size(), 2 * cpu::ColumnTaps::kMostChannels);
}

TEST_P(CpuKernels, NeighbouringOutputsShareTheLoadsOfTheirInputs) {
  static std::atomic<int64_t> taps_seen;
  static std::atomic<int64_t> taps_shared;
  KernelSet kernels = *real;
  kernels.across = [](const cpu::Lines& lines, const cpu::AcrossTaps& taps) {
    taps_seen += taps.bounds.back() - taps.bounds.front();
    taps_shared += std::accumulate(taps.shared, taps.shared + taps.bounds.size() - 1, int64_t{0});
    real->across(lines, taps);
  };
  // At exactly a third, the cubic's zeros fall on inputs, and neighbours skip different ones.
  for (const auto& [size, least_share] : {std::pair(131, 0.75), {41, 0.5}, {30, 0.0}}) {
    for (const DType type : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
      for (const int64_t length : {8, 13, 48, 49, 200, 777}) {
        taps_seen = taps_shared = 0;
        ResizeCase resize{{.axes = {0}, .methods = {"cubic"}},
                          Direction::kForward,
                          Tensor({type, {90, length}}),
                          {type, {size, length}}};
        Random random(size);
        fill(resize.source, random);
        const Tensor result = run(resize, tuned({.kernels = &kernels, .shortest_line_bytes = 1}));
        ASSERT_TRUE(matches_reference(resize, result));
        EXPECT_GE(taps_shared, least_share * taps_seen) << resize.describe();
        const Tensor streamed = run(resize, tuned({.kernels = &kernels, .non_temporal_bytes = 0}));
        ASSERT_TRUE(streamed.is_untouched_elsewhere() && same_bits(streamed, result));
      }
    }
  }
}

TEST(CpuTiles, WideFiltersOnThreeAxesRepeatLittle) {
  static std::atomic<int64_t> products;
  KernelSet kernels = cpu::best_kernels();
  kernels.across = [](const cpu::Lines& lines, const cpu::AcrossTaps& taps) {
    products += std::ssize(lines.lines) * lines.length * (taps.bounds.back() - taps.bounds.front());
    cpu::best_kernels().across(lines, taps);
  };
  ResizeCase resize{{.axes = {0, 1, 2}, .methods = {"cubic"}},
                    Direction::kForward,
                    Tensor({DType::kFloat32, {51, 45, 96, 42}}),
                    {DType::kFloat32, {9, 8, 17, 42}}};
  const auto products_with = [&](const cpu::Tuning& tuning) {
    products = 0;
    run(resize, tuned(tuning));
    return products.load();
  };
  EXPECT_LT(products_with({.kernels = &kernels}),
            2 * products_with({.kernels = &kernels, .tile_bytes = 1 << 30}));
}

TEST_P(CpuKernels, PairsCoverLinesOfEveryLength) {
  const int64_t longest = 4 * cpu::kPairVectors * real->vector_bytes / size_of(DType::kFloat32);
  for (const DType type : {DType::kFloat32, DType::kBFloat16}) {
    for (int64_t length = 1; length <= longest; ++length) {
      ResizeCase resize{{.axes = {0}, .methods = {"cubic"}},
                        Direction::kForward,
                        Tensor({type, {5, length}}),
                        {type, {7, length}}};
      Random random(length);
      fill(resize.source, random);
      const Tensor result = run(resize, tuned({.kernels = real}));
      ASSERT_TRUE(result.is_untouched_elsewhere()) << resize.describe();
      ASSERT_TRUE(matches_reference(resize, result));
    }
  }
}

TEST_P(CpuKernels, StreamedLinesMayStartAndEndAnywhere) {
  const cpu::Tuning streamed{.kernels = GetParam(), .non_temporal_bytes = 0};
  for (const DType type :
       {DType::kFloat32, DType::kFloat16, DType::kBFloat16, DType::kFloat64, DType::kUInt8}) {
    for (const char* method : {"nearest", "linear", "cubic"}) {
      for (const int64_t length : {16, 64, 192, 1088, 1089, 1151}) {
        for (const int64_t shift : {0, 1, 15, 31}) {
          ResizeCase resize{{.axes = {0}, .methods = {method}},
                            Direction::kForward,
                            Tensor({type, {5, length}}),
                            {type, {13, length}},
                            shift};
          Random random(length);
          fill(resize.source, random);
          const Tensor result = run(resize, tuned(streamed));
          ASSERT_TRUE(result.is_untouched_elsewhere() &&
                      same_bits(result, run(resize, tuned({.kernels = GetParam()}))))
              << resize.describe();
        }
      }
    }
  }
}

TEST_P(CpuKernels, ShortLinesAreStreamedFromScratchMemory) {
  static std::atomic<bool> across_streamed;
  static std::atomic<bool> copy_streamed;
  KernelSet kernels = *real;
  kernels.across = [](const cpu::Lines& lines, const cpu::AcrossTaps& taps) {
    if (lines.non_temporal) across_streamed = true;
    real->across(lines, taps);
  };
  kernels.copy = [](const cpu::Lines& lines) {
    if (lines.non_temporal) copy_streamed = true;
    real->copy(lines);
  };
  for (const auto& [method, length, is_short] : {std::tuple("linear", 21, true),
                                                 {"linear", 100, false},
                                                 {"cubic", 100, true},
                                                 {"cubic", 300, false}}) {
    across_streamed = copy_streamed = false;
    ResizeCase resize{{.axes = {0}, .methods = {method}},
                      Direction::kForward,
                      Tensor({DType::kFloat32, {9, length}}),
                      {DType::kFloat32, {23, length}}};
    Random random(length);
    fill(resize.source, random);
    EXPECT_TRUE(matches_reference(
        resize, run(resize, tuned({.kernels = &kernels, .non_temporal_bytes = 0}))));
    EXPECT_EQ(copy_streamed, is_short) << resize.describe();
    EXPECT_EQ(across_streamed, !is_short) << resize.describe();
  }
}

TEST_P(CpuKernels, StreamedShufflesMayStartAndEndAnywhere) {
  const cpu::Tuning streamed{.kernels = GetParam(), .non_temporal_bytes = 0};
  for (const int64_t pixel_bytes : {1, 2, 4}) {
    for (const int64_t length : {17, 64, 129, 256, 257, 513, 1024, 1055}) {
      for (const int64_t inputs : {length / 2 + 32, length * 3 / 2}) {
        for (const int64_t shift : {0, 1, 16, 63}) {
          ResizeCase resize{{.axes = {0, 1}, .methods = {"nearest"}},
                            Direction::kForward,
                            Tensor({DType::kUInt8, {3, inputs, pixel_bytes}}),
                            {DType::kUInt8, {7, length, pixel_bytes}},
                            shift};
          Random random(length);
          fill(resize.source, random);
          ASSERT_TRUE(matches_reference(resize, run(resize, tuned(streamed)))) << resize.describe();
        }
      }
    }
  }
}

TEST_P(CpuKernels, SmallPixelsAreShuffledInTheWidestBlocks) {
  static std::set<std::pair<int64_t, int64_t>> shapes;
  KernelSet kernels = *real;
  kernels.shuffle = [](const cpu::Lines& lines, const cpu::Shuffles& table) {
    real->shuffle(lines, table);
    const std::scoped_lock lock(spy_mutex);
    shapes.emplace(table.width, table.windows_each);
  };
  for (const int64_t pixel_bytes : {1, 2, 3, 4, 6}) {
    for (const auto& [size, windows] : {std::pair(203, 1), {70, 2}}) {
      shapes.clear();
      ResizeCase resize{{.axes = {0, 1}, .methods = {"nearest"}},
                        Direction::kForward,
                        Tensor({DType::kUInt8, {3, 90, pixel_bytes}}),
                        {DType::kUInt8, {7, size, pixel_bytes}}};
      Random random(size);
      fill(resize.source, random);
      ASSERT_TRUE(matches_reference(resize, run(resize, tuned({.kernels = &kernels}))));
      const int64_t width = pixel_bytes % 2 == 0 ? real->pair_shuffle_bytes : cpu::kShuffleBytes;
      EXPECT_EQ(shapes, (decltype(shapes){{width, windows}})) << resize.describe();
    }
  }
}

TEST_P(CpuKernels, TwoPassesRunAsOneWithTheSameBits) {
  const KernelSet kernels = Spies<&KernelSet::across_twice>::watch(*GetParam());
  std::atomic<int>& calls = Spy<&KernelSet::across_twice>::calls;
  const cpu::Tuning streamed{.kernels = &kernels, .non_temporal_bytes = 0};
  const cpu::Tuning asked_for{
      .kernels = &kernels, .l2_bytes = 0, .llc_bytes = 0, .result_prefetch_bytes = 256};
  struct Case {
    Dims from;
    Dims to;
    Direction direction = Direction::kForward;
  };
  // The last has outputs with no tap, one and two.
  for (const Case& shapes :
       {Case{{2, 5, 7, 64}, {2, 11, 15, 64}}, Case{{1, 9, 20, 80}, {1, 7, 13, 80}},
        Case{{4, 9, 5, 64}, {4, 4, 12, 64}}, Case{{3, 4, 5, 30}, {3, 9, 11, 64}},
        Case{{2, 5, 6, 64}, {2, 14, 19, 64}, Direction::kBackward}}) {
    for (const DType type : {DType::kFloat32, DType::kFloat64}) {
      for (const int64_t shift : {0, 4}) {
        const Dims axes = shapes.from[3] == shapes.to[3] ? Dims{1, 2} : Dims{1, 2, 3};
        ResizeCase resize{{.axes = axes, .methods = {"torch.linear"}},
                          shapes.direction,
                          Tensor({type, shapes.from}, 1, 0),
                          {type, shapes.to},
                          shift};
        Random random(shift);
        fill(resize.source, random);
        spoil(resize.source, random);
        const Tensor usual = run(resize, tuned({.kernels = &kernels}));
        ASSERT_TRUE(matches_reference(resize, usual));
        const bool shrinks_first = shapes.to[1] < shapes.from[1] && shapes.to[2] > shapes.from[2];
        for (cpu::Tuning tuning : {streamed, asked_for}) {
          calls = 0;
          for (const int64_t tile_bytes : {8 << 10, 1 << 20}) {
            tuning.tile_bytes = tile_bytes;
            const Tensor joined = run(resize, tuned(tuning));
            ASSERT_TRUE(joined.is_untouched_elsewhere() && same_bits(joined, usual))
                << resize.describe();
          }
          EXPECT_EQ(calls > 0, shift == 0 && !shrinks_first) << resize.describe();
        }
      }
    }
  }
}

TEST_P(CpuKernels, VectorsRoundAsScalarsDo) {
  std::vector<float> values{NAN, INFINITY, -INFINITY, 3e38F, -3e38F, 65519, 65520, 1e-8F};
  // Rounding these NaNs up would carry into the sign, or past it.
  for (const uint32_t bits : {0x7FFFFFFFU, 0xFFFFFFFFU}) {
    values.push_back(std::bit_cast<float>(bits));
  }
  for (int bits = 0; bits < 0x10000; ++bits) {
    const float half = detail::to_float(detail::Half{static_cast<uint16_t>(bits)});
    const auto high = std::bit_cast<uint32_t>(half);
    if (!std::isfinite(half)) continue;
    for (const uint32_t low : {0, 1, 0xFFF, 0x1000, 0x1001, 0x1FFF}) {
      values.push_back(std::bit_cast<float>(high | low));
    }
  }
  const cpu::Line whole;
  for (const DType type : {DType::kUInt8, DType::kInt8, DType::kUInt16, DType::kInt16,
                           DType::kFloat16, DType::kBFloat16}) {
    Tensor expected({type, {std::ssize(values)}});
    expected.set_values({values.begin(), values.end()});
    Tensor narrowed(expected.layout());
    narrowed.with_view(Device::cpu(), [&](const View& view) {
      GetParam()->convert({std::as_bytes(std::span(values)).data(),
                           static_cast<std::byte*>(view.data),
                           DType::kFloat32,
                           type,
                           {&whole, 1},
                           std::ssize(values)},
                          DType::kFloat32);
    });
    EXPECT_TRUE(same_bits(narrowed, expected)) << name_of(type);
  }
}

TEST(CpuKernels, AWindowWithoutAnyTapIsZeroed) {
  const ResizeTask task =
      make_task({DType::kFloat32, {1, 16}}, {DType::kFloat32, {9, 16}},
                {.axes = {0}, .methods = {"torch.nearest"}}, Direction::kBackward);
  const Subproblem part = make_subproblem(task, {{3, 9}});
  ASSERT_EQ(part.problem.axes[0].taps.total_count(), 0);
  const std::vector<float> gradient(16, 1);
  std::vector<float> window(gradient.size() * 6, 7);
  cpu::prepare_resize(part.problem)->run({gradient.data(), window.data()}, {});
  EXPECT_EQ(window, std::vector<float>(window.size()));
}

TEST(CpuKernels, TablesOfLongAxesDoNotGrowWithTheChannels) {
  const ResizeTask task =
      make_task({DType::kFloat32, {200000, 12}}, {DType::kFloat32, {400000, 12}}, {.axes = {0}},
                Direction::kForward);
  EXPECT_LT(cpu::prepare_resize(make_subproblem(task, all_outputs(task)).problem)->bytes(),
            32 << 20);
}

TEST(CpuKernels, LongRowsAreNotJoinedIntoALineThatOverflows) {
  if (cpu::best_kernels().along == nullptr) GTEST_SKIP() << "there are no vectors";
  static int64_t longest = 0;
  KernelSet kernels = cpu::best_kernels();
  kernels.along = [](const cpu::Lines& lines, const cpu::AlongTaps& taps) {
    cpu::best_kernels().along(lines, taps);
    const std::scoped_lock lock(spy_mutex);
    longest = std::max(longest, lines.length);
  };
  ResizeCase resize{{.axes = {1}, .methods = {"torch.linear"}},
                    Direction::kForward,
                    Tensor({DType::kFloat32, {16, 1 << 15}}),
                    {DType::kFloat32, {16, 1}}};
  run(resize, tuned({.kernels = &kernels, .along_preference = 1e6}));
  EXPECT_EQ(longest, 1);
}

TEST(CpuKernels, TheBestInstructionSetHasVectors) {
  EXPECT_GE(cpu::best_kernels().vector_bytes, 16) << cpu::best_kernels().instruction_set;
}

TEST(Scalars, HalvesRoundOnceToEven) {
  using detail::narrow;
  EXPECT_EQ(narrow<detail::Half>(1 + 0x1p-11).bits, 0x3C00);
  EXPECT_EQ(narrow<detail::Half>(1 + 0x1p-11 + 0x1p-40).bits, 0x3C01);
  EXPECT_EQ(narrow<detail::Half>(0x1p-24).bits, 1);
  EXPECT_EQ(narrow<detail::Half>(65520.0).bits, 0x7C00);
  EXPECT_EQ(narrow<detail::BFloat>(1 + 0x1p-8 + 0x1p-40).bits, 0x3F81);
  EXPECT_EQ(narrow<int64_t>(1e19), INT64_MAX);
  EXPECT_EQ(narrow<uint8_t>(2.5F), 2);
}

}  // namespace
}  // namespace tenscale::test
