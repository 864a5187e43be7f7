#include "cuda/device_tables.h"

#include <algorithm>
#include <stdexcept>

namespace tenscale::detail::cuda {

DeviceTables::DeviceTables(std::size_t bytes, int device)
    : bytes_(bytes), device_(device), resources_(DeviceResources::of(device)) {
  const RelaxedCapture relaxed;
  check(cudaMallocFromPoolAsync(&data_, bytes, resources_.pool, resources_.upload_stream),
        "allocating taps");
}

void DeviceTables::upload(std::size_t offset, std::span<const std::byte> bytes) {
  const RelaxedCapture relaxed;
  cudaStream_t stream = resources_.upload_stream;
  check(cudaMemcpyAsync(static_cast<std::byte*>(data_) + offset, bytes.data(), bytes.size(),
                        cudaMemcpyHostToDevice, stream),
        "uploading taps");
  check(cudaStreamSynchronize(stream), "uploading taps");
}

DeviceTables::~DeviceTables() {
  try {
    const CurrentDevice current(device_);
    const RelaxedCapture relaxed;
    // While a blocking stream is captured this is refused harmlessly, and the memory is kept.
    if (is_used_on_default_stream_) record_use(cudaStreamLegacy);
    for (const Use& use : uses_) {
      check(cudaStreamWaitEvent(resources_.free_stream, use.last), "freeing taps");
      cudaEventDestroy(use.last);
    }
    // Memory that no kernel used may still be waiting for its allocation.
    cudaStream_t stream = uses_.empty() ? resources_.upload_stream : resources_.free_stream;
    if (!is_captured_) check(cudaFreeAsync(data_, stream), "freeing taps");
  } catch (const std::exception&) {
    // Otherwise the driver has shut down or this is a forked child, and the memory is gone.
    return;
  }
}

void DeviceTables::note_use(cudaStream_t stream) const {
  // The default stream is never captured or destroyed, so its event can wait until the tables are
  // freed, which saves a small call a tenth of its time.
  if (stream == nullptr) {
    is_used_on_default_stream_ = true;
    return;
  }
  record_use(stream);
}

void DeviceTables::record_use(cudaStream_t stream) const {
  constexpr std::string_view kDoing = "recording the use of taps";
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &capture), kDoing);
  const std::lock_guard lock(mutex_);
  is_captured_ = is_captured_ || capture != cudaStreamCaptureStatusNone;
  if (is_captured_) return;

  unsigned long long id = 0;
  check(cudaStreamGetId(stream, &id), kDoing);
  auto use = std::find_if(uses_.begin(), uses_.end(),
                          [&](const Use& other) { return other.stream_id == id; });
  if (use == uses_.end()) {
    // Taking over a finished event bounds the list in a program that keeps making streams.
    const RelaxedCapture relaxed;
    use = std::find_if(uses_.begin(), uses_.end(),
                       [](const Use& other) { return cudaEventQuery(other.last) == cudaSuccess; });
  }
  if (use == uses_.end()) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), kDoing);
    use = uses_.insert(uses_.end(), {id, event});
  }
  use->stream_id = id;
  check(cudaEventRecord(use->last, stream), kDoing);
}

}  // namespace tenscale::detail::cuda
