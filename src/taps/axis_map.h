// One whole resized axis, in one direction.
#pragma once

#include <vector>

#include "taps/axis_profile.h"
#include "taps/rule.h"
#include "taps/taps.h"

namespace tenscale::detail {

/// Whether every output is exactly its own input.
bool is_identity(const Rule& rule, int64_t in_size, int64_t out_size);

/// Backward is the transpose of forward. It has no formula of its own.
class AxisMap {
 public:
  /// The sizes are those of the forward resize.
  AxisMap(Rule rule, int64_t in_size, int64_t out_size, Direction direction);

  [[nodiscard]] const AxisProfile& profile() const { return profile_; }
  /// That of the forward resize.
  [[nodiscard]] const Rule& rule() const { return rule_; }

  /// The taps of a window of the outputs. Inputs keep their numbers in the whole axis.
  [[nodiscard]] Taps taps(Span outputs) const;
  /// The inputs that `outputs` of a forward resize read, as `Taps::source` gives them. None if they
  /// read none.
  [[nodiscard]] std::optional<Span> source(Span outputs) const;
  /// For each of `outputs` of a forward resize, which input of its `taps` lies under its centre. A
  /// centre on the edge between two inputs takes the later one, as nearest does.
  [[nodiscard]] std::vector<int32_t> centres(Span outputs, const Taps& taps) const;

 private:
  [[nodiscard]] Span forward_rows_reading(Span inputs) const;

  Rule rule_;
  int64_t forward_in_size_;
  int64_t forward_out_size_;
  Direction direction_;
  AxisProfile profile_;
};

}  // namespace tenscale::detail
