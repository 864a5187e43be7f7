// Prepares a resize once, and runs it on a CUDA stream.
#include <cuda_runtime_api.h>
#include <tenscale/tenscale.h>

#include <array>
#include <iostream>

namespace ts = tenscale;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

int main() try {
  if (ts::info().gpus.empty()) throw std::runtime_error("there is no GPU");
  const std::array<float, 2> input{0, 100};
  std::array<float, 4> output{};
  cudaStream_t stream = nullptr;
  void* gpu_input = nullptr;
  void* gpu_output = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&gpu_input, sizeof(input)));
  check(cudaMalloc(&gpu_output, sizeof(output)));

  const auto plan = ts::ResizePlan::forward(
      {.dtype = ts::DType::kFloat32, .shape = {2}, .device = ts::Device::cuda()},
      {.dtype = ts::DType::kFloat32, .shape = {4}, .device = ts::Device::cuda()},
      {.axes = {0}, .methods = {ts::Method::linear()}});

  check(cudaMemcpyAsync(gpu_input, input.data(), sizeof(input), cudaMemcpyDefault, stream));
  plan.run(gpu_input, gpu_output, {.stream = stream});
  check(cudaMemcpyAsync(output.data(), gpu_output, sizeof(output), cudaMemcpyDefault, stream));
  check(cudaStreamSynchronize(stream));

  std::cout << "resized: ";
  for (const float value : output) std::cout << value << ' ';
  std::cout << '\n';
  check(cudaFree(gpu_input));
  check(cudaFree(gpu_output));
  check(cudaStreamDestroy(stream));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
