// Being a good guest: threads, forks, executors and bounded caches.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <thread>

#include "core/operation.h"
#include "core/plan_cache.h"
#include "core/taps_cache.h"
#include "support/executors.h"
#include "support/tensor.h"

namespace tenscale::test {
namespace {

/// Whether doubling a ramp of `length` rows by nearest gives each row twice.
bool doubles_rows(int64_t length, int64_t width, const Context& context = {}) {
  std::vector<float> input(length * width);
  for (int64_t i = 0; i < length; ++i) std::fill_n(&input[i * width], width, i);
  std::vector<float> output(2 * input.size());
  resize({input.data(), {DType::kFloat32, {length, width}}},
         {output.data(), {DType::kFloat32, {2 * length, width}}},
         {.axes = {0}, .methods = {Method::area()}}, context);
  for (int64_t i = 0; i < std::ssize(output); ++i) {
    if (output[i] != input[i / width / 2 * width]) return false;
  }
  return true;
}

TEST(Runtime, EightThreadsMayCallAtOnce) {
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&, i] {
      for (int round = 0; round < 20; ++round) {
        right += doubles_rows(200 + round + i % 2, 300) ? 1 : 0;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(right, 160);
}

TEST(Runtime, AForkedChildStartsItsOwnThreads) {
  set_num_threads(3);
  ASSERT_TRUE(doubles_rows(500, 500));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(doubles_rows(501, 500) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Runtime, WorkRunsOnTheCallersExecutor) {
  BackwardsExecutor executor;
  EXPECT_TRUE(doubles_rows(500, 500, {.executor = &executor}));
  EXPECT_GT(executor.ranges(), 1);
}

std::shared_ptr<const Operation> plan_for(int64_t size) {
  return make_operation(make_task({DType::kFloat32, {50}}, {DType::kFloat32, {size}}, {.axes = {0}},
                                  Direction::kForward),
                        Direction::kForward);
}

TEST(Runtime, RecentPlansAreKeptWithinTheirBytes) {
  RecentPlans cache(1 << 20);
  for (int64_t size = 1; size <= 2000; ++size) {
    cache.insert(std::to_string(size), plan_for(size));
    ASSERT_NE(cache.find("1"), nullptr);
    ASSERT_LE(cache.bytes(), 1U << 20);
  }
  EXPECT_EQ(cache.find("2"), nullptr);
  EXPECT_NE(cache.find("2000"), nullptr);
}

TEST(Runtime, PlansThatNeverRecurTakeLittleMemory) {
  PlanCache cache;
  const auto plan = plan_for(100);
  const auto made_in_a_round = [&] {
    int made = 0;
    for (int i = 0; i < 1000; ++i) {
      if (cache.find(std::to_string(i))) continue;
      cache.insert(std::to_string(i), plan, Device::cpu());
      ++made;
    }
    return made;
  };
  EXPECT_EQ(made_in_a_round(), 1000);
  EXPECT_LT(cache.bytes(), 1000 * plan->bytes() / 4);
  EXPECT_NE(cache.find("999"), nullptr);
  EXPECT_GT(made_in_a_round(), 750);
  EXPECT_EQ(made_in_a_round(), 0);
}

TEST(Runtime, LargePlansAndThoseOfAGpuAreKeptAtOnce) {
  PlanCache cache;
  const auto plan = plan_for(100);
  cache.insert("large", plan_for(20000), Device::cpu());
  cache.insert("gpu", plan, Device::cuda(0));
  cache.insert("small", plan, Device::cpu());
  for (int i = 0; i < 1000; ++i) cache.insert(std::to_string(i), plan, Device::cpu());
  EXPECT_NE(cache.find("large"), nullptr);
  EXPECT_NE(cache.find("gpu"), nullptr);
  EXPECT_EQ(cache.find("small"), nullptr);
}

TEST(Runtime, ThePlanCacheStaysWithinItsBytes) {
  PlanCache cache;
  const auto plan = plan_for(20000);
  for (std::size_t i = 0; i * plan->bytes() < 2 * PlanCache::kMostBytes; ++i) {
    cache.insert(std::to_string(i), plan, Device::cpu());
    ASSERT_LE(cache.bytes(), PlanCache::kMostBytes);
  }
}

TEST(Runtime, TheTapsCacheKeepsWhatRecursWithinItsBytes) {
  TapsCache cache(1 << 20);
  const Taps taps = Taps::identity(100);
  int kept = 0;
  for (int i = 0; i < 2000; ++i) {
    const std::string key = std::to_string(i);
    cache.offer(key, taps);
    ASSERT_EQ(cache.find(key), nullptr);
    cache.offer(key, taps);
    kept += cache.find(key) ? 1 : 0;
    ASSERT_LE(cache.bytes(), 1U << 20);
  }
  EXPECT_GT(kept, 1990);
  EXPECT_EQ(cache.find("0"), nullptr);
  for (int i = 0; i < 2; ++i) cache.offer("long", Taps::identity(10000));
  EXPECT_EQ(cache.find("long"), nullptr);
}

TEST(Runtime, AxesWithOneKeyHaveTheSameTaps) {
  const auto listed = [](const Taps& taps) {
    std::vector<std::pair<int64_t, std::vector<double>>> rows;
    for (int64_t i = 0; i < taps.rows(); ++i) {
      rows.emplace_back(taps.start(i), std::vector(taps.weights(i).begin(), taps.weights(i).end()));
    }
    return rows;
  };
  std::map<std::string, Taps> first_with_key;
  int shared = 0;
  const auto compare = [&](const ResizeTask& task) {
    for (const TaskAxis& axis : task.axes) {
      const Taps taps = axis.map.taps(axis.outputs);
      const auto [first, is_new] = first_with_key.try_emplace(axis.key, taps);
      shared += is_new ? 0 : 1;
      if (listed(first->second) != listed(taps)) return false;
    }
    return true;
  };
  for (const Method& method : every_variant(2)) {
    for (const DType type : {DType::kUInt8, DType::kFloat32, DType::kFloat64}) {
      // Some libraries change their rule if both axes halve, stay or grow, or with the channels.
      for (const auto& [height, width, channels] : std::vector<std::array<int64_t, 3>>{
               {7, 7, 2}, {7, 9, 2}, {7, 7, 3}, {7, 9, 3}, {7, 20, 3}, {14, 14, 3}, {14, 9, 3}}) {
        const Layout input{type, {14, 14, channels}};
        const Layout output{type, {height, width, channels}};
        const ResizeOptions options{.axes = {0, 1}, .methods = {method}};
        ASSERT_TRUE(compare(make_task(input, output, options, Direction::kForward)) &&
                    compare(make_task(output, input, options, Direction::kBackward)))
            << method.text() << " to " << height << "x" << width << "x" << channels;
      }
    }
  }
  EXPECT_GT(shared, 1000);
}

TEST(Runtime, MethodsHaveOneSpelling) {
  EXPECT_EQ(Method("Torch.Bicubic, antialias=1").text(), "torch.bicubic,antialias");
  EXPECT_EQ(Method::cubic({.antialias = false}).text(), "cubic,antialias=false");
  EXPECT_EQ(Method("paddle_v2.bilinear").with("align_mode", 1).text(),
            "paddle_v2.bilinear,align_mode=1");
}

TEST(Runtime, ARefusedCallWritesNothing) {
  std::vector<float> memory(12, 7);
  const Layout four{DType::kFloat32, {4}};
  const Layout eight{DType::kFloat32, {8}};
  const auto call = [&](const View& output, const ResizeOptions& options) {
    resize({memory.data(), four}, output, options);
  };
  EXPECT_THROW(call({&memory[3], eight}, {.axes = {0}}), std::invalid_argument);
  EXPECT_THROW(call({nullptr, eight}, {.axes = {0}}), std::invalid_argument);
  EXPECT_THROW(call({&memory[4], {DType::kFloat32, {8}, {0}}}, {.axes = {0}}),
               std::invalid_argument);
  EXPECT_THROW(call({&memory[4], eight}, {.axes = {0}, .scale = {3}}), std::invalid_argument);
  EXPECT_THROW(call({&memory[4], {DType::kBool, {8}}}, {.axes = {0}}), TypeError);
  EXPECT_EQ(memory, std::vector<float>(12, 7));
}

TEST(Runtime, SizeTensorsAreRead) {
  const std::vector<int32_t> sizes{5, 0, 9};
  EXPECT_EQ(ops::read_sizes({sizes.data(), {DType::kInt32, {2}, {2}}}), (Dims{5, 9}));
  EXPECT_THROW(ops::read_sizes({sizes.data(), {DType::kFloat32, {2}}}), TypeError);
  const Dims enormous{INT64_MAX, INT64_MAX / 3};
  EXPECT_EQ(ops::read_sizes({enormous.data(), {DType::kInt64, {2}}}), enormous);
  const float scale = 1.5;
  EXPECT_EQ(ops::read_scales({&scale, {DType::kFloat32, {1}}}), std::vector{1.5});
}

}  // namespace
}  // namespace tenscale::test
