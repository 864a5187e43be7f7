#include "cuda/runtime/device.h"

#include <cuda.h>
#include <dlfcn.h>

#include <cstdint>
#include <map>

#include "base/fork_safe.h"
#include "base/message.h"
#include "cuda/backend.h"
#include "cuda/resize/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

/// What the runtime does not offer. The runtime must have loaded the driver.
struct Driver {
  decltype(&cuCtxGetCurrent) get_context;
  decltype(&cuCtxSetCurrent) set_context;

  static const Driver& instance() {
    static const Driver kDriver = [] {
      void* library = dlopen("libcuda.so.1", RTLD_LAZY);
      return Driver{reinterpret_cast<decltype(get_context)>(dlsym(library, "cuCtxGetCurrent")),
                    reinterpret_cast<decltype(set_context)>(dlsym(library, "cuCtxSetCurrent"))};
    }();
    return kDriver;
  }
};

DeviceResources create_resources(int device) {
  constexpr std::string_view kDoing = "setting up the device";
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
  const std::string message = concat("CUDA failed while ", doing, ": ", cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw std::runtime_error(message);
}

DeviceScope::DeviceScope(int device) {
  int current = 0;
  check(cudaGetDevice(&current), "looking for a GPU");
  CUcontext context = nullptr;
  Driver::instance().get_context(&context);
  if (context == nullptr || current != device) {
    check(cudaSetDevice(device), concat("selecting cuda:", device));
    previous_context_ = context;
  }
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
}

DeviceScope::~DeviceScope() {
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  if (previous_context_) Driver::instance().set_context(*previous_context_);
}

bool is_being_captured(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "asking about a stream");
  return status != cudaStreamCaptureStatusNone;
}

Event::Event() {
  check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "creating an event");
}

Event::~Event() {
  if (event_ != nullptr) cudaEventDestroy(event_);
}

void Event::record(cudaStream_t stream) {
  check(cudaEventRecord(event_, stream), "recording an event");
}

void Event::hold_back(cudaStream_t stream) const {
  check(cudaStreamWaitEvent(stream, event_), "ordering two streams");
}

void Event::wait() const { check(cudaEventSynchronize(event_), "waiting for an event"); }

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

void check_usable(int device) {
  const DeviceScope scope(device);
  check(load_a_kernel(), "looking for kernels that suit the GPU");
  DeviceResources::of(device);
}

void order_streams(const Context& earlier, const Context& later, int device) {
  const DeviceScope scope(device);
  auto* first = static_cast<cudaStream_t>(earlier.stream);
  auto* second = static_cast<cudaStream_t>(later.stream);
  if (first == second || is_being_captured(second) || is_being_captured(first)) return;
  Event event;
  event.record(first);
  event.hold_back(second);
}

void copy_to_host(void* host, const void* data, std::size_t bytes, int device,
                  const Context& context) {
  const DeviceScope scope(device);
  auto* stream = static_cast<cudaStream_t>(context.stream);
  check(cudaMemcpyAsync(host, data, bytes, cudaMemcpyDeviceToHost, stream), "copying to the host");
  check(cudaStreamSynchronize(stream), "copying to the host");
}

}  // namespace tenscale::detail::cuda
