// How a kernel tells of an index that is out of range.
#pragma once

#include <optional>

#include "base/integers.h"
#include "cuda/runtime/stream_scratch.h"

namespace tenscale::detail::cuda {

/// Either address may be null.
struct IndexReport {
  /// Whether there was one, and its value.
  int64_t* found = nullptr;
  bool* all_valid = nullptr;

  TENSCALE_HOST_DEVICE void note(int64_t index) const {
    if (found != nullptr) {
      found[0] = 1;
      found[1] = index;
    }
    if (all_valid != nullptr) *all_valid = false;
  }
};

/// The host's side of a report. Only if it `waits` does it learn of a bad index, and a stream
/// that is being captured cannot be waited for.
class IndexCheck {
 public:
  IndexCheck(bool waits, bool* all_valid, int device, cudaStream_t stream)
      : memory_(waits && !is_being_captured(stream) ? 2 * sizeof(int64_t) : 0, device, stream),
        all_valid_(all_valid),
        stream_(stream) {
    memory_.clear();
  }

  [[nodiscard]] IndexReport report() const {
    return {static_cast<int64_t*>(memory_.data()), all_valid_};
  }

  [[nodiscard]] std::optional<int64_t> bad_index() const {
    if (memory_.data() == nullptr) return std::nullopt;
    int64_t found[2];
    check(cudaMemcpyAsync(found, memory_.data(), sizeof(found), cudaMemcpyDeviceToHost, stream_),
          "checking indices");
    check(cudaStreamSynchronize(stream_), "checking indices");
    return found[0] != 0 ? std::optional(found[1]) : std::nullopt;
  }

 private:
  StreamScratch memory_;
  bool* all_valid_;
  cudaStream_t stream_;
};

}  // namespace tenscale::detail::cuda
