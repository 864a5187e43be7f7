// Resizes a signal, takes the gradient, and unpools, on the CPU.
#include <tenscale/tenscale.h>

#include <iostream>
#include <vector>

namespace ts = tenscale;

void print(const char* label, const std::vector<float>& values) {
  std::cout << label << ": ";
  for (const float value : values) std::cout << value << ' ';
  std::cout << '\n';
}

int main() try {
  const ts::Layout small{ts::DType::kFloat32, {2}};
  const ts::Layout large{ts::DType::kFloat32, {4}};
  const ts::ResizeOptions options{.axes = {0}, .methods = {"torch.linear"}};

  const std::vector<float> input{0, 100};
  std::vector<float> output(4);
  ts::resize({input.data(), small}, {output.data(), large}, options);
  print("resized", output);

  const std::vector<float> grad_output(4, 1);
  std::vector<float> grad_input(2);
  ts::resize_backward({grad_output.data(), large}, {grad_input.data(), small}, options);
  print("gradient", grad_input);

  const std::vector<std::int64_t> indices{1, 3};
  ts::max_unpool({input.data(), small}, {indices.data(), {ts::DType::kInt64, {2}}},
                 {output.data(), large}, {.axes = {0}});
  print("unpooled", output);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
