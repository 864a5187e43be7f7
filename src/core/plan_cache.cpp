#include "core/plan_cache.h"

#include <utility>

#include "base/fork_safe.h"

namespace tenscale::detail {
namespace {

template <class T>
void append(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

template <class T>
void append(std::string& key, const std::vector<T>& values) {
  append(key, values.size());
  for (const T& value : values) append(key, value);
}

}  // namespace

std::string plan_key(const Layout& source, const Layout& destination, const ResizeOptions& options,
                     Direction direction, const FinalStep& step) {
  constexpr std::size_t kUsualLength = 384;
  std::string key;
  key.reserve(kUsualLength);
  append(key, direction);
  append(key, step.kind);
  append(key, step.classes);
  append(key, step.class_stride);
  append(key, step.threshold);
  for (const Layout* layout : {&source, &destination}) {
    append(key, layout->dtype);
    append(key, layout->device.kind);
    append(key, layout->device.index);
    append(key, layout->shape);
    append(key, layout->strides);
  }
  append(key, options.axes);
  append(key, options.scale);
  append(key, options.box);
  append(key, options.scale_sets_size);
  for (const Method& method : options.methods) key.append(method.text()).push_back(';');
  return key;
}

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
