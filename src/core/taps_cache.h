// Remembers the taps of single axes. Random crops come in endless shapes, but few lengths.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>

#include "core/resize_task.h"

namespace tenscale::detail {

/// The taps of `outputs`. Those of a whole axis come from the process's cache if it has them.
Taps cached_taps(const TaskAxis& axis, Span outputs);

/// It starts afresh when it is full, and has no lock of its own.
class TapsCache {
 public:
  static constexpr std::size_t kDefaultBytes = std::size_t{32} << 20;

  explicit TapsCache(std::size_t max_bytes = kDefaultBytes) : max_bytes_(max_bytes) {}

  /// Null if there are none.
  [[nodiscard]] std::shared_ptr<const Taps> find(const std::string& key) const;

  /// Keeps them from the second offer on, so that an axis that never recurs costs next to nothing.
  void offer(const std::string& key, const Taps& taps);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  std::unordered_map<std::string, std::shared_ptr<const Taps>> entries_;
};

}  // namespace tenscale::detail
