// Remembers the operations of recent calls.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "problem/resize_problem.h"

namespace tenscale::detail {

/// The operation for `key` from the process's cache, to which it is added if it has to be made.
std::shared_ptr<const Operation> cached_operation(
    std::string key, const std::function<std::unique_ptr<Operation>()>& make);

/// Least recently used out first, bounded in bytes. It has no lock of its own.
class PlanCache {
 public:
  struct Entry {
    std::string key;
    std::shared_ptr<const Operation> operation;
  };

  static constexpr std::size_t kDefaultBytes = std::size_t{128} << 20;

  explicit PlanCache(std::size_t max_bytes = kDefaultBytes) : max_bytes_(max_bytes) {}

  /// Null if there is none.
  std::shared_ptr<const Operation> find(std::string_view key);

  /// Returns what made room, so that the caller can free it after letting go of its lock.
  std::list<Entry> insert(std::string key, std::shared_ptr<const Operation> operation);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  /// The most recently used first.
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> index_;
};

}  // namespace tenscale::detail
