// Read-only memory on a device that outlives every kernel that uses it.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "cuda/device.h"

namespace tenscale::detail::cuda {

/// Neither uploading nor freeing waits for a caller's stream, or disturbs a capture on it.
class DeviceTables {
 public:
  /// The device must be current, here and in `upload`. The memory is ready for any stream.
  DeviceTables(std::size_t bytes, int device) : DeviceTables({}, bytes, device) {}
  DeviceTables(std::span<const std::byte> bytes, int device)
      : DeviceTables(bytes, bytes.size(), device) {}
  DeviceTables(const DeviceTables&) = delete;
  DeviceTables& operator=(const DeviceTables&) = delete;
  ~DeviceTables();

  [[nodiscard]] const std::byte* data() const { return static_cast<const std::byte*>(data_); }
  [[nodiscard]] std::byte* data() { return static_cast<std::byte*>(data_); }

  [[nodiscard]] std::size_t size() const { return bytes_; }

  /// Fills a part that no kernel reads yet. The bytes have arrived when this returns.
  void upload(std::size_t offset, std::span<const std::byte> bytes);
  /// The same, but only for the kernels that are queued on `stream` next. It takes half the time.
  void upload_for(cudaStream_t stream, std::size_t offset, std::span<const std::byte> bytes);

  /// Call after queueing kernels that read the tables.
  void note_use(cudaStream_t stream) const;

 private:
  struct Use {
    /// Unlike a stream's handle, its number is never given to another.
    unsigned long long stream_id;
    cudaEvent_t last;
  };

  DeviceTables(std::span<const std::byte> first_bytes, std::size_t bytes, int device);

  void copy(std::size_t offset, std::span<const std::byte> bytes, cudaStream_t stream);
  void record_use(cudaStream_t stream) const;

  std::size_t bytes_;
  int device_;
  DeviceResources resources_;
  void* data_ = nullptr;
  mutable std::atomic<bool> is_used_on_default_stream_ = false;
  mutable std::mutex mutex_;
  mutable std::vector<Use> uses_;
  /// A graph may be replayed at any time, so tables that one has captured are never freed.
  mutable bool is_captured_ = false;
};

}  // namespace tenscale::detail::cuda
