// Lays taps out for the kernels, in one block of memory that is uploaded once.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "cuda/resize/plan/params.h"
#include "problem/resize_problem.h"
#include "taps/reach.h"

namespace tenscale::detail::cuda {

class Tables {
 public:
  static constexpr int64_t kAlignment = 64;

  /// Weights are stored in the type that `arithmetic` sums in.
  explicit Tables(Arithmetic arithmetic) : arithmetic_(arithmetic) {}

  template <class T>
  TableOffset add(const std::vector<T>& values) {
    const TableOffset offset = round_up(std::ssize(bytes_), kAlignment);
    const auto added = std::as_bytes(std::span(values));
    bytes_.resize(offset);
    bytes_.insert(bytes_.end(), added.begin(), added.end());
    return offset;
  }

  /// Fills in the table fields of `axis`. The weights of `together` outputs are interleaved.
  void add_rows(const Taps& taps, int64_t together, Axis& axis);
  PaddedTaps add_padded_taps(const Taps& taps, int64_t in_size, int band);
  Band add_expand_band(const Taps& taps, const Reach& reach, int width);
  Band add_contract_band(const Taps& taps, const Reach& reach, std::span<const int32_t> first_open,
                         int width);

  void reserve(std::size_t bytes) { bytes_.reserve(bytes); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] std::vector<std::byte> take() && { return std::move(bytes_); }

 private:
  /// Adds a list of zeros in the type of the sums, after `fill(list)` has written to it.
  template <class Fill>
  TableOffset add_sums(int64_t count, Fill fill);
  /// The same for `count` steps. `fill` is given a function that finds one's integers and weights.
  template <class Fill>
  Band add_steps(const Reach& reach, int64_t outputs, int64_t count, int width, Fill fill);
  TableOffset add_reach(const Reach& reach, int64_t rows);

  Arithmetic arithmetic_;
  std::vector<std::byte> bytes_;
};

/// Whether padding each row to `width` weights would be mostly waste, as when one row has far more
/// taps than the rest.
bool is_too_uneven_to_pad(const Taps& taps, int64_t width);

/// The most output rows that contract must keep open at once.
int64_t contract_band_width(const Taps& taps, std::span<const int32_t> first_open);

/// For each input up to the last one read, the first output whose reach ends after it.
std::vector<int32_t> first_open_outputs(const Taps& taps, const Reach& reach);

}  // namespace tenscale::detail::cuda
