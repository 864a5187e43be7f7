#include "cpu/weighted/block.h"

#include <algorithm>

#include "base/scalar.h"
#include "cpu/weighted/prefetching.h"

namespace tenscale::detail::cpu {
namespace {

/// The general case, one element at a time.
template <class Sum, class From, class To>
void transfer_strided(const Lines& lines, int64_t count, int64_t from_stride, int64_t to_stride) {
  for (const Line& line : lines.lines) {
    const std::byte* from = lines.from + line.from;
    std::byte* to = lines.to + line.to;
    for (int64_t i = 0; i < count; ++i, from += from_stride, to += to_stride) {
      *reinterpret_cast<To*>(to) = narrow<To>(widen<Sum>(*reinterpret_cast<const From*>(from)));
    }
  }
}

auto strided_transfer_for(DType from, DType to, DType sum_type) {
  if (from == to) {
    return visit_size(size_of(to),
                      []<class T>(T /*element*/) { return transfer_strided<T, T, T>; });
  }
  const auto with = [&]<class Sum>(Sum /*sum*/) {
    return visit_type(from != sum_type ? from : to, [&]<class T>(T /*element*/) {
      return from != sum_type ? transfer_strided<Sum, T, Sum> : transfer_strided<Sum, Sum, T>;
    });
  };
  return sum_type == DType::kFloat32 ? with(float{}) : with(double{});
}

}  // namespace

Block Block::dense(Buffer& buffer, DType type, const Extents& size, int aligned_dim) {
  constexpr int64_t kLoadBytes = 32;
  Block block{.type = type, .size = size};
  int64_t bytes = size_of(type);
  for (int dim = kInnerDim; dim >= 0; --dim) {
    if (dim == aligned_dim) bytes = round_up(bytes, kLoadBytes);
    block.stride[dim] = bytes;
    bytes *= size[dim];
  }
  block.data = buffer.get(bytes);
  return block;
}

int Block::contiguous_from() const {
  int64_t bytes = size_of(type);
  for (int dim = kInnerDim; dim >= 0; --dim) {
    if (size[dim] != 1 && stride[dim] != bytes) return dim + 1;
    bytes *= size[dim];
  }
  return 0;
}

bool Block::has_whole_cache_lines(int first) const {
  int64_t bits = reinterpret_cast<intptr_t>(data) | volume(size, first) * size_of(type);
  for (int dim = 0; dim < first; ++dim) bits |= size[dim] > 1 ? stride[dim] : 0;
  return bits % kCacheLine == 0;
}

Lines lines_between(const Block& from, const Block& to, int end, int skipped,
                    std::vector<Line>& storage) {
  std::size_t total = 1;
  for (int dim = 0; dim < end; ++dim) total *= dim == skipped ? 1 : to.size[dim];
  if (storage.size() < total) storage.resize(total);
  storage[0] = {};
  // Each further dimension repeats the list so far, moved by its strides.
  std::size_t count = 1;
  for (int dim = end - 1; dim >= 0; --dim) {
    if (dim == skipped) continue;
    Line* next = storage.data() + count;
    Line moved;
    for (int64_t index = 1; index < to.size[dim]; ++index) {
      moved = {moved.from + from.stride[dim], moved.to + to.stride[dim]};
      for (const Line& line : std::span(storage).first(count)) {
        *next++ = {line.from + moved.from, line.to + moved.to};
      }
    }
    count *= to.size[dim];
  }
  return {from.data,           to.data, from.type, to.type, std::span(storage).first(total),
          volume(to.size, end)};
}

void transfer(const Block& from, const Block& to, DType sum_type, bool non_temporal,
              const KernelSet& kernels, Scratch& scratch) {
  constexpr int64_t kShortestVectorLine = 4;
  const int contiguous = std::max(from.contiguous_from(), to.contiguous_from());
  const bool is_copy = from.type == to.type;
  if (volume(to.size, contiguous) >= kShortestVectorLine &&
      (is_copy || convert_takes(from.type, to.type, sum_type))) {
    Lines lines = lines_between(from, to, contiguous, -1, scratch.lines);
    lines.non_temporal = non_temporal;
    lines.prefetch.result = result_prefetch(to, lines, 1);
    return is_copy ? kernels.copy(lines) : kernels.convert(lines, sum_type);
  }
  const auto longest =
      static_cast<int>(std::max_element(to.size.begin(), to.size.end()) - to.size.begin());
  const auto run = strided_transfer_for(from.type, to.type, sum_type);
  run(lines_between(from, to, kBlockRank, longest, scratch.lines), to.size[longest],
      from.stride[longest], to.stride[longest]);
}

}  // namespace tenscale::detail::cpu
