#include "cuda/resize/plan/staged_threads.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tenscale::detail::cuda {
namespace {

/// Threads count through `groups` groups of lines, and then through `bundles` bundles.
struct Mapping {
  int64_t groups;
  int64_t bundles;
};

/// A block as lines along one dimension.
class BlockLines {
 public:
  BlockLines(const SharedBlock& block, int dim, double elements_per_bundle)
      : block_(block), dim_(dim), elements_per_bundle_(elements_per_bundle) {
    Extents size = block.size;
    size[dim] = 1;
    offsets_ = offsets_of(size, block.stride);
  }

  [[nodiscard]] int64_t count() const { return std::ssize(offsets_); }
  [[nodiscard]] std::uint16_t offset(int64_t line) const {
    return static_cast<std::uint16_t>(offsets_[line]);
  }

  /// How many turns the first warp's access takes, because it wants several words of one bank.
  [[nodiscard]] int64_t turns(const Mapping& mapping) const {
    const int shift = block_.element_bytes > 4 ? 3 : 2;
    const int64_t banks = kBankBytes >> shift;
    std::array<int64_t, kWarp> words{};
    std::array<int64_t, kWarp> last_word{};
    last_word.fill(-1);
    for (int64_t lane = 0, far = 0; far < count() && lane < kWarp; far += mapping.groups) {
      for (int64_t bundle = 0; bundle < mapping.bundles && lane < kWarp; ++bundle) {
        const int64_t moved =
            std::lround(static_cast<double>(bundle) * elements_per_bundle_) * block_.stride[dim_];
        for (int64_t line = far; line < far + mapping.groups && lane < kWarp; ++line, ++lane) {
          const int64_t word = (offsets_[std::min(line, count() - 1)] + moved) >> shift;
          if (std::exchange(last_word[word & (banks - 1)], word) != word) {
            ++words[word & (banks - 1)];
          }
        }
      }
    }
    return std::ranges::max(words);
  }

 private:
  const SharedBlock& block_;
  int dim_;
  double elements_per_bundle_;
  std::vector<int64_t> offsets_;
};

/// Neighbouring groups have neighbouring lines. A group that is short repeats its first.
std::vector<StagedLine> group_lines(const BlockLines& from, const BlockLines& to, int64_t each) {
  const int64_t groups = ceil_div(from.count(), each);
  std::vector<StagedLine> lines;
  lines.reserve(groups * each);
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t wanted = group; wanted < groups * each; wanted += groups) {
      const int64_t line = wanted < from.count() ? wanted : group;
      lines.push_back({from.offset(line), to.offset(line)});
    }
  }
  return lines;
}

}  // namespace

void plan_threads(const SharedBlock& from, const SharedBlock& to, StagedPass& pass,
                  Tables& tables) {
  const int64_t bundles = ceil_div(to.size[pass.dim], pass.per_bundle);
  const int64_t lines = StagedPass::kSums / pass.per_bundle;
  const double step = static_cast<double>(from.size[pass.dim] - pass.width) /
                      static_cast<double>(std::max<int64_t>(bundles - 1, 1));
  const BlockLines read(from, pass.dim, step);
  const BlockLines written(to, pass.dim, pass.per_bundle);
  const int64_t count = ceil_div(read.count(), lines);
  const auto tasks_of = [&](const Mapping& mapping) {
    return round_up(count, mapping.groups) * mapping.bundles;
  };

  // In instructions of a warp. Shared memory serves one turn for every four.
  const auto cost_of = [&](const Mapping& mapping) {
    const int64_t turns =
        pass.width * read.turns(mapping) + pass.per_bundle * written.turns(mapping);
    const int64_t each = 40 + (StagedPass::kSums + 2 * lines) * pass.width + 4 * lines * turns;
    const int64_t warps = ceil_div(tasks_of(mapping), kWarp);
    const int64_t with_idle = warps + round_up(warps, kBlockThreads / kWarp);
    return with_idle * (50 + ceil_div(bundles, mapping.bundles) * each);
  };
  Mapping best{};
  int64_t lowest = INT64_MAX;
  for (const int64_t wanted : {count, int64_t{8}, volume(to.size, pass.dim + 1)}) {
    const int64_t near = std::min(wanted, count);
    const int64_t filling = std::max<int64_t>(kBlockThreads / round_up(count, near), 1);
    for (const int64_t spread : {filling, std::max(2 * filling, kWarp / near)}) {
      const Mapping mapping{near, even_piece(bundles, spread)};
      if (const int64_t cost = cost_of(mapping); cost < lowest) {
        std::tie(best, lowest) = std::pair(mapping, cost);
      }
    }
  }

  pass.outputs = static_cast<int32_t>(to.size[pass.dim]);
  pass.bundles = static_cast<int32_t>(bundles);
  pass.from_step = static_cast<int32_t>(from.stride[pass.dim]);
  pass.to_step = static_cast<int32_t>(to.stride[pass.dim]);
  pass.groups = tables.add(group_lines(read, written, lines));
  pass.group_count = static_cast<int32_t>(count);
  pass.near_groups = best.groups;
  pass.near_bundles = best.bundles;
  pass.tasks = static_cast<int32_t>(tasks_of(best));
}

}  // namespace tenscale::detail::cuda
