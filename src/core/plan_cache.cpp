#include "core/plan_cache.h"

#include <utility>

#include "base/fork_safe.h"

namespace tenscale::detail {

std::shared_ptr<const Operation> cached_operation(
    std::string key, const std::function<std::unique_ptr<Operation>()>& make) {
  if (auto operation = Locked<PlanCache>()->find(key)) return operation;
  std::shared_ptr<const Operation> operation = make();
  const auto evicted = Locked<PlanCache>()->insert(std::move(key), operation);
  return operation;
}

std::shared_ptr<const Operation> PlanCache::find(std::string_view key) {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->operation;
}

std::list<PlanCache::Entry> PlanCache::insert(std::string key,
                                              std::shared_ptr<const Operation> operation) {
  std::list<Entry> evicted;
  if (operation->bytes() > max_bytes_ || index_.contains(key)) return evicted;
  bytes_ += operation->bytes();
  entries_.push_front({std::move(key), std::move(operation)});
  index_.emplace(entries_.front().key, entries_.begin());
  while (bytes_ > max_bytes_) {
    bytes_ -= entries_.back().operation->bytes();
    index_.erase(entries_.back().key);
    evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
  }
  return evicted;
}

}  // namespace tenscale::detail
