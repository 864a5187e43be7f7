// Being a good guest: threads, forks, executors and bounded caches.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "core/operation.h"
#include "core/plan_cache.h"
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

TEST(Runtime, ThePlansUsedLastAreKeptWithinTheirBytes) {
  PlanCache cache;
  PlanCache::Evicted evicted;
  const auto plan = plan_for(20000);
  for (std::size_t i = 0; i * plan->bytes() < 2 * PlanCache::kMostBytes; ++i) {
    cache.insert({std::to_string(i), plan, Device::cpu()}, evicted);
    ASSERT_NE(cache.find("0"), nullptr);
    ASSERT_LE(cache.bytes(), PlanCache::kMostBytes);
  }
  EXPECT_EQ(cache.find("1"), nullptr);
}

TEST(Runtime, OnTheCpuOnlyAPlanThatRecursIsKept) {
  int made = 0;
  const auto ask = [&](const std::string& key, Device device) {
    cached_plan(key, device, [&](bool /*is_new*/, bool& /*is_kept*/) {
      ++made;
      return make_operation(make_task({DType::kFloat32, {3}}, {DType::kFloat32, {5}}, {.axes = {0}},
                                      Direction::kForward),
                            Direction::kForward);
    });
  };
  const auto made_in_five_calls = [&](const std::string& key, Device device) {
    made = 0;
    for (int i = 0; i < 5; ++i) ask(key, device);
    return made;
  };
  EXPECT_EQ(made_in_five_calls("cpu", Device::cpu()), 2);
  EXPECT_EQ(made_in_five_calls("gpu", Device::cuda(0)), 1);
  for (int i = 0; i < 2 * PlanCache::kRecentKeys; ++i) ask(std::to_string(i), Device::cpu());
  EXPECT_EQ(made_in_five_calls("cpu", Device::cpu()), 2);
  EXPECT_EQ(made_in_five_calls("gpu", Device::cuda(0)), 0);
}

TEST(Runtime, PollingCanEndALongCall) {
  std::vector<float> input(1 << 22);
  std::vector<float> output(1 << 23);
  const auto call = [&] {
    resize({input.data(), {DType::kFloat32, {1 << 22}}},
           {output.data(), {DType::kFloat32, {1 << 23}}},
           {.axes = {0}, .methods = {Method::lanczos()}},
           {.poll = [] { throw std::domain_error("stop"); }});
  };
  EXPECT_THROW(call(), std::domain_error);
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
