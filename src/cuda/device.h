// The CUDA runtime, as a guest in someone else's process uses it.
#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

namespace tenscale::detail::cuda {

/// Throws std::runtime_error that says what failed while `doing` what.
void check(cudaError_t status, std::string_view doing);

/// Makes a device current, and gives the caller's back.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  int device_;
  int previous_ = 0;
};

/// Lets this thread use tenscale's own streams while some other stream is being captured.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Made on a device's first use and kept for the life of the process.
struct DeviceResources {
  int multiprocessors = 0;
  /// Of one multiprocessor.
  int shared_bytes = 0;
  cudaMemPool_t pool = nullptr;
  /// Uploads are waited for. Frees wait for the caller's kernels, so they have their own stream.
  cudaStream_t upload_stream = nullptr;
  cudaStream_t free_stream = nullptr;

  /// The device must be current.
  static DeviceResources of(int device);
};

}  // namespace tenscale::detail::cuda
