#include "taps/taps.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/list_bytes.h"

namespace tenscale::detail {

Taps Taps::identity(int64_t size) {
  Taps taps;
  for (int64_t row = 0; row < size; ++row) taps.append(row, std::array{1.0});
  return taps;
}

void Taps::append(int64_t start, std::span<const double> weights) {
  while (!weights.empty() && weights.back() == 0) weights = weights.first(weights.size() - 1);
  for (; !weights.empty() && weights.front() == 0; ++start) weights = weights.subspan(1);
  for (const double weight : weights) weights_.push_back(weight);
  starts_.push_back(weights.empty() ? 0 : static_cast<int32_t>(start));
  offsets_.push_back(total_count());
  max_count_ = std::max(max_count_, std::ssize(weights));
}

void Taps::reserve(int64_t rows, int64_t weights) {
  starts_.reserve(rows);
  offsets_.reserve(rows + 1);
  weights_.reserve(weights);
}

double Taps::largest_magnitude() const {
  double largest = 0;
  for (const double weight : weights_) largest = std::max(largest, std::abs(weight));
  return largest;
}

std::size_t Taps::bytes() const {
  return bytes_of(starts_) + bytes_of(offsets_) + bytes_of(weights_);
}

Span Taps::source(Span rows) const {
  Span inputs{kMaxLength, 0};
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    if (count(row) == 0) continue;
    inputs.begin = std::min(inputs.begin, start(row));
    inputs.end = std::max(inputs.end, start(row) + count(row));
  }
  return inputs.size() > 0 ? inputs : Span{0, 1};
}

Taps Taps::transposed(Span inputs) const {
  const auto for_each_weight = [&](auto&& visit) {
    for (int64_t row = 0; row < rows(); ++row) {
      int64_t column = start(row) - inputs.begin;
      for (const double weight : weights(row)) {
        if (weight != 0 && column >= 0 && column < inputs.size()) visit(row, column, weight);
        ++column;
      }
    }
  };

  Taps result;
  result.starts_.assign(inputs.size(), 0);
  result.offsets_.assign(inputs.size() + 1, 0);
  // The offsets hold each new row's length until they are summed.
  for_each_weight([&](int64_t row, int64_t column, double /*weight*/) {
    if (result.offsets_[column + 1] == 0) result.starts_[column] = static_cast<int32_t>(row);
    result.offsets_[column + 1] = row + 1 - result.starts_[column];
  });
  for (int64_t column = 0; column < inputs.size(); ++column) {
    result.max_count_ = std::max(result.max_count_, result.offsets_[column + 1]);
    result.offsets_[column + 1] += result.offsets_[column];
  }
  result.weights_.assign(result.offsets_.back(), 0);
  for_each_weight([&](int64_t row, int64_t column, double weight) {
    result.weights_[result.offsets_[column] + row - result.starts_[column]] = weight;
  });
  return result;
}

Taps Taps::reversed() const {
  Taps result;
  result.reserve(rows(), total_count());
  for (int64_t row = rows() - 1; row >= 0; --row) result.append(start(row), weights(row));
  return result;
}

void Taps::shift_inputs(int64_t distance) {
  for (int64_t row = 0; row < rows(); ++row) {
    if (count(row) > 0) starts_[row] = static_cast<int32_t>(starts_[row] + distance);
  }
}

}  // namespace tenscale::detail
