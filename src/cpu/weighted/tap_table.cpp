#include "cpu/weighted/tap_table.h"

#include <algorithm>

#include "base/list_bytes.h"

namespace tenscale::detail::cpu {
namespace {

template <class Sum>
std::vector<Tap<Sum>> non_zero_taps(const Taps& taps, std::vector<std::uint32_t>& bounds) {
  std::vector<Tap<Sum>> list(taps.total_count());
  std::uint32_t count = 0;
  for (int64_t row = 0; row < taps.rows(); ++row) {
    auto input = static_cast<int32_t>(taps.start(row));
    for (const double weight : taps.weights(row)) {
      const auto rounded = static_cast<Sum>(weight);
      list[count] = {input++, rounded};
      if (rounded != 0) ++count;
    }
    bounds[row + 1] = count;
  }
  return list;
}

template <class Sum>
std::vector<std::uint32_t> shared_taps(const std::vector<Tap<Sum>>& list,
                                       const std::vector<std::uint32_t>& bounds) {
  std::vector<std::uint32_t> shared(bounds.size() - 1);
  for (std::size_t row = 0; row + 2 < bounds.size(); ++row) {
    const int64_t next = bounds[row + 1];
    const int64_t most = std::min(next - bounds[row], bounds[row + 2] - next);
    if (most == 0) continue;
    const int64_t count = int64_t{list[next - 1].input} + 1 - list[next].input;
    // Inputs ascend, so two runs of taps with the same ends and length have no gaps.
    if (count > 0 && count <= most && list[next - count].input == list[next].input &&
        list[next + count - 1].input == list[next - 1].input) {
      shared[row] = count;
    }
  }
  return shared;
}

std::vector<TapPair> paired_taps(const ResizedAxis& axis, std::vector<std::uint32_t>& bounds) {
  std::vector<TapPair> list;
  list.reserve((axis.taps.total_count() + axis.taps.rows()) / 2);
  for (int64_t row = 0; row < axis.taps.rows(); ++row) {
    int place = 0;
    const auto add = [&](int32_t input, int32_t weight) {
      if (weight == 0) return;
      if (place == 0) list.push_back({.inputs = {input, input}});
      list.back().inputs.at(place) = input;
      list.back().weights.set(place, weight);
      place = 1 - place;
    };
    auto input = static_cast<int32_t>(axis.taps.start(row));
    for (const double exact : axis.taps.weights(row)) {
      auto weight = static_cast<int32_t>(exact);
      if (axis.fixed_point.truncates_terms) {
        add(input, weight % FixedPoint::kSecondWeight);
        weight /= FixedPoint::kSecondWeight;
      }
      while (weight != 0) {
        const int32_t part = std::clamp(weight, -WeightPair::kLargest, WeightPair::kLargest);
        add(input, part);
        weight -= part;
      }
      ++input;
    }
    bounds[row + 1] = list.size();
  }
  return list;
}

}  // namespace

bool has_high_weights(const ResizedAxis& axis) {
  return !axis.fixed_point.is_wide && axis.taps.largest_magnitude() > INT16_MAX;
}

TapTable::TapTable(const ResizedAxis& axis, Arithmetic arithmetic) : bounds_(axis.out_size() + 1) {
  const auto take = [&](auto list) {
    common_.has_few_taps = axis.taps.max_count() <= kFewTaps;
    shared_ = shared_taps(list, bounds_);
    taps_ = std::move(list);
  };
  if (arithmetic == Arithmetic::kFloat) {
    take(non_zero_taps<float>(axis.taps, bounds_));
  } else if (arithmetic == Arithmetic::kDouble) {
    common_.sum_type = DType::kFloat64;
    take(non_zero_taps<double>(axis.taps, bounds_));
  } else {
    taps_ = paired_taps(axis, bounds_);
    common_.sum_type = DType::kInt32;
    common_.fixed_point = axis.fixed_point;
    common_.has_high_weights = has_high_weights(axis);
  }
}

AcrossTaps TapTable::of(Span outputs, int64_t first_input, int64_t from_pitch,
                        int64_t to_pitch) const {
  AcrossTaps taps = common_;
  taps.taps = std::visit([](const auto& list) -> const void* { return list.data(); }, taps_);
  taps.bounds = std::span(bounds_).subspan(outputs.begin, outputs.size() + 1);
  if (!shared_.empty()) taps.shared = &shared_[outputs.begin];
  taps.first_input = first_input;
  taps.from_pitch = from_pitch;
  taps.to_pitch = to_pitch;
  return taps;
}

std::size_t TapTable::bytes() const {
  return bytes_of(taps_) + bytes_of(bounds_) + bytes_of(shared_);
}

}  // namespace tenscale::detail::cpu
