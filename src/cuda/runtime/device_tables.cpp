#include "cuda/runtime/device_tables.h"

#include <algorithm>
#include <stdexcept>

#include "cuda/runtime/upload.h"

namespace tenscale::detail::cuda {

DeviceTables::DeviceTables(std::span<const std::byte> first_bytes, std::size_t bytes, int device)
    : bytes_(bytes), device_(device), resources_(DeviceResources::of(device)) {
  check(cudaMallocFromPoolAsync(&data_, bytes, resources_.pool, resources_.upload_stream),
        "allocating taps");
  fill(0, first_bytes);
}

DeviceTables::~DeviceTables() {
  try {
    const DeviceScope scope(device_);
    // While a blocking stream is captured this is refused harmlessly, and the memory is kept.
    if (is_used_on_default_stream_) record_use(cudaStreamLegacy);
    if (is_captured_) return;
    if (!is_filled_) filled_.hold_back(resources_.free_stream);
    for (const Use& use : uses_) use.last.hold_back(resources_.free_stream);
    check(cudaFreeAsync(data_, resources_.free_stream), "freeing taps");
  } catch (const std::exception&) {
    // Otherwise the driver has shut down or this is a forked child, and the memory is gone.
    return;
  }
}

void DeviceTables::fill(std::size_t offset, std::span<const std::byte> bytes) {
  upload(data() + offset, bytes, device_, resources_.upload_stream);
  const std::lock_guard lock(mutex_);
  filled_.record(resources_.upload_stream);
  is_filled_ = false;
}

void DeviceTables::fill_for(cudaStream_t stream, std::size_t offset,
                            std::span<const std::byte> bytes) {
  // A graph would keep the address of the bytes, and not the bytes.
  const bool is_capturing = is_being_captured(stream);
  if (is_capturing) fill(offset, bytes);
  begin_use(stream);
  if (!is_capturing) upload(data() + offset, bytes, device_, stream);
}

void DeviceTables::begin_use(cudaStream_t stream) const {
  if (is_filled_) return;
  const std::lock_guard lock(mutex_);
  // A graph cannot wait for an event outside it.
  if (is_being_captured(stream)) filled_.wait();
  is_filled_ = filled_.has_passed();
  if (!is_filled_) filled_.hold_back(stream);
}

void DeviceTables::end_use(cudaStream_t stream) const {
  // The default stream is never captured or destroyed, so its event can wait until the tables are
  // freed, which saves a small call a tenth of its time.
  if (stream == nullptr) {
    is_used_on_default_stream_ = true;
    return;
  }
  record_use(stream);
}

void DeviceTables::record_use(cudaStream_t stream) const {
  const bool is_capturing = is_being_captured(stream);
  const std::lock_guard lock(mutex_);
  is_captured_ = is_captured_ || is_capturing;
  if (is_captured_) return;

  unsigned long long id = 0;
  check(cudaStreamGetId(stream, &id), "recording the use of taps");
  auto use = std::ranges::find(uses_, id, &Use::stream_id);
  if (use == uses_.end()) {
    // Taking over a finished event bounds the list in a program that keeps making streams.
    use = std::ranges::find_if(uses_, [](const Use& other) { return other.last.has_passed(); });
  }
  Use& taken = use != uses_.end() ? *use : uses_.emplace_back();
  taken.stream_id = id;
  taken.last.record(stream);
}

}  // namespace tenscale::detail::cuda
