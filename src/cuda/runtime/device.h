// The CUDA runtime, as a guest in someone else's process uses it.
#pragma once

#include <cuda_runtime_api.h>

#include <optional>
#include <string_view>
#include <utility>

struct CUctx_st;

namespace tenscale::detail::cuda {

/// Throws OutOfMemory or std::runtime_error, which says what failed while `doing` what.
void check(cudaError_t status, std::string_view doing);

/// The state in which a thread may call CUDA, given back at the end of the scope. `device` is
/// current, and the capture mode is relaxed, so that a graph which any thread is capturing neither
/// refuses tenscale's allocations nor is spoilt by them.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  /// Set if the device was changed. The context is restored and not the device, because selecting a
  /// device that the caller never used would create a context on it.
  std::optional<CUctx_st*> previous_context_;
  cudaStreamCaptureMode capture_mode_ = cudaStreamCaptureModeRelaxed;
};

bool is_being_captured(cudaStream_t stream);

/// A point in a stream.
class Event {
 public:
  Event();
  Event(Event&& other) noexcept : event_(std::exchange(other.event_, nullptr)) {}
  Event& operator=(Event&&) = delete;
  ~Event();

  void record(cudaStream_t stream);
  [[nodiscard]] bool has_passed() const { return cudaEventQuery(event_) == cudaSuccess; }
  /// Makes later work on `stream` wait for the event.
  void hold_back(cudaStream_t stream) const;
  void wait() const;

 private:
  cudaEvent_t event_ = nullptr;
};

/// Made on a device's first use and kept for the life of the process.
struct DeviceResources {
  int multiprocessors = 0;
  /// Of one multiprocessor.
  int shared_bytes = 0;
  cudaMemPool_t pool = nullptr;
  /// Frees wait for the caller's kernels, so they must not hold up the uploads.
  cudaStream_t upload_stream = nullptr;
  cudaStream_t free_stream = nullptr;

  /// The device must be current.
  static DeviceResources of(int device);
};

}  // namespace tenscale::detail::cuda
