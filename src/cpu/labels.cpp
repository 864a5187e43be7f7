// Resizes labels by a vote under each output's taps.
#include <utility>

#include "base/parallel.h"
#include "cpu/backend.h"
#include "cpu/scalar.h"
#include "problem/vote.h"

namespace tenscale::detail::cpu {
namespace {

template <class Label>
class LabelResize final : public Operation {
 public:
  LabelResize(const ResizeProblem& problem, const Tuning& tuning)
      : slabs_(problem.outer),
        inner_(problem.inner),
        axes_(kMaxAxes - problem.axes.size()),
        threaded_(16 * problem.out_bytes() >= tuning.threaded_bytes) {
    for (ResizedAxis& absent : axes_) absent = {.taps = Taps::identity(1), .centre_taps = {0}};
    axes_.insert(axes_.end(), problem.axes.begin(), problem.axes.end());
    double taps = 1;
    for (const ResizedAxis& axis : axes_) taps *= static_cast<double>(axis.taps.max_count());
    slots_ = slots_for(taps, 1 << 20);
  }

  void run(const void* source, void* destination, const Context& context) const override {
    const int64_t height = axes_[1].out_size();
    const int64_t depth = axes_[0].out_size();
    parallel_for(slabs_.count * depth * height, threaded_, context,
                 [&](int64_t begin, int64_t end) {
                   std::vector<Tally<Label>> tallies(slots_);
                   for (int64_t row = begin; row < end; ++row) {
                     const int64_t slab = row / height / depth;
                     run_row(static_cast<const Label*>(source) + slabs_.in.offset(slab),
                             static_cast<Label*>(destination) + slabs_.out.offset(slab),
                             row / height % depth, row % height, tallies.data());
                   }
                 });
  }

  [[nodiscard]] std::size_t bytes() const override {
    std::size_t total = 0;
    for (const ResizedAxis& axis : axes_) total += 20 * axis.taps.total_count();
    return total;
  }

 private:
  template <class Visit>
  void for_each_tap(int axis, int64_t output, const Label* from, Visit visit) const {
    from += axes_[axis].taps.start(output) * axes_[axis].in_stride;
    for (const double weight : axes_[axis].taps.weights(output)) {
      if (weight != 0) visit(from, weight);
      from += axes_[axis].in_stride;
    }
  }

  [[nodiscard]] int64_t centre_offset(int axis, int64_t output) const {
    return (axes_[axis].taps.start(output) + axes_[axis].centre_taps[output]) *
           axes_[axis].in_stride;
  }

  void run_row(const Label* from, Label* to, int64_t z, int64_t y, Tally<Label>* tallies) const {
    std::vector<std::pair<const Label*, double>> rows;
    for_each_tap(0, z, from, [&](const Label* plane, double outer) {
      for_each_tap(1, y, plane, [&](const Label* row, double weight) {
        rows.emplace_back(row, outer * weight);
      });
    });
    const Label* centres = from + centre_offset(0, z) + centre_offset(1, y);
    to += z * axes_[0].out_stride + y * axes_[1].out_stride;
    for (int64_t x = 0; x < axes_[2].out_size(); ++x) {
      for (int64_t channel = 0; channel < inner_.size; ++channel) {
        const Label centre = centres[centre_offset(2, x) + channel * inner_.in_stride];
        to[x * axes_[2].out_stride + channel * inner_.out_stride] =
            vote(tallies, slots_, centre, [&](auto cast) {
              for (const auto& row : rows) {
                for_each_tap(
                    2, x, row.first + channel * inner_.in_stride,
                    [&](const Label* label, double weight) { cast(*label, row.second * weight); });
              }
            });
      }
    }
  }

  Slabs slabs_;
  Dim inner_;
  /// Always three.
  std::vector<ResizedAxis> axes_;
  bool threaded_;
  int64_t slots_ = 2;
};

}  // namespace

std::unique_ptr<Operation> prepare_labels(const ResizeProblem& problem, const Tuning& tuning) {
  return visit_type(problem.in_type, [&]<class T>(T /*label*/) -> std::unique_ptr<Operation> {
    // The core admits only integers.
    return std::make_unique<LabelResize<std::conditional_t<std::is_integral_v<T>, T, int64_t>>>(
        problem, tuning);
  });
}

}  // namespace tenscale::detail::cpu
