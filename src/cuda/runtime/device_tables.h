// Read-only memory on a device that outlives every kernel that uses it.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "cuda/runtime/device.h"

namespace tenscale::detail::cuda {

/// Tables are allocated, filled and freed on tenscale's own streams, which events order with the
/// caller's. So the host never waits for a kernel, and a capture is not disturbed. Every function
/// but the destructor needs a DeviceScope.
class DeviceTables {
 public:
  DeviceTables(std::size_t bytes, int device) : DeviceTables({}, bytes, device) {}
  DeviceTables(std::span<const std::byte> bytes, int device)
      : DeviceTables(bytes, bytes.size(), device) {}
  DeviceTables(const DeviceTables&) = delete;
  DeviceTables& operator=(const DeviceTables&) = delete;
  ~DeviceTables();

  [[nodiscard]] const std::byte* data() const { return static_cast<const std::byte*>(data_); }
  [[nodiscard]] std::byte* data() { return static_cast<std::byte*>(data_); }

  [[nodiscard]] int device() const { return device_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }

  /// Fills a part that no kernel reads yet.
  void fill(std::size_t offset, std::span<const std::byte> bytes);
  /// `fill` and `begin_use` in half the time, for bytes that only `stream` reads.
  void fill_for(cudaStream_t stream, std::size_t offset, std::span<const std::byte> bytes);

  /// Call these before and after queueing kernels that read the tables.
  void begin_use(cudaStream_t stream) const;
  void end_use(cudaStream_t stream) const;

 private:
  struct Use {
    /// Unlike a stream's handle, its number is never given to another.
    unsigned long long stream_id;
    Event last;
  };

  DeviceTables(std::span<const std::byte> first_bytes, std::size_t bytes, int device);

  void record_use(cudaStream_t stream) const;

  std::size_t bytes_;
  int device_;
  DeviceResources resources_;
  void* data_ = nullptr;
  mutable std::mutex mutex_;
  /// Follows the allocation and the latest `fill`.
  Event filled_;
  mutable std::atomic<bool> is_filled_ = false;
  mutable std::atomic<bool> is_used_on_default_stream_ = false;
  mutable std::vector<Use> uses_;
  /// A graph may be replayed at any time, so tables that one has captured are never freed.
  mutable bool is_captured_ = false;
};

}  // namespace tenscale::detail::cuda
