#include "cpu/weighted/pass.h"

#include <algorithm>

#include "cpu/weighted/prefetching.h"
#include "cpu/weighted/tiling.h"

namespace tenscale::detail::cpu {

Pass::Pass(const ResizedAxis& axis, int dim, Arithmetic arithmetic, DType in_type,
           const Tuning& tuning)
    : dim_(dim),
      in_type_(in_type),
      out_type_(axis.fixed_point.is_wide ? DType::kInt16 : working_type(arithmetic)),
      tuning_(tuning),
      shortest_line_bytes_(shortest_line_bytes(dim, arithmetic, tuning)),
      profile_(axis.whole),
      reach_(axis.taps) {}

void Pass::make_tables(const ResizedAxis& axis, Arithmetic arithmetic, const RowShape* shape) {
  if (shape != nullptr && is_short(shape->channels) && in_type_ != DType::kInt16) {
    const RowChoice choice = choose_row_kernel(axis, *shape, in_type_, tuning_);
    keeps_pixels_ = choice.keeps_pixels;
    if (choice.uses_bytes_to_columns) columns_.emplace(axis, reach_);
    if (choice.gather) {
      along_ = AlongTable::make(axis, reach_, *shape, *choice.gather, in_type_,
                                tuning_.kernels->vector_bytes);
    }
    // Else a tile may have too few rows or channels for `along`.
    if (columns_ || (along_ && along_->joined_rows() == 1 && shape->has_all_channels)) return;
  }
  taps_.emplace(axis, arithmetic);
}

std::size_t Pass::bytes() const {
  const auto bytes_of = [](const auto& table) { return table ? table->bytes() : 0; };
  return reach_.bytes() + bytes_of(taps_) + bytes_of(along_) + bytes_of(columns_);
}

int Pass::aligned_dim(const Pass& next, const Extents& size) const {
  // A load across two cache lines counts double. Padding must not cut this pass's own lines.
  constexpr int64_t kShortestAligned = 24;
  const bool joins_rows = along_ && along_->joined_rows() > 1;
  const bool is_long = volume(size, next.dim_ + 1) >= kShortestAligned;
  return next.dim_ < dim_ && !joins_rows && is_long ? next.dim_ : -1;
}

/// `across` needs lines that fill vectors. Shorter ones are lengthened by laying many side by side.
Pass::Way Pass::way_for(const Block& to) const {
  if (columns_) return Way::kTransposed;
  if (along_ && to.size[kInnerDim] == along_->channels() &&
      volume(to.size) >= along_->joined_rows() * volume(to.size, dim_)) {
    return Way::kAlong;
  }
  if (keeps_pixels_) return Way::kAcross;
  constexpr int64_t kFewestLines = 3;
  return is_short(volume(to.size, dim_ + 1)) &&
                 volume(to.size) >= kFewestLines * volume(to.size, dim_)
             ? Way::kTransposed
             : Way::kAcross;
}

bool Pass::takes(DType from, DType to, Way way) const {
  if (from == in_type_ && to == out_type_) return true;
  return way == Way::kAlong ? along_takes(along_->gather(), from, to, in_type_)
                            : across_takes(from, to, in_type_);
}

bool Pass::can_use(const Block& block, Way way) const {
  const int contiguous = block.contiguous_from();
  if (way == Way::kAcross) {
    return contiguous <= dim_ + 1 || !is_short(volume(block.size, contiguous));
  }
  const int64_t rows = way == Way::kAlong ? along_->joined_rows() : 1;
  return contiguous <= dim_ && volume(block.size, contiguous) >= rows * volume(block.size, dim_);
}

/// Non-temporal stores have a cost for each line, and pairs leave a partial cache line at each end.
/// So short rows or pixels go to scratch memory first, which is up to twice as fast.
bool Pass::suits_non_temporal(const Block& to, Way way) const {
  if (way != Way::kAcross) return false;
  const int64_t length = volume(to.size, std::max(to.contiguous_from(), dim_ + 1));
  const int64_t shortest_bytes = taps_->has_few_taps() ? 192 : 1024;
  return length * size_of(to.type) >= shortest_bytes;
}

void Pass::run(const Block& from, const Block& to, Span outputs, bool non_temporal,
               Scratch& scratch) const {
  const Way way = way_for(to);
  if (!takes(from.type, out_type_, way) || !can_use(from, way)) {
    return run_imported(from, to, outputs, non_temporal, scratch);
  }
  if (!takes(from.type, to.type, way) || !can_use(to, way) ||
      (non_temporal && !suits_non_temporal(to, way))) {
    const Block dense = Block::dense(scratch.exported, out_type_, to.size);
    run(from, dense, outputs, false, scratch);
    return transfer(dense, to, out_type_, non_temporal, *tuning_.kernels, scratch);
  }
  switch (way) {
    case Way::kAcross:
      return run_across(from, to, outputs, non_temporal, scratch);
    case Way::kAlong:
      return run_along(from, to, outputs, scratch);
    case Way::kTransposed:
      return run_transposed(from, to, outputs, scratch);
  }
}

AcrossTaps Pass::taps_between(const Block& from, const Block& to, Span outputs) const {
  return taps_->of(outputs, inputs(outputs).begin, from.stride[dim_], to.stride[dim_]);
}

void Pass::run_across(const Block& from, const Block& to, Span outputs, bool non_temporal,
                      Scratch& scratch) const {
  const int contiguous = std::max({from.contiguous_from(), to.contiguous_from(), dim_ + 1});
  Lines lines = lines_between(from, to, contiguous, dim_, scratch.lines);
  lines.non_temporal = non_temporal;
  const AcrossTaps taps = taps_between(from, to, outputs);
  lines.prefetch = across_prefetch(profile_, dim_, from, to, lines, taps);
  tuning_.kernels->across(lines, taps);
}

bool Pass::try_running_with(const Pass& last, const Block& from, const Block& to, Span outputs,
                            Span last_outputs, bool non_temporal, Scratch& scratch) const {
  constexpr int64_t kShortestLineBytes = 256;
  // After a pass that shrinks, the inputs are too many to read again. Before one that grows much,
  // there is little time to save.
  const double most_growth = profile_.growth() < 1 ? 1 : 4;
  if (last.profile_.growth() > most_growth || mechanisms.fused_passes == 0) return false;
  const auto has_few_taps = [](const Pass& pass) {
    return pass.taps_ && pass.taps_->has_few_taps();
  };
  const int contiguous =
      std::max({from.contiguous_from(), to.contiguous_from(), dim_ + 1, last.dim_ + 1});
  if (!has_few_taps(*this) || !has_few_taps(last) || from.type != in_type_ || to.type != in_type_ ||
      volume(to.size, contiguous) * size_of(to.type) < kShortestLineBytes ||
      !to.has_whole_cache_lines(contiguous)) {
    return false;
  }
  Lines lines = lines_between(from, to.slice(dim_, {0, 1}), contiguous, last.dim_, scratch.lines);
  lines.non_temporal = non_temporal;
  lines.prefetch.result = result_prefetch(to, lines, 1, to.stride[std::max(dim_, last.dim_)]);
  tuning_.kernels->across_twice(lines, taps_between(from, to, outputs),
                                last.taps_between(from, to, last_outputs));
  return true;
}

/// Where the rows do not divide into lines, the last line moves back to overlap the one before.
void Pass::run_along(const Block& from, const Block& to, Span outputs, Scratch& scratch) const {
  const int64_t joined = along_->joined_rows();
  const int contiguous =
      joined == 1 ? dim_ : std::max(from.contiguous_from(), to.contiguous_from());
  const Line pitch{volume(from.size, dim_) * size_of(from.type),
                   volume(to.size, dim_) * size_of(to.type)};
  const int64_t rows = volume(to.size, contiguous) / volume(to.size, dim_);
  Lines lines = lines_between(from, to, contiguous, -1, scratch.lines);
  const int64_t runs = std::ssize(lines.lines);
  const int64_t each = ceil_div(rows, joined);
  if (std::ssize(scratch.lines) < runs * each) scratch.lines.resize(runs * each);
  for (int64_t run = runs - 1; run >= 0 && each > 1; --run) {
    const Line start = scratch.lines[run];
    for (int64_t i = 0; i < each; ++i) {
      const int64_t row = std::min(i * joined, rows - joined);
      scratch.lines[run * each + i] = {start.from + row * pitch.from, start.to + row * pitch.to};
    }
  }
  lines.lines = std::span(scratch.lines).first(runs * each);
  lines.length = joined * volume(to.size, dim_);
  // Bytes are stored in pieces too small to prefetch with each.
  if (from.type != DType::kUInt8) lines.prefetch.result = result_prefetch(to, lines, kGroupLines);
  tuning_.kernels->along(lines, along_->of(outputs));
}

/// The inputs of even one output can be far larger than a tile, so they are copied part by part.
void Pass::run_imported(const Block& from, const Block& to, Span outputs, bool non_temporal,
                        Scratch& scratch) const {
  for (int dim = 0; dim < kBlockRank; ++dim) {
    if (volume(from.size) * size_of(in_type_) <= 2 * tuning_.tile_bytes) break;
    if (dim == dim_ || to.size[dim] == 1 || (dim == kInnerDim && !taps_)) continue;
    const int64_t middle = to.size[dim] / 2;
    for (const Span half : {Span{0, middle}, Span{middle, to.size[dim]}}) {
      run_imported(from.slice(dim, half), to.slice(dim, half), outputs, non_temporal, scratch);
    }
    return;
  }
  const Block dense = Block::dense(scratch.imported, in_type_, from.size);
  transfer(from, dense, in_type_, false, *tuning_.kernels, scratch);
  run(dense, to, outputs, non_temporal, scratch);
}

/// Transposes a group of lines at a time, in stretches that stay in the cache.
void Pass::run_transposed(const Block& from, const Block& to, Span outputs,
                          Scratch& scratch) const {
  const KernelSet& kernels = *tuning_.kernels;
  const int64_t inner = volume(to.size, dim_ + 1);
  const int64_t in_pixel = inner * size_of(from.type);
  const int64_t out_pixel = inner * size_of(to.type);
  const int64_t lanes = kernels.vector_bytes / std::min(size_of(from.type), size_of(to.type));

  // Repeating the last line fills the last vector, and only writes that line again.
  const std::size_t count = lines_between(from, to, dim_, -1, scratch.lines).lines.size();
  const int64_t padded = round_up(static_cast<int64_t>(count), lanes);
  if (std::ssize(scratch.lines) < padded) scratch.lines.resize(padded);
  std::fill(scratch.lines.data() + count, scratch.lines.data() + padded, scratch.lines[count - 1]);

  const int64_t group_elements = kPairVectors * kernels.vector_bytes / size_of(in_type_);
  const int64_t group =
      columns_ ? lanes
               : lanes * even_piece(padded / lanes, ceil_div(group_elements, inner * lanes));
  const int64_t stretch = even_piece(outputs.size(), longest_stretch(group * in_pixel));

  const int64_t first_input = inputs(outputs).begin;
  for (int64_t first = 0; first < padded; first += group) {
    const int64_t width = std::min(group, padded - first);
    const auto lines = std::span(scratch.lines).subspan(first, width);
    for (int64_t begin = outputs.begin; begin < outputs.end; begin += stretch) {
      const Span made{begin, std::min(begin + stretch, outputs.end)};
      const Span read = reach_.of(made);
      const int64_t in_bytes = columns_ ? 0 : read.size() * in_pixel * width;
      std::byte* in_columns = scratch.columns.get(in_bytes + made.size() * out_pixel * width);
      std::byte* out_columns = in_columns + in_bytes;
      const Lines rows{.from = from.data + (read.begin - first_input) * in_pixel,
                       .to = in_columns,
                       .from_type = from.type,
                       .to_type = from.type,
                       .lines = lines,
                       .length = read.size() * inner};
      if (columns_) {
        kernels.bytes_to_columns(
            rows, columns_->of(made, read.begin, inner, kernels.vector_bytes, scratch));
      } else {
        const Line whole;
        kernels.lines_to_columns(rows);
        kernels.across({in_columns, out_columns, from.type, to.type, {&whole, 1}, inner * width},
                       taps_->of(made, read.begin, in_pixel * width, out_pixel * width));
      }
      kernels.columns_to_lines({.from = out_columns,
                                .to = to.data + (begin - outputs.begin) * out_pixel,
                                .from_type = to.type,
                                .to_type = to.type,
                                .lines = lines,
                                .length = made.size() * inner});
    }
  }
}

/// Returns a number of outputs. One input of all transposed lines takes `column_bytes`.
int64_t Pass::longest_stretch(int64_t column_bytes) const {
  // AVX-512 takes twice the lines at once, and gains a sixth if each is also twice as long.
  const double stretch_bytes =
      tuning_.kernels->vector_bytes < 64 || columns_ ? 48 << 10 : 192 << 10;
  const double kept_inputs = columns_ ? 0 : 1 / profile_.growth();
  const double fitting = stretch_bytes / static_cast<double>(column_bytes) / (1 + kept_inputs);
  // Neighbouring stretches both transpose the inputs that they share.
  const double worthwhile = 6 * (profile_.uses() - 1);
  return static_cast<int64_t>(std::max({fitting, worthwhile, 16.0}));
}

}  // namespace tenscale::detail::cpu
