#include "cuda/resize/plan/staged_taps.h"

#include <algorithm>
#include <cstring>

namespace tenscale::detail::cuda {

StagedTaps::StagedTaps(const Taps& taps, int64_t sum_bytes, bool is_copy)
    : taps_(taps),
      reach_(std::make_shared<Reach>(taps)),
      sum_bytes_(sum_bytes),
      is_copy_(is_copy),
      width_(reach_->sliding_width()) {}

StagedTaps StagedTaps::paired() const {
  StagedTaps pairs = *this;
  pairs.per_bundle_ = 2;
  pairs.width_ = reach_->sliding_width(2);
  return pairs;
}

int64_t StagedTaps::shared_bytes(int64_t length) const {
  return round_up(ceil_div(length, per_bundle_) * bundle_bytes() + kChunkBytes - 1, kChunkBytes);
}

template <class Sum>
std::vector<Sum> StagedTaps::bundles_from(int64_t first_output) const {
  const int64_t pitch = slots() * per_bundle_;
  std::vector<Sum> table(round_up(ceil_div(taps_.rows() - first_output, per_bundle_) * pitch,
                                  kChunkBytes / sizeof(Sum)));
  int64_t head = 0;
  for (int64_t output = first_output; output < taps_.rows(); output += per_bundle_, head += pitch) {
    const auto first = static_cast<int32_t>(first_input(output));
    std::memcpy(&table[head], &first, sizeof(first));
    for (int64_t i = 0; i < std::min(per_bundle_, taps_.rows() - output); ++i) {
      int64_t slot = taps_.start(output + i) - first;
      for (const double weight : taps_.weights(output + i)) {
        table[head + ++slot * per_bundle_ + i] = static_cast<Sum>(weight);
      }
    }
  }
  return table;
}

void StagedTaps::add(StagedPass& pass, Tables& tables) const {
  pass.per_bundle = static_cast<int32_t>(per_bundle_);
  pass.width = static_cast<int32_t>(width_);
  pass.tap_bytes = static_cast<int32_t>(bundle_bytes());
  const auto add_as = [&]<class Sum>(Sum /*sum*/) {
    for (int i = 0; i < per_bundle_; ++i) pass.taps[i] = tables.add(bundles_from<Sum>(i));
  };
  if (is_copy_)
    return sum_bytes_ == sizeof(uint32_t) ? add_as(uint32_t{}) : add_as(std::uint64_t{});
  sum_bytes_ == sizeof(float) ? add_as(float{}) : add_as(double{});
}

}  // namespace tenscale::detail::cuda
