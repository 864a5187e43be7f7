#include "cuda/runtime/upload.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <map>

#include "base/fork_safe.h"

namespace tenscale::detail::cuda {
namespace {

constexpr std::string_view kDoing = "uploading taps";

/// Pinned buffers that the device copies from when it gets to it. They are never freed, since that
/// would wait for the device.
class StagingBuffers {
 public:
  static constexpr std::size_t kBufferBytes = 1 << 20;

  void send(std::byte* destination, std::span<const std::byte> bytes, cudaStream_t stream) {
    Buffer& buffer = take();
    std::memcpy(buffer.data, bytes.data(), bytes.size());
    check(cudaMemcpyAsync(destination, buffer.data, bytes.size(), cudaMemcpyHostToDevice, stream),
          kDoing);
    buffer.copied.record(stream);
  }

 private:
  struct Buffer {
    Event copied;
    void* data = nullptr;
  };

  Buffer& take() {
    constexpr std::size_t kMostBuffers = 64;
    if (buffers_.size() == kMostBuffers) buffers_.front().copied.wait();
    if (buffers_.empty() || !buffers_.front().copied.has_passed()) {
      Buffer added;
      check(cudaMallocHost(&added.data, kBufferBytes), kDoing);
      return buffers_.emplace_back(std::move(added));
    }
    buffers_.splice(buffers_.end(), buffers_, buffers_.begin());
    return buffers_.back();
  }

  /// The least recently used first.
  std::list<Buffer> buffers_;
};

}  // namespace

void upload(std::byte* destination, std::span<const std::byte> bytes, int device,
            cudaStream_t stream) {
  // CUDA's programming guide lists uploads up to this size as asynchronous from any memory.
  constexpr std::size_t kMostUnstaged = 64 << 10;
  while (bytes.size() > kMostUnstaged) {
    const std::size_t count = std::min(bytes.size(), StagingBuffers::kBufferBytes);
    Locked<std::map<int, StagingBuffers>>()->operator[](device).send(destination,
                                                                     bytes.first(count), stream);
    destination += count;
    bytes = bytes.subspan(count);
  }
  if (bytes.empty()) return;
  check(cudaMemcpyAsync(destination, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream),
        kDoing);
}

}  // namespace tenscale::detail::cuda
