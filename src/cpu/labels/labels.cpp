// Resizes labels. Most outputs lie over one label, and only the others need a vote.
#include <algorithm>
#include <cstring>
#include <utility>

#include "base/parallel.h"
#include "cpu/backend.h"
#include "problem/vote.h"
#include "taps/reach.h"

namespace tenscale::detail::cpu {
namespace {

template <class Label>
class LabelResize final : public Operation {
 public:
  explicit LabelResize(const LabelProblem& problem)
      : problem_(problem), columns_(problem_.axes[2].resized), reach_(columns_.taps) {
    double taps = 1;
    for (const LabelAxis& axis : problem.axes) {
      taps *= static_cast<double>(axis.resized.taps.max_count());
      rows_ *= &axis == &problem.axes[2] ? problem.slabs.count : axis.resized.out_size();
    }
    slots_ = slots_for(taps, 1 << 20);
    for (int64_t input = 0, output = 0; input <= columns_.in_size; ++input) {
      while (output < reach_.rows() && reach_.end(output) <= input) ++output;
      outputs_before_.push_back(static_cast<int32_t>(output));
    }
  }

  void run(const Operands& operands, const Context& context) const override {
    const int64_t depth = problem_.axes[0].resized.out_size();
    const int64_t height = problem_.axes[1].resized.out_size();
    const bool threaded = rows_ * columns_.out_size() >= Tuning().threaded_bytes / 4;
    parallel_for(rows_, threaded, context, [&](int64_t begin, int64_t end) {
      Workspace space{std::vector<Tally<Label>>(slots_), {}, {}};
      for (int64_t row = begin; row < end; ++row) {
        const int64_t slab = row / height / depth;
        run_row(static_cast<const Label*>(operands.source) + problem_.slabs.in.offset(slab),
                static_cast<Label*>(operands.destination) + problem_.slabs.out.offset(slab),
                row / height % depth, row % height, space);
      }
    });
  }

  [[nodiscard]] std::size_t bytes() const override {
    std::size_t total = reach_.bytes() + bytes_of(outputs_before_);
    for (const LabelAxis& axis : problem_.axes) {
      total += axis.resized.taps.bytes() + bytes_of(axis.centres);
    }
    return total;
  }

 private:
  struct Workspace {
    std::vector<Tally<Label>> tallies;
    /// The input rows under one output row, with their weights.
    std::vector<std::pair<const Label*, double>> rows;
    /// For each input column, whether those rows differ in it, or the first differs from the next.
    std::vector<std::uint8_t> edges;
  };

  template <class Visit>
  void for_each_tap(int number, int64_t output, const Label* from, Visit visit) const {
    const ResizedAxis& axis = problem_.axes[number].resized;
    from += axis.taps.start(output) * axis.in_stride;
    for (const double weight : axis.taps.weights(output)) {
      if (weight != 0) visit(from, weight);
      from += axis.in_stride;
    }
  }

  [[nodiscard]] int64_t centre_offset(int axis, int64_t output) const {
    return problem_.axes[axis].centres[output] * problem_.axes[axis].resized.in_stride;
  }

  void mark_differences(const Label* one, const Label* other, int64_t count,
                        std::uint8_t* edges) const {
    const int64_t stride = columns_.in_stride;
    // Blocks of a fixed length become vector code.
    constexpr int64_t kBlock = 32;
    int64_t x = 0;
    for (; stride == 1 && x + kBlock <= count; x += kBlock) {
      std::array<std::uint8_t, kBlock> differs;
      for (int64_t i = 0; i < kBlock; ++i) differs[i] = one[x + i] != other[x + i] ? 1 : 0;
      for (int64_t i = 0; i < kBlock; ++i) edges[x + i] |= differs[i];
    }
    for (; x < count; ++x) edges[x] |= one[x * stride] != other[x * stride] ? 1 : 0;
  }

  void run_row(const Label* from, Label* to, int64_t z, int64_t y, Workspace& space) const {
    space.rows.clear();
    for_each_tap(0, z, from, [&](const Label* plane, double outer) {
      for_each_tap(1, y, plane, [&](const Label* row, double weight) {
        space.rows.emplace_back(row, outer * weight);
      });
    });
    const Label* centres = from + centre_offset(0, z) + centre_offset(1, y);
    const int64_t width = columns_.in_size;
    space.edges.assign(width, 0);
    mark_differences(centres, centres + columns_.in_stride, width - 1, space.edges.data());
    for (const auto& [row, weight] : space.rows) {
      if (row != centres) mark_differences(centres, row, width, space.edges.data());
    }

    to += z * problem_.axes[0].resized.out_stride + y * problem_.axes[1].resized.out_stride;
    const int64_t stride = columns_.out_stride;
    for (int64_t x = 0, edge = -1; x < columns_.out_size();) {
      const int64_t first = std::min(reach_.begin(x), width - 1);
      if (edge < first) {
        const void* found = std::memchr(&space.edges[first], 1, width - first);
        edge =
            found == nullptr ? width : static_cast<const std::uint8_t*>(found) - space.edges.data();
      }
      const int64_t end = outputs_before_[edge];
      if (end <= x) {
        to[x * stride] = winner(x, centres[centre_offset(2, x)], space);
        ++x;
        continue;
      }
      const Label label = centres[first * columns_.in_stride];
      if (stride == 1) std::fill(to + std::exchange(x, end), to + end, label);
      for (; x < end; ++x) to[x * stride] = label;
    }
  }

  Label winner(int64_t x, Label centre, Workspace& space) const {
    const std::span<const double> weights = columns_.taps.weights(x);
    const std::span rows = space.rows;
    const int64_t stride = columns_.in_stride;
    const int64_t first = columns_.taps.start(x) * stride;
    const auto each_tap = [=](auto cast) {
      for (const auto& [row, of_row] : rows) {
        const Label* label = row + first;
        for (const double weight : weights) {
          if (weight != 0) cast(*label, of_row * weight);
          label += stride;
        }
      }
    };
    if (has_majority(centre, each_tap)) return centre;
    Label found;
    return vote_among_few(centre, each_tap, found)
               ? found
               : vote(space.tallies.data(), slots_, centre, each_tap);
  }

  LabelProblem problem_;
  const ResizedAxis& columns_;
  Reach reach_;
  /// For each input column and the end, how many outputs read only columns before it.
  std::vector<int32_t> outputs_before_;
  int64_t rows_ = 1;
  int64_t slots_ = 2;
};

}  // namespace

std::unique_ptr<Operation> prepare_labels(const LabelProblem& problem) {
  return visit_label_type(problem.type, [&]<class T>(T /*label*/) -> std::unique_ptr<Operation> {
    return std::make_unique<LabelResize<T>>(problem);
  });
}

}  // namespace tenscale::detail::cpu
