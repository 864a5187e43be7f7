// A resize in which every output is a copy of one input.
#include <algorithm>

#include "base/parallel.h"
#include "cpu/backend.h"
#include "cpu/nearest/row_picker.h"
#include "cpu/scratch.h"

namespace tenscale::detail::cpu {
namespace {

/// A tile is some consecutive rows of the result, or a part of each if they are long.
class PickResize final : public Operation {
 public:
  PickResize(const ResizeProblem& problem, const Tuning& tuning)
      : kernels_(*tuning.kernels),
        type_(problem.in_type),
        slabs_(problem.outer),
        inner_size_(problem.inner.size),
        columns_(problem.axes.back().out_size()),
        column_stride_(problem.axes.back().out_stride * size_of(type_)),
        non_temporal_(tuning.is_non_temporal(problem.out_bytes())),
        result_prefetch_(tuning.prefetch_for(problem.out_bytes())),
        threaded_(2 * problem.out_bytes() >= tuning.threaded_bytes) {
    int64_t rows = slabs_.count;
    for (std::size_t i = 0; i + 1 < problem.axes.size(); ++i) {
      const ResizedAxis& axis = problem.axes[i];
      std::vector<Line>& picks = picks_[i + kMaxAxes - problem.axes.size()];
      picks.resize(axis.out_size());
      for (int64_t output = 0; output < axis.out_size(); ++output) {
        picks[output] = {axis.taps.start(output) * axis.in_stride, output * axis.out_stride};
      }
      rows *= axis.out_size();
    }
    rows_ = rows;

    const int64_t tile_bytes = tuning.tile_bytes / 8;
    const int64_t pixel_bytes = inner_size_ * size_of(type_);
    tile_columns_ = even_piece(columns_, ceil_div(tile_bytes, pixel_bytes));
    for (int64_t part = 0; part * tile_columns_ < columns_; ++part) {
      pickers_.emplace_back(problem, piece(part, tile_columns_, columns_), tuning);
    }
    const double repeats = problem.axes.size() > 1 ? problem.axes.end()[-2].whole.growth() : 1;
    const double cost = pickers_[0].cost();
    // Memory stands idle while rows are buffered, so shuffling each again gains a fifth with
    // non-temporal stores (fpn_top_down).
    is_buffered_ = has_contiguous_rows(problem) && !pickers_[0].copies_pixels() &&
                   (non_temporal_ ? !pickers_[0].shuffles() : cost / repeats + 1 < cost);
    tile_rows_ = round_up(ceil_div(tile_bytes, tile_columns_ * pixel_bytes), 4);
  }

  void run(const Operands& operands, const Context& context) const override {
    const int64_t parts = std::ssize(pickers_);
    const int64_t tiles = ceil_div(rows_, tile_rows_) * parts;
    parallel_for(tiles, threaded_, context, [&](int64_t begin, int64_t end) {
      Scratch& scratch = Scratch::of_this_thread();
      scratch.lines.resize(std::max<std::size_t>(scratch.lines.size(), 2 * tile_rows_));
      for (int64_t tile = begin; tile < end; ++tile) {
        const Span columns = piece(tile % parts, tile_columns_, columns_);
        const Lines rows{
            .from = static_cast<const std::byte*>(operands.source),
            .to = static_cast<std::byte*>(operands.destination) + columns.begin * column_stride_,
            .from_type = type_,
            .to_type = type_,
            .lines = list_rows(piece(tile / parts, tile_rows_, rows_), scratch.lines.data()),
            .length = columns.size() * inner_size_,
            .non_temporal = non_temporal_,
            .prefetch = {.result = result_prefetch_}};
        const RowPicker& picker = pickers_[tile % parts];
        is_buffered_ ? run_buffered(picker, rows, scratch) : picker.run(rows);
      }
      if (non_temporal_) kernels_.fence();
    });
  }

  [[nodiscard]] std::size_t bytes() const override {
    std::size_t total = (picks_[0].size() + picks_[1].size()) * sizeof(Line);
    for (const RowPicker& picker : pickers_) total += sizeof(picker) + picker.bytes();
    return total;
  }

 private:
  [[nodiscard]] std::span<const Line> list_rows(Span rows, Line* list) const {
    const int64_t height = std::ssize(picks_[1]);
    const int64_t depth = std::ssize(picks_[0]);
    const int64_t element = size_of(type_);
    // Planes may be so small that a division for each would set the pace.
    int64_t y = rows.begin % height;
    int64_t z = rows.begin / height % depth;
    int64_t slab = rows.begin / height / depth;
    for (int64_t row = 0; row < rows.size(); y = 0) {
      const Line base{slabs_.in.offset(slab) + picks_[0][z].from,
                      slabs_.out.offset(slab) + picks_[0][z].to};
      for (; y < height && row < rows.size(); ++y, ++row) {
        list[row] = {(base.from + picks_[1][y].from) * element,
                     (base.to + picks_[1][y].to) * element};
      }
      if (++z == depth) {
        z = 0;
        ++slab;
      }
    }
    return {list, static_cast<std::size_t>(rows.size())};
  }

  /// Picks each distinct row once, into scratch memory, and copies it to its places from there.
  void run_buffered(const RowPicker& picker, const Lines& rows, Scratch& scratch) const {
    const int64_t row_bytes = rows.length * size_of(type_);
    Line* distinct = scratch.lines.data() + tile_rows_;
    int64_t count = 0;
    for (Line& row : std::span(scratch.lines).first(rows.lines.size())) {
      if (count == 0 || distinct[count - 1].from != row.from) {
        distinct[count] = {row.from, count * row_bytes};
        ++count;
      }
      row.from = distinct[count - 1].to;
    }
    std::byte* buffered = scratch.exported.get(count * row_bytes);
    picker.run({rows.from, buffered, type_, type_, {distinct, distinct + count}, rows.length});
    Lines copies = rows;
    copies.from = buffered;
    kernels_.copy(copies);
  }

  const KernelSet& kernels_;
  DType type_;
  Slabs slabs_;
  int64_t inner_size_;
  int64_t columns_;
  int64_t column_stride_;
  bool non_temporal_;
  int64_t result_prefetch_;
  bool threaded_;
  /// The offsets, in elements, for each output of the two axes outside a row.
  std::array<std::vector<Line>, kMaxAxes - 1> picks_{{{Line{}}, {Line{}}}};
  int64_t rows_ = 1;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  std::vector<RowPicker> pickers_;
  bool is_buffered_ = false;
};

}  // namespace

std::unique_ptr<Operation> prepare_picks(const ResizeProblem& problem, const Tuning& tuning) {
  return std::make_unique<PickResize>(problem, tuning);
}

}  // namespace tenscale::detail::cpu
