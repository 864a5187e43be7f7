#include "cuda/device.h"

#include <cstdint>
#include <map>

#include "base/fork_safe.h"
#include "base/message.h"
#include "cuda/backend.h"

namespace tenscale::detail::cuda {
namespace {

DeviceResources create_resources(int device) {
  constexpr std::string_view kDoing = "setting up the device";
  const RelaxedCapture relaxed;
  DeviceResources made;
  check(cudaDeviceGetAttribute(&made.multiprocessors, cudaDevAttrMultiProcessorCount, device),
        kDoing);
  check(cudaDeviceGetAttribute(&made.shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor,
                               device),
        kDoing);
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  check(cudaMemPoolCreate(&made.pool, &properties), kDoing);
  std::uint64_t bytes_kept = 256 << 20;
  check(cudaMemPoolSetAttribute(made.pool, cudaMemPoolAttrReleaseThreshold, &bytes_kept), kDoing);
  // Reusing memory whose free is still pending would make an upload wait for the caller's stream.
  int allowed = 0;
  check(cudaMemPoolSetAttribute(made.pool, cudaMemPoolReuseAllowInternalDependencies, &allowed),
        kDoing);
  check(cudaStreamCreateWithFlags(&made.upload_stream, cudaStreamNonBlocking), kDoing);
  check(cudaStreamCreateWithFlags(&made.free_stream, cudaStreamNonBlocking), kDoing);
  return made;
}

}  // namespace

void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  refuse<std::runtime_error>("CUDA failed while ", doing, ": ", cudaGetErrorString(status));
}

CurrentDevice::CurrentDevice(int device) : device_(device) {
  check(cudaGetDevice(&previous_), "looking for a GPU");
  if (previous_ != device) check(cudaSetDevice(device), concat("selecting cuda:", device));
}

CurrentDevice::~CurrentDevice() {
  if (previous_ != device_) cudaSetDevice(previous_);
}

DeviceResources DeviceResources::of(int device) {
  const Locked<std::map<int, DeviceResources>> all;
  auto found = all->find(device);
  if (found == all->end()) found = all->emplace(device, create_resources(device)).first;
  return found->second;
}

bool is_built() { return true; }

std::vector<std::string> device_names() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) {
    cudaGetLastError();
    return {};
  }
  std::vector<std::string> names;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "listing the GPUs");
    names.emplace_back(properties.name);
  }
  return names;
}

void copy_to_host(void* host, const void* data, std::size_t bytes, int device,
                  const Context& context) {
  const CurrentDevice current(device);
  auto* stream = static_cast<cudaStream_t>(context.stream);
  check(cudaMemcpyAsync(host, data, bytes, cudaMemcpyDeviceToHost, stream), "copying to the host");
  check(cudaStreamSynchronize(stream), "copying to the host");
}

}  // namespace tenscale::detail::cuda
