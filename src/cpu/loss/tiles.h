// Brings logits into scratch memory a tile at a time, and takes their gradient from there.
#pragma once

#include "problem/loss_problem.h"

namespace tenscale::detail::cpu {

/// A block of labels, which are numbered through all samples, and a group of classes.
struct LossTile {
  Span labels;
  Span classes;
  /// Has the type of the sums, and a row for each class.
  void* sums;
};

class LossTiles {
 public:
  explicit LossTiles(const LossProblem& problem);

  void load(const void* logits, const LossTile& tile, const Context& context) const;
  void store(const LossTile& tile, void* grad_logits, const Context& context) const;
  /// Whether a resize has spread a class of minus infinity, going by the class's first logit.
  [[nodiscard]] bool is_masked(const void* logits, const LossTile& tile, int64_t number) const;
  [[nodiscard]] std::size_t bytes() const;

  /// The most labels and classes of a tile, and the distance between its rows.
  int64_t block;
  int64_t group;
  int64_t pitch;

 private:
  /// The logits or their gradient, and the resizes of a whole group and of the last one.
  struct Side {
    DType type = DType::kFloat32;
    int64_t sample_stride = 0;
    int64_t class_stride = 0;
    /// Only leads to the labels' logits if there is nothing to resize.
    Walk labels;
    std::unique_ptr<Operation> whole;
    std::unique_ptr<Operation> last;
  };

  [[nodiscard]] Side side(const LossProblem& problem, Direction direction) const;
  [[nodiscard]] int64_t offset(const Side& side, const LossTile& tile, int64_t number) const;
  template <bool kLoads>
  void copy(const Side& side, void* tensor, const LossTile& tile) const;

  bool resizes_;
  bool has_negative_taps_;
  Side logits_;
  Side gradient_;
};

}  // namespace tenscale::detail::cpu
