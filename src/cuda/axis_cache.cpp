#include "cuda/axis_cache.h"

#include <algorithm>

namespace tenscale::detail::cuda {

AxisCache::Found AxisCache::find(const std::vector<const ImageAxis*>& axes, const std::string& method, int device) {
  constexpr int64_t kUsualCapacity = 64 << 20;
  constexpr int64_t kAlignment = 64;
  std::map<Key, ByteTables>& known = entries_[method];
  std::map<Key, ByteTables> added;
  Tables missing(Arithmetic::kFixedPoint);
  Found found;
  found.tables.reserve(axes.size());
  for (const ImageAxis* axis : axes) {
    const AxisProfile& profile = axis->map.profile();
    const Key key{profile.in_size, profile.out_size, axis->outputs.begin, axis->outputs.end};
    auto entry = known.find(key);
    if (entry == known.end() && (entry = added.find(key)) == added.end()) {
      ByteTables made = ByteTables::add(axis->map.taps(axis->outputs), profile.in_size, missing);
      made.axis.words += used_;
      made.axis.weights += used_;
      entry = added.emplace(key, made).first;
    }
    found.tables.push_back(entry->second);
  }

  const std::vector<std::byte> bytes = std::move(missing).take();
  if (used_ + std::ssize(bytes) > capacity_) {
    const bool was_empty = used_ == 0;
    *this = {};
    if (!was_empty) return find(axes, method, device);
    const int64_t capacity = std::max(kUsualCapacity, std::ssize(bytes));
    memory_ = std::make_shared<DeviceTables>(capacity, device);
    capacity_ = capacity;
  }
  if (!bytes.empty()) memory_->upload(used_, bytes);
  used_ = round_up(used_ + std::ssize(bytes), kAlignment);
  entries_[method].merge(added);
  found.memory = memory_;
  return found;
}

}  // namespace tenscale::detail::cuda
