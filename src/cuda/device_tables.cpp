#include "cuda/device_tables.h"

#include <algorithm>
#include <stdexcept>

namespace tenscale::detail::cuda {

namespace {

bool is_being_captured(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "asking about a stream");
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace

DeviceTables::DeviceTables(std::span<const std::byte> first_bytes, std::size_t bytes, int device)
    : bytes_(bytes), device_(device), resources_(DeviceResources::of(device)) {
  const RelaxedCapture relaxed;
  check(cudaMallocFromPoolAsync(&data_, bytes, resources_.pool, resources_.upload_stream),
        "allocating taps");
  upload(0, first_bytes);
}

void DeviceTables::upload_for(cudaStream_t stream, std::size_t offset,
                              std::span<const std::byte> bytes) {
  // CUDA's programming guide lists uploads up to this size as asynchronous. A graph would keep the
  // address, and not the bytes.
  constexpr std::size_t kMostQueued = 64 << 10;
  if (bytes.size() <= kMostQueued && !is_being_captured(stream)) return copy(offset, bytes, stream);
  upload(offset, bytes);
}

void DeviceTables::copy(std::size_t offset, std::span<const std::byte> bytes, cudaStream_t stream) {
  if (bytes.empty()) return;
  check(
      cudaMemcpyAsync(data() + offset, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream),
      "uploading taps");
}

void DeviceTables::upload(std::size_t offset, std::span<const std::byte> bytes) {
  const RelaxedCapture relaxed;
  copy(offset, bytes, resources_.upload_stream);
  check(cudaStreamSynchronize(resources_.upload_stream), "uploading taps");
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
    if (!is_captured_) check(cudaFreeAsync(data_, resources_.free_stream), "freeing taps");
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
  const bool is_capturing = is_being_captured(stream);
  const std::lock_guard lock(mutex_);
  is_captured_ = is_captured_ || is_capturing;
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
