// Remembers the plans of recent calls.
#pragma once

#include <bitset>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "problem/operation.h"
#include "tenscale/tensor.h"

namespace tenscale::detail {

/// Makes the plan for a key that is not in the cache. For a key that `is_new`, it may return a plan
/// that is quicker to make and slower to run, and must then clear `is_kept`.
using PlanMaker = std::function<std::unique_ptr<Plan>(bool is_new, bool& is_kept)>;

/// The plan for `key` from the process's cache, or else from `make`.
std::shared_ptr<const Plan> cached_plan(std::string key, Device device, const PlanMaker& make);

template <class Kind>
std::shared_ptr<const Kind> cached(std::string key, Device device, const PlanMaker& make) {
  return std::static_pointer_cast<const Kind>(cached_plan(std::move(key), device, make));
}

void forget_plans();

/// Least recently used out first, and bounded in bytes. It has no lock of its own.
///
/// Small blocks that live on beside a freed tensor keep glibc from reusing it for an aligned one of
/// the same size. So the plans of random crops must not pile up: one for the CPU is kept only if
/// its key was seen recently, and only until many other keys have been.
class PlanCache {
 public:
  static constexpr std::size_t kMostBytes = std::size_t{128} << 20;
  static constexpr int kRecentKeys = 1024;

  struct Entry {
    std::string key;
    std::shared_ptr<const Plan> plan;
    Device device;
  };
  /// What was removed, so that the caller can free it after letting go of its lock.
  using Evicted = std::list<Entry>;

  /// Null if there is none.
  std::shared_ptr<const Plan> find(std::string_view key);
  /// Notes a key that was not found, and tells whether it is new.
  bool note(std::string_view key, Evicted& evicted);
  void insert(Entry entry, Evicted& evicted);
  void clear(Evicted& evicted);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  void evict(std::list<Entry>::iterator entry, Evicted& evicted);

  std::size_t bytes_ = 0;
  /// The most recently used first.
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> index_;
  /// By the hash of a key. A collision only keeps a plan early.
  std::bitset<1 << 20> seen_;
  int seen_count_ = 0;
};

}  // namespace tenscale::detail
