#include "cuda/batch/axis_cache.h"

#include <algorithm>

#include "base/parallel.h"

namespace tenscale::detail::cuda {

AxisCache::Found AxisCache::find(const std::vector<const ImageAxis*>& axes,
                                 const std::string& method, int device) {
  constexpr int64_t kUsualCapacity = 64 << 20;
  const std::map<Key, ByteTables>& known = entries_[method];
  const auto key_of = [](const ImageAxis* axis) {
    return Key{axis->map.profile().in_size, axis->map.profile().out_size, axis->outputs.begin,
               axis->outputs.end};
  };
  std::map<Key, ByteTables> added;
  std::vector<const ImageAxis*> unknown;
  for (const ImageAxis* axis : axes) {
    if (!known.contains(key_of(axis)) && added.try_emplace(key_of(axis)).second) {
      unknown.push_back(axis);
    }
  }
  std::vector<Tables> made(unknown.size(), Tables(Arithmetic::kFixedPoint));
  parallel_for(std::ssize(unknown), unknown.size() > 4, {}, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const ImageAxis* axis = unknown[i];
      added.at(key_of(axis)) =
          ByteTables::add(axis->map.taps(axis->outputs), axis->map.profile().in_size, made[i]);
    }
  });
  Tables missing(Arithmetic::kFixedPoint);
  for (std::size_t i = 0; i < unknown.size(); ++i) {
    const TableOffset offset = used_ + missing.add(std::move(made[i]).take());
    ByteAxis& tables = added.at(key_of(unknown[i])).axis;
    tables.inputs += offset;
    tables.weights += offset;
  }

  const std::vector<std::byte> bytes = std::move(missing).take();
  if (!memory_ || used_ + bytes.size() > memory_->size()) {
    const bool was_empty = used_ == 0;
    *this = {};
    if (!was_empty) return find(axes, method, device);
    const int64_t capacity = std::max(kUsualCapacity, std::ssize(bytes));
    memory_ = std::make_shared<DeviceTables>(capacity, device);
  }
  if (!bytes.empty()) memory_->fill(used_, bytes);
  used_ = round_up(used_ + std::ssize(bytes), Tables::kAlignment);
  std::map<Key, ByteTables>& all = entries_[method];
  all.merge(added);
  Found found{memory_, {}};
  found.tables.reserve(axes.size());
  for (const ImageAxis* axis : axes) found.tables.push_back(all.at(key_of(axis)));
  return found;
}

}  // namespace tenscale::detail::cuda
