#include "cpu/pass.h"

#include <algorithm>

namespace tenscale::detail::cpu {
namespace {

template <class Sum>
std::vector<Tap<Sum>> non_zero_taps(const Taps& taps, std::vector<std::uint32_t>& bounds) {
  std::vector<Tap<Sum>> list(taps.total_count());
  bounds.resize(taps.rows() + 1);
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

}  // namespace

Pass::Pass(const ResizedAxis& axis, int dim, DType sum_type, const Tuning& tuning)
    : dim_(dim), sum_type_(sum_type), tuning_(tuning), profile_(axis.whole), reach_(axis.taps) {
  if (sum_type == DType::kFloat32) {
    taps_ = non_zero_taps<float>(axis.taps, bounds_);
  } else {
    taps_ = non_zero_taps<double>(axis.taps, bounds_);
  }
}

std::size_t Pass::bytes() const {
  const auto bytes_of = [](const auto& list) { return std::span(list).size_bytes(); };
  return std::visit(bytes_of, taps_) + 3 * bytes_of(bounds_);
}

/// `across` needs lines that fill vectors. Shorter ones are lengthened by laying many side by side.
bool Pass::is_transposed(const Block& to) const {
  constexpr int64_t kFewestLines = 3;
  return volume(to.size, dim_ + 1) < tuning_.shortest_line &&
         volume(to.size) >= kFewestLines * volume(to.size, dim_);
}

bool Pass::can_use(const Block& block, bool transposed) const {
  const int contiguous = block.contiguous_from();
  if (transposed) return block.type == sum_type_ && contiguous <= dim_;
  if (block.type != sum_type_ && !across_converts(block.type, sum_type_)) return false;
  return contiguous <= dim_ + 1 || volume(block.size, contiguous) >= tuning_.shortest_line;
}

AcrossTaps Pass::taps_of(Span outputs, int64_t first_input, int64_t from_pitch,
                         int64_t to_pitch) const {
  return {sum_type_,
          std::visit([](const auto& list) -> const void* { return list.data(); }, taps_),
          std::span(bounds_).subspan(outputs.begin, outputs.size() + 1),
          first_input,
          from_pitch,
          to_pitch};
}

void Pass::run(const Block& from, const Block& to, Span outputs, bool stream,
               Scratch& scratch) const {
  const bool transposed = is_transposed(to);
  if (!can_use(from, transposed)) return run_imported(from, to, outputs, stream, scratch);
  const bool converts_twice = from.type != sum_type_ && to.type != sum_type_;
  if (!can_use(to, transposed) || converts_twice || (transposed && stream)) {
    const Block dense = Block::dense(scratch.exported, sum_type_, to.size);
    run(from, dense, outputs, false, scratch);
    return transfer(dense, to, sum_type_, stream, *tuning_.kernels, scratch);
  }
  if (transposed) return run_transposed(from, to, outputs, scratch);
  const int contiguous = std::max({from.contiguous_from(), to.contiguous_from(), dim_ + 1});
  Lines lines = lines_between(from, to, contiguous, dim_, scratch.lines);
  lines.stream = stream;
  tuning_.kernels->across(
      lines, taps_of(outputs, inputs(outputs).begin, from.stride[dim_], to.stride[dim_]));
}

/// The inputs of even one output can be far larger than a tile, so they are copied part by part.
void Pass::run_imported(const Block& from, const Block& to, Span outputs, bool stream,
                        Scratch& scratch) const {
  for (int dim = 0; dim < kBlockRank; ++dim) {
    if (volume(from.size) * size_of(sum_type_) <= 2 * tuning_.tile_bytes) break;
    if (dim == dim_ || to.size[dim] == 1) continue;
    const int64_t middle = to.size[dim] / 2;
    for (const Span half : {Span{0, middle}, Span{middle, to.size[dim]}}) {
      run_imported(from.slice(dim, half), to.slice(dim, half), outputs, stream, scratch);
    }
    return;
  }
  const Block dense = Block::dense(scratch.imported, sum_type_, from.size);
  transfer(from, dense, sum_type_, false, *tuning_.kernels, scratch);
  run(dense, to, outputs, stream, scratch);
}

/// Takes a group of lines at a time, and of those a stretch that stays in the first-level cache.
void Pass::run_transposed(const Block& from, const Block& to, Span outputs,
                          Scratch& scratch) const {
  constexpr int64_t kGroupVectors = 4;
  constexpr double kStretchBytes = 20 << 10;
  const KernelSet& kernels = *tuning_.kernels;
  const int64_t element = size_of(sum_type_);
  const int64_t lanes = kernels.vector_bytes / element;
  const int64_t inner = volume(to.size, dim_ + 1);

  // Repeating the last line fills the last vector, and only writes that line again.
  const std::size_t count = lines_between(from, to, dim_, -1, scratch.lines).lines.size();
  const int64_t padded = round_up(static_cast<int64_t>(count), lanes);
  if (std::ssize(scratch.lines) < padded) scratch.lines.resize(padded);
  std::fill(scratch.lines.data() + count, scratch.lines.data() + padded, scratch.lines[count - 1]);

  const int64_t group = lanes * even_piece(padded / lanes, ceil_div(kGroupVectors, inner));
  const double fitting =
      kStretchBytes / static_cast<double>(group * inner * element) / (1 + 1 / profile_.growth());
  // Neighbouring stretches both transpose the inputs that they share.
  const double worthwhile = 6 * (profile_.width * profile_.growth() - 1);
  const int64_t stretch =
      even_piece(outputs.size(), static_cast<int64_t>(std::max({fitting, worthwhile, 16.0})));

  const int64_t first_input = inputs(outputs).begin;
  for (int64_t first = 0; first < padded; first += group) {
    const auto lines = std::span(scratch.lines).subspan(first, std::min(group, padded - first));
    const int64_t pitch = std::ssize(lines) * inner * element;
    for (int64_t begin = outputs.begin; begin < outputs.end; begin += stretch) {
      const Span made{begin, std::min(begin + stretch, outputs.end)};
      const Span read = reach_.of(made);
      std::byte* in_columns = scratch.columns.get((read.size() + made.size()) * pitch);
      std::byte* out_columns = in_columns + read.size() * pitch;
      const Line whole;
      kernels.lines_to_columns({from.data + (read.begin - first_input) * inner * element,
                                in_columns, sum_type_, sum_type_, lines, read.size() * inner});
      kernels.across({in_columns, out_columns, sum_type_, sum_type_, {&whole, 1}, pitch / element},
                     taps_of(made, read.begin, pitch, pitch));
      kernels.columns_to_lines({out_columns, to.data + (begin - outputs.begin) * inner * element,
                                sum_type_, sum_type_, lines, made.size() * inner});
    }
  }
}

}  // namespace tenscale::detail::cpu
