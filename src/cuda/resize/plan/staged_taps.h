// One axis's taps as the staged kernel reads them: in bundles of outputs, all equally wide.
#pragma once

#include <memory>

#include "cuda/resize/plan/staged_params.h"
#include "cuda/resize/plan/tables.h"

namespace tenscale::detail::cuda {

class StagedTaps {
 public:
  /// `taps` must outlive this. A copy sums the elements' bits as integers, which changes none.
  StagedTaps(const Taps& taps, int64_t sum_bytes, bool is_copy);

  /// The same taps in bundles of two outputs.
  [[nodiscard]] StagedTaps paired() const;

  [[nodiscard]] int64_t per_bundle() const { return per_bundle_; }
  /// A bundle reads this many inputs, some of them with zero weights.
  [[nodiscard]] int64_t width() const { return width_; }
  /// That of the bundle that starts at `output`.
  [[nodiscard]] int64_t first_input(int64_t output) const {
    return std::max<int64_t>(end_of(output) - width_, 0);
  }
  /// Where the last bundle starts in a tile of `length` outputs.
  [[nodiscard]] int64_t last_bundle(int64_t length) const {
    return (length - 1) / per_bundle_ * per_bundle_;
  }
  /// For the taps of such a tile.
  [[nodiscard]] int64_t shared_bytes(int64_t length) const;

  /// Adds the tables, and describes them in `pass`.
  void add(StagedPass& pass, Tables& tables) const;

 private:
  [[nodiscard]] int64_t end_of(int64_t output) const {
    return reach_->end(std::min(output + per_bundle_, taps_.rows()) - 1);
  }
  /// The slots of a bundle. They are odd, so that neighbours' taps lie in different banks.
  [[nodiscard]] int64_t slots() const { return (width_ + 1) | 1; }
  [[nodiscard]] int64_t bundle_bytes() const { return slots() * per_bundle_ * sum_bytes_; }
  template <class Sum>
  [[nodiscard]] std::vector<Sum> bundles_from(int64_t first_output) const;

  const Taps& taps_;
  std::shared_ptr<const Reach> reach_;
  int64_t per_bundle_ = 1;
  int64_t sum_bytes_;
  bool is_copy_;
  int64_t width_;
};

}  // namespace tenscale::detail::cuda
