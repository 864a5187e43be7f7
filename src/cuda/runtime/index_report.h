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
  bool asserts = false;

  TENSCALE_HOST_DEVICE void note(int64_t index) const {
#ifdef __CUDA_ARCH__
    if (asserts) {
      // This is what assert() calls. Kernels spill registers unless they know that it never
      // returns.
      __assert_fail("each index and label lies in its range", "tenscale", 0, "");
      __builtin_unreachable();
    }
#endif
    if (found != nullptr) {
      found[0] = 1;
      found[1] = index;
    }
    if (all_valid != nullptr) *all_valid = false;
  }
};

/// The host's side of a report. It learns of a bad index only by waiting, and a stream that is
/// being captured cannot be waited for.
class IndexCheck {
 public:
  IndexCheck(bool checks, bool waits, int device, cudaStream_t stream)
      : memory_(checks && waits && !is_being_captured(stream) ? 2 * sizeof(int64_t) : 0, device,
                stream),
        checks_(checks),
        stream_(stream) {
    memory_.clear();
  }

  [[nodiscard]] IndexReport report(bool* all_valid = nullptr) const {
    return {static_cast<int64_t*>(memory_.data()), all_valid, checks_ && memory_.data() == nullptr};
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
  bool checks_;
  cudaStream_t stream_;
};

}  // namespace tenscale::detail::cuda
