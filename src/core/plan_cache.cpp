#include "core/plan_cache.h"

#include <utility>

#include "base/fork_safe.h"

namespace tenscale::detail {

std::shared_ptr<const Operation> cached_operation(
    std::string key, Device device, const std::function<std::unique_ptr<Operation>()>& make) {
  if (auto operation = Locked<PlanCache>()->find(key)) return operation;
  std::shared_ptr<const Operation> operation = make();
  const auto evicted = Locked<PlanCache>()->insert(std::move(key), operation, device);
  return operation;
}

std::shared_ptr<const Operation> RecentPlans::find(std::string_view key) {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->operation;
}

std::list<RecentPlans::Entry> RecentPlans::insert(std::string key,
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

std::shared_ptr<const Operation> PlanCache::find(std::string_view key) {
  auto operation = on_trial_.find(key);
  return operation ? operation : kept_.find(key);
}

std::list<RecentPlans::Entry> PlanCache::insert(std::string key,
                                                std::shared_ptr<const Operation> operation,
                                                Device device) {
  constexpr std::size_t kFewestOnTrial = 8;
  // Freeing tables on a GPU costs more than new memory does.
  const bool suits_trial =
      device == Device::cpu() && operation->bytes() <= kTrialBytes / kFewestOnTrial;
  RecentPlans& plans = suits_trial && is_first_sight(key) ? on_trial_ : kept_;
  return plans.insert(std::move(key), std::move(operation));
}

bool PlanCache::is_first_sight(std::string_view key) {
  const std::size_t bit = std::hash<std::string_view>()(key) % seen_.size();
  if (seen_[bit]) return false;
  constexpr std::size_t kBitsForEachKey = 32;
  if (++seen_count_ % (seen_.size() / kBitsForEachKey) == 0) seen_.reset();
  seen_.set(bit);
  return true;
}

}  // namespace tenscale::detail
