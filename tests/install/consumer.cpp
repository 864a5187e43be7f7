// Succeeds if tenscale links, computes, and throws errors that another binary can catch.
#include <tenscale/tenscale.h>

#include <iostream>
#include <vector>

#if __has_include("core/layout.h")
#error "tenscale's private headers are on the include path"
#endif

namespace ts = tenscale;

int main() {
  const std::vector<float> input{0, 100};
  std::vector<float> output(4);
  const auto resize_to = [&](ts::DType type) {
    ts::resize({input.data(), {ts::DType::kFloat32, {2}}}, {output.data(), {type, {4}}},
               {.axes = {0}});
  };
  resize_to(ts::DType::kFloat32);
  if (output != std::vector<float>{0, 25, 75, 100}) {
    std::cerr << "the result is wrong\n";
    return 1;
  }
  try {
    resize_to(ts::DType::kBool);
  } catch (const ts::TypeError&) {
    std::cout << "tenscale " << ts::info().version << " works\n";
    return 0;
  }
  std::cerr << "a result of the wrong type was not refused\n";
  return 1;
}
