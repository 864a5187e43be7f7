#include "core/plan_cache.h"

#include <utility>

#include "base/fork_safe.h"

namespace tenscale::detail {

std::shared_ptr<const Plan> cached_plan(std::string key, Device device, const PlanMaker& make) {
  if (auto plan = Locked<PlanCache>()->find(key)) return plan;
  PlanCache::Evicted evicted;
  const bool is_new = Locked<PlanCache>()->note(key, evicted);
  // Freeing tables on a GPU costs more than keeping them.
  bool is_kept = !is_new || device != Device::cpu();
  std::shared_ptr<const Plan> plan = make(is_new, is_kept);
  if (is_kept) Locked<PlanCache>()->insert({std::move(key), plan, device}, evicted);
  return plan;
}

void forget_plans() {
  PlanCache::Evicted evicted;
  Locked<PlanCache>()->clear(evicted);
}

std::shared_ptr<const Plan> PlanCache::find(std::string_view key) {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->plan;
}

bool PlanCache::note(std::string_view key, Evicted& evicted) {
  const std::size_t bit = std::hash<std::string_view>()(key) % seen_.size();
  if (seen_[bit]) return false;
  if (++seen_count_ % kRecentKeys == 0) {
    seen_count_ = 0;
    seen_.reset();
    for (auto next = entries_.begin(); next != entries_.end();) {
      if (const auto entry = next++; entry->device == Device::cpu()) evict(entry, evicted);
    }
  }
  seen_.set(bit);
  return true;
}

void PlanCache::insert(Entry entry, Evicted& evicted) {
  if (entry.plan->bytes() > kMostBytes || index_.contains(entry.key)) return;
  bytes_ += entry.plan->bytes();
  entries_.push_front(std::move(entry));
  index_.emplace(entries_.front().key, entries_.begin());
  while (bytes_ > kMostBytes) evict(std::prev(entries_.end()), evicted);
}

void PlanCache::clear(Evicted& evicted) {
  while (!entries_.empty()) evict(entries_.begin(), evicted);
}

void PlanCache::evict(std::list<Entry>::iterator entry, Evicted& evicted) {
  bytes_ -= entry->plan->bytes();
  index_.erase(entry->key);
  evicted.splice(evicted.end(), entries_, entry);
}

}  // namespace tenscale::detail
