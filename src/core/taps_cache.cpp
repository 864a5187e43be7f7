#include "core/taps_cache.h"

#include "base/fork_safe.h"

namespace tenscale::detail {

Taps cached_taps(const TaskAxis& axis, Span outputs) {
  if (axis.key.empty() || outputs.size() != axis.map.profile().out_size) {
    return axis.map.taps(outputs);
  }
  if (const auto known = Locked<TapsCache>()->find(axis.key)) return *known;
  Taps taps = axis.map.taps(outputs);
  Locked<TapsCache>()->offer(axis.key, taps);
  return taps;
}

std::shared_ptr<const Taps> TapsCache::find(const std::string& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : found->second;
}

void TapsCache::offer(const std::string& key, const Taps& taps) {
  constexpr std::size_t kBookkeeping = 256;
  constexpr std::size_t kFewestEntries = 64;
  if (taps.bytes() > max_bytes_ / kFewestEntries) return;
  const auto [entry, is_new] = entries_.try_emplace(key);
  if (entry->second) return;
  if (!is_new) entry->second = std::make_shared<const Taps>(taps);
  bytes_ += is_new ? kBookkeeping : taps.bytes();
  if (bytes_ > max_bytes_) *this = TapsCache(max_bytes_);
}

}  // namespace tenscale::detail
