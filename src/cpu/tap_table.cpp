#include "cpu/tap_table.h"

#include <algorithm>

namespace tenscale::detail::cpu {
namespace {

template <class Sum>
std::vector<Tap<Sum>> non_zero_taps(const Taps& taps, std::vector<std::uint32_t>& bounds) {
  std::vector<Tap<Sum>> list(taps.total_count());
  std::uint32_t count = 0;
  for (int64_t row = 0; row < taps.rows(); ++row) {
    auto input = static_cast<int32_t>(taps.start(row));
    for (const double weight : taps.weights(row)) {
      list[count] = {input++, static_cast<Sum>(weight)};
      if (list[count].weight != 0) ++count;
    }
    bounds[row + 1] = count;
  }
  return list;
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
      const auto [low, high] = weight_halves(weight);
      list.back().low.at(place) = low;
      list.back().high.at(place) = list.back().high.at(place + 2) = static_cast<int8_t>(high);
      place = 1 - place;
    };
    auto input = static_cast<int32_t>(axis.taps.start(row));
    for (const double exact : axis.taps.weights(row)) {
      auto weight = static_cast<int32_t>(exact);
      if (axis.fixed_point.truncates_terms) {
        add(input, weight % FixedPoint::kSecondWeight);
        weight /= FixedPoint::kSecondWeight;
      }
      constexpr int32_t kLargest = 64 << 16;
      while (weight != 0) {
        const int32_t part = std::clamp(weight, -kLargest, kLargest);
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
  if (arithmetic == Arithmetic::kFloat) {
    taps_ = non_zero_taps<float>(axis.taps, bounds_);
  } else if (arithmetic == Arithmetic::kDouble) {
    common_.sum_type = DType::kFloat64;
    taps_ = non_zero_taps<double>(axis.taps, bounds_);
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
  taps.first_input = first_input;
  taps.from_pitch = from_pitch;
  taps.to_pitch = to_pitch;
  return taps;
}

std::size_t TapTable::bytes() const {
  const auto bytes_of = [](const auto& list) { return std::span(list).size_bytes(); };
  return std::visit(bytes_of, taps_) + bytes_of(bounds_);
}

}  // namespace tenscale::detail::cpu
