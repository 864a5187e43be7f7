// Remembers the operations of recent calls.
#pragma once

#include <bitset>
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
    std::string key, Device device, const std::function<std::unique_ptr<Operation>()>& make);

/// Least recently used out first, bounded in bytes.
class RecentPlans {
 public:
  struct Entry {
    std::string key;
    std::shared_ptr<const Operation> operation;
  };

  explicit RecentPlans(std::size_t max_bytes) : max_bytes_(max_bytes) {}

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

/// The plan of a random crop is seldom used again, and new pages for it can cost more than making
/// it. So a small CPU plan is on trial at first, in a little memory that is soon reused, and is
/// kept only if it has to be made again. The cache has no lock of its own.
class PlanCache {
 public:
  static constexpr std::size_t kMostBytes = std::size_t{128} << 20;

  /// These are as for RecentPlans.
  std::shared_ptr<const Operation> find(std::string_view key);
  std::list<RecentPlans::Entry> insert(std::string key, std::shared_ptr<const Operation> operation,
                                       Device device);
  [[nodiscard]] std::size_t bytes() const { return on_trial_.bytes() + kept_.bytes(); }

 private:
  static constexpr std::size_t kTrialBytes = std::size_t{1} << 20;

  bool is_first_sight(std::string_view key);

  RecentPlans on_trial_{kTrialBytes};
  RecentPlans kept_{kMostBytes - kTrialBytes};
  /// By the hash of a key. A collision only keeps a plan without a trial.
  std::bitset<1 << 18> seen_;
  std::size_t seen_count_ = 0;
};

}  // namespace tenscale::detail
