// Resizes a block along one dimension.
#pragma once

#include "cpu/tuning.h"
#include "cpu/weighted/along_table.h"
#include "cpu/weighted/block.h"
#include "cpu/weighted/column_table.h"
#include "cpu/weighted/tap_table.h"
#include "taps/reach.h"

namespace tenscale::detail::cpu {

class Pass {
 public:
  /// `dim` is the axis's dimension in a block. `in_type` is the `out_type` of the pass before.
  Pass(const ResizedAxis& axis, int dim, Arithmetic arithmetic, DType in_type,
       const Tuning& tuning);

  /// To be called once the tiles are known. Only the last resized axis has a `shape`.
  void make_tables(const ResizedAxis& axis, Arithmetic arithmetic, const RowShape* shape);

  [[nodiscard]] int dim() const { return dim_; }
  /// The type of the pass's results before any conversion.
  [[nodiscard]] DType out_type() const { return out_type_; }
  [[nodiscard]] std::size_t bytes() const;
  /// False if the pass's tables serve only the outputs of whole tiles.
  [[nodiscard]] bool takes_any_outputs() const { return !along_; }

  /// The inputs that `outputs` need; never empty.
  [[nodiscard]] Span inputs(Span outputs) const {
    const Span inputs = reach_.of(outputs);
    if (along_) return along_->widened(inputs);
    return inputs.size() > 0 ? inputs : Span{0, 1};
  }

  /// The dimension to align in results of `size` that `next` reads, or -1.
  [[nodiscard]] int aligned_dim(const Pass& next, const Extents& size) const;

  /// Makes `outputs` in `to` from `inputs(outputs)` in `from`, for any types and strides.
  void run(const Block& from, const Block& to, Span outputs, bool non_temporal,
           Scratch& scratch) const;

  /// Runs this pass and `last` as one, if that suits them and the blocks.
  [[nodiscard]] bool try_running_with(const Pass& last, const Block& from, const Block& to,
                                      Span outputs, Span last_outputs, bool non_temporal,
                                      Scratch& scratch) const;

 private:
  [[nodiscard]] bool is_short(int64_t length) const {
    return length * size_of(in_type_) < shortest_line_bytes_;
  }
  enum class Way : std::uint8_t { kAcross, kAlong, kTransposed };

  [[nodiscard]] Way way_for(const Block& to) const;
  [[nodiscard]] bool takes(DType from, DType to, Way way) const;
  [[nodiscard]] bool can_use(const Block& block, Way way) const;
  [[nodiscard]] bool suits_non_temporal(const Block& to, Way way) const;
  [[nodiscard]] AcrossTaps taps_between(const Block& from, const Block& to, Span outputs) const;
  void run_across(const Block& from, const Block& to, Span outputs, bool non_temporal,
                  Scratch& scratch) const;
  void run_along(const Block& from, const Block& to, Span outputs, Scratch& scratch) const;
  void run_imported(const Block& from, const Block& to, Span outputs, bool non_temporal,
                    Scratch& scratch) const;
  void run_transposed(const Block& from, const Block& to, Span outputs, Scratch& scratch) const;
  [[nodiscard]] int64_t longest_stretch(int64_t column_bytes) const;

  int dim_;
  DType in_type_;
  DType out_type_;
  Tuning tuning_;
  int64_t shortest_line_bytes_;
  AxisProfile profile_;
  Reach reach_;
  /// `across` takes even pixels that do not fill a vector.
  bool keeps_pixels_ = false;
  /// None if one of the others serves every tile, whose pixels must then stay whole.
  std::optional<TapTable> taps_;
  std::optional<AlongTable> along_;
  std::optional<ColumnTable> columns_;
};

/// What the first pass reads before any conversion.
constexpr DType working_type(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::kFixedPoint) return DType::kUInt8;
  return arithmetic == Arithmetic::kDouble ? DType::kFloat64 : DType::kFloat32;
}

}  // namespace tenscale::detail::cpu
