#include "cuda/resize/plan/tables.h"

#include <algorithm>

namespace tenscale::detail::cuda {
namespace {

/// The two integers that precede the weights of a step.
constexpr int64_t kStepHeadBytes = 2 * sizeof(int32_t);
using Expanding = ExpandStep<double, 2>;
using Contracting = ContractStep<float, 2>;
static_assert(offsetof(Expanding, weights) == kStepHeadBytes &&
              offsetof(Contracting, weights) == kStepHeadBytes);

template <class Sum>
void put_weights(std::span<const double> weights, Sum* to, int64_t pitch) {
  for (std::size_t k = 0; k < weights.size(); ++k) to[k * pitch] = static_cast<Sum>(weights[k]);
}

}  // namespace

template <class Fill>
TableOffset Tables::add_sums(int64_t count, Fill fill) {
  const TableOffset offset = round_up(std::ssize(bytes_), kAlignment);
  const auto add_as = [&]<class Sum>(Sum /*sum*/) {
    bytes_.resize(offset + count * sizeof(Sum));
    fill(reinterpret_cast<Sum*>(bytes_.data() + offset));
  };
  arithmetic_ == Arithmetic::kDouble       ? add_as(double{})
  : arithmetic_ == Arithmetic::kFixedPoint ? add_as(int32_t{})
                                           : add_as(float{});
  return offset;
}

template <class Fill>
Band Tables::add_steps(const Reach& reach, int64_t outputs, int64_t count, int width, Fill fill) {
  const int64_t sum_bytes = arithmetic_ == Arithmetic::kDouble ? sizeof(double) : sizeof(float);
  const int64_t pitch = round_up(kStepHeadBytes + width * sum_bytes, kChunkBytes);
  const TableOffset steps = add_sums(count * pitch / sum_bytes, [&]<class Sum>(Sum* sums) {
    fill([=](int64_t number) {
      auto* step = reinterpret_cast<std::byte*>(sums) + number * pitch;
      return std::pair(reinterpret_cast<int32_t*>(step),
                       reinterpret_cast<Sum*>(step + kStepHeadBytes));
    });
  });
  return {add_reach(reach, outputs), steps, static_cast<int32_t>(pitch)};
}

TableOffset Tables::add_reach(const Reach& reach, int64_t rows) {
  std::vector<Bounds> bounds(rows);
  for (int64_t row = 0; row < rows; ++row) {
    bounds[row] = {static_cast<int32_t>(reach.begin(row)), static_cast<int32_t>(reach.end(row))};
  }
  return add(bounds);
}

void Tables::add_rows(const Taps& taps, int64_t together, Axis& axis) {
  const int64_t pitch = std::min(together, taps.rows());
  std::vector<TapRow> rows(taps.rows());
  int64_t count = 0;
  for (int64_t first = 0; first < taps.rows(); first += pitch) {
    const int64_t base = count;
    for (int64_t row = first; row < std::min(first + pitch, taps.rows()); ++row) {
      count = std::max(count, base + round_up(taps.count(row), kTapsAtOnce) * pitch);
      rows[row] = {static_cast<int32_t>(taps.start(row)), static_cast<int32_t>(taps.count(row)),
                   base + (row - first) * kTapsAtOnce};
    }
  }
  axis.pitch = static_cast<int32_t>(pitch);
  axis.rows = add(rows);
  axis.weights = add_sums(count, [&](auto* weights) {
    for (int64_t row = 0; row < taps.rows(); ++row) {
      for (int64_t k = 0; k < taps.count(row); k += kTapsAtOnce) {
        const auto some =
            taps.weights(row).subspan(k, std::min<int64_t>(taps.count(row) - k, kTapsAtOnce));
        put_weights(some, weights + rows[row].first_weight + k * pitch, 1);
      }
    }
  });
}

PaddedTaps Tables::add_padded_taps(const Taps& taps, int64_t in_size, int band) {
  const int64_t width = std::max<int64_t>(taps.max_count(), band);
  const int64_t pitch = round_up(taps.rows(), kChunkBytes / sizeof(float));
  std::vector<int32_t> starts(taps.rows());
  const TableOffset weights = add_sums(width * pitch, [&](auto* sums) {
    for (int64_t row = 0; row < taps.rows(); ++row) {
      const int64_t start = std::min(taps.start(row), std::max<int64_t>(in_size - width, 0));
      starts[row] = static_cast<int32_t>(start);
      put_weights(taps.weights(row), sums + (taps.start(row) - start) * pitch + row, pitch);
    }
  });
  // A single input has the stride 0, so its padding stays inside too.
  return {add(starts), weights, static_cast<int32_t>(pitch), static_cast<int32_t>(width),
          width == band && (in_size >= band || in_size == 1)};
}

bool is_too_uneven_to_pad(const Taps& taps, int64_t width) {
  constexpr int64_t kMostGrowth = 8;
  constexpr int64_t kFewWeights = 1 << 20;
  return width * taps.rows() > kMostGrowth * (taps.total_count() + taps.rows()) + kFewWeights;
}

Band Tables::add_expand_band(const Taps& taps, const Reach& reach, int width) {
  return add_steps(reach, taps.rows(), taps.rows(), width, [&](auto step_at) {
    for (int64_t row = 0; row < taps.rows(); ++row) {
      const auto [head, weights] = step_at(row);
      if (taps.count(row) > 0) {
        put_weights(taps.weights(row), weights + width - (reach.end(row) - taps.start(row)), 1);
      }
      if (row + 1 == taps.rows()) break;
      const int64_t passed = std::max(reach.begin(row), reach.end(row));
      const int64_t next = std::max(passed, reach.begin(row + 1));
      head[0] = static_cast<int32_t>(next - passed);
      head[1] = static_cast<int32_t>(std::max<int64_t>(reach.end(row + 1) - next, 0));
    }
  });
}

std::vector<int32_t> first_open_outputs(const Taps& taps, const Reach& reach) {
  std::vector<int32_t> first(reach.end(taps.rows() - 1));
  for (int32_t output = 0, input = 0; output < taps.rows(); ++output) {
    for (; input < reach.end(output); ++input) first[input] = output;
  }
  return first;
}

int64_t contract_band_width(const Taps& taps, std::span<const int32_t> first_open) {
  int64_t width = 1;
  for (int64_t row = 0; row < taps.rows(); ++row) {
    if (taps.count(row) > 0) width = std::max(width, row + 1 - first_open[taps.start(row)]);
  }
  return width;
}

Band Tables::add_contract_band(const Taps& taps, const Reach& reach,
                               std::span<const int32_t> first_open, int width) {
  return add_steps(reach, taps.rows(), std::ssize(first_open), width, [&](auto step_at) {
    for (int32_t input = 0; input < std::ssize(first_open); ++input) {
      step_at(input).first[0] = first_open[input] - input;
    }
    for (int64_t row = 0; row < taps.rows(); ++row) {
      int64_t input = taps.start(row);
      for (const double& weight : taps.weights(row)) {
        put_weights({&weight, 1}, step_at(input).second + row - first_open[input], 1);
        ++input;
      }
    }
  });
}

}  // namespace tenscale::detail::cuda
