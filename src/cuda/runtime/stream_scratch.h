// Memory for the kernels of one call.
#pragma once

#include <cstddef>

#include "cuda/runtime/device.h"

namespace tenscale::detail::cuda {

/// It is allocated and freed in the order of the stream, so nothing waits, and a graph can hold it.
class StreamScratch {
 public:
  /// The device must be current. No bytes give a null address.
  StreamScratch(std::size_t bytes, int device, cudaStream_t stream)
      : bytes_(bytes), stream_(stream) {
    if (bytes == 0) return;
    check(cudaMallocFromPoolAsync(&data_, bytes, DeviceResources::of(device).pool, stream),
          "allocating scratch memory");
  }
  StreamScratch(const StreamScratch&) = delete;
  StreamScratch& operator=(const StreamScratch&) = delete;
  ~StreamScratch() {
    if (data_ != nullptr) cudaFreeAsync(data_, stream_);
  }

  [[nodiscard]] void* data() const { return data_; }

  void clear() const {
    if (data_ != nullptr) check(cudaMemsetAsync(data_, 0, bytes_, stream_), "clearing scratch");
  }

 private:
  std::size_t bytes_;
  cudaStream_t stream_;
  void* data_ = nullptr;
};

}  // namespace tenscale::detail::cuda
