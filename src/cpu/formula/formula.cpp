// A resize of one axis by its formula. It makes a few rows at a time, and applies them to each
// line. Highway includes this file again for each instruction set, so that the sums are fused
// exactly if those of the tables' kernels are.
#include <vector>

#include "base/parallel.h"
#include "cpu/backend.h"
#include "cpu/kernels/prelude.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/formula/formula.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenscale::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// The destinations, or the inputs of a wide row, that are taken at once.
constexpr int64_t kChunk = 1024;
/// The lines that share one evaluation of the rows.
constexpr int64_t kMostLines = 64;

template <class Sum>
HWY_INLINE Sum multiply_add(Sum a, Sum b, Sum c) {
  const hn::CappedTag<Sum, 1> d;
  return GetLane(MulAdd(Set(d, a), Set(d, b), Set(d, c)));
}

/// One non-zero entry of the matrix. The offset is in elements, and the place within the chunk.
template <class Sum>
struct Entry {
  int64_t offset;
  int32_t place;
  Sum weight;
};

/// Some destinations of some lines.
struct Work {
  const FormulaProblem& problem;
  const Operands& operands;
  Span destinations;
  Span lines;

  template <class T>
  [[nodiscard]] const T* source(int64_t line) const {
    return static_cast<const T*>(operands.source) + problem.lines.in.offset(line);
  }
  template <class T>
  [[nodiscard]] T* destination(int64_t line) const {
    return static_cast<T*>(operands.destination) + problem.lines.out.offset(line) +
           (destinations.begin - problem.destinations.begin) * problem.destination_stride;
  }
  [[nodiscard]] int64_t offset_of(int64_t source) const {
    return (source - problem.sources.begin) * problem.source_stride;
  }

  /// `sums` holds the destinations of each line in turn.
  template <class Sum>
  void store(const Sum* sums) const {
    visit_type(problem.out_type, [&]<class T>(T /*element*/) {
      const int64_t stride = problem.destination_stride;
      for (int64_t line = lines.begin; line < lines.end; ++line) {
        T* to = destination<T>(line);
        for (int64_t i = 0; i < destinations.size(); ++i) to[i * stride] = narrow<T>(*sums++);
      }
    });
  }

  /// Copies each line's first destination to its others.
  void repeat_first() const {
    visit_size(size_of(problem.out_type), [&]<class T>(T /*element*/) {
      const int64_t stride = problem.destination_stride;
      for (int64_t line = lines.begin; line < lines.end; ++line) {
        T* to = destination<T>(line);
        const T value = *to;
        for (int64_t i = destinations.size() - 1; i > 0; --i) to[i * stride] = value;
      }
    });
  }
};

HWY_FLATTEN void pick(const Work& work) {
  const FormulaProblem problem = work.problem;
  std::array<int64_t, kChunk> offsets;
  const int64_t count = work.destinations.size();
  for (int64_t i = 0; i < count; ++i) {
    const FormulaRow<Formula::Kind::kPick> row(problem.formula, work.destinations.begin + i,
                                               problem.in_size);
    offsets[i] = work.offset_of(row.inputs().begin);
  }
  visit_size(size_of(problem.in_type), [&]<class T>(T /*element*/) {
    for (int64_t line = work.lines.begin; line < work.lines.end; ++line) {
      const T* from = work.source<T>(line);
      T* to = work.destination<T>(line);
      for (int64_t i = 0; i < count; ++i) to[i * problem.destination_stride] = from[offsets[i]];
    }
  });
}

template <class Sum, class T>
HWY_NOINLINE void add_entries(std::span<const Entry<Sum>> entries, const T* from, Sum* sums) {
  for (const Entry<Sum>& entry : entries) {
    sums[entry.place] =
        multiply_add(entry.weight, widen<Sum>(from[entry.offset]), sums[entry.place]);
  }
}

template <class Sum>
HWY_NOINLINE void add_entries(const Work& work, std::span<const Entry<Sum>> entries, Sum* sums) {
  visit_type(work.problem.in_type, [&]<class T>(T /*element*/) {
    for (int64_t line = work.lines.begin; line < work.lines.end; ++line) {
      add_entries(entries, work.source<T>(line), sums);
      sums += work.destinations.size();
    }
  });
}

/// Goes through the rows in order, which adds each destination's terms in ascending order in either
/// direction. `wide_sums` has those of all rows if they are wide.
template <class Row, class Sum>
HWY_FLATTEN void weigh(const Work& work, std::span<const double> wide_sums) {
  const FormulaProblem problem = work.problem;
  const Formula& formula = problem.formula;
  const Span made = work.destinations;
  const bool is_forward = problem.direction == Direction::kForward;
  const Span rows = is_forward ? made : problem.rows_near(made);
  std::vector<Sum> sums(made.size() * work.lines.size());
  // A row adds at most a chunk of entries.
  std::array<Entry<Sum>, 2 * kChunk> entries;
  std::array<double, kChunk> weights;
  int64_t count = 0;
  for (int64_t output = rows.begin; output < rows.end; ++output) {
    const Row row(formula, output, problem.in_size);
    Span inputs = row.inputs();
    const Span kept =
        is_forward ? inputs
                   : Span{std::max(inputs.begin, made.begin), std::min(inputs.end, made.end)};
    if (!wide_sums.empty()) inputs = kept;
    double sum = 0;
    for (int64_t j = inputs.begin; j < inputs.end; ++j) {
      sum += weights[j - inputs.begin] = row.weight(formula, j);
    }
    if (!wide_sums.empty()) sum = wide_sums[output];
    for (int64_t j = kept.begin; j < kept.end; ++j) {
      const auto weight = static_cast<Sum>(normalized(weights[j - inputs.begin], sum));
      entries[count] = {work.offset_of(is_forward ? j : output),
                        static_cast<int32_t>((is_forward ? output : j) - made.begin), weight};
      count += weight != 0 ? 1 : 0;
    }
    if (count < kChunk && output + 1 < rows.end) continue;
    add_entries<Sum>(work, std::span(entries).first(std::exchange(count, 0)), sums.data());
  }
  work.store(sums.data());
}

/// The weights of inputs `first` and `first + 1`.
template <class Sum>
struct Blend {
  int64_t first;
  std::array<Sum, 2> weights;
};

template <class Sum>
HWY_NOINLINE HWY_FLATTEN void make_blends(const Formula formula, Span rows, Blend<Sum>* blends) {
  for (int64_t output = rows.begin; output < rows.end; ++output) {
    const Position x = formula.coordinates(output);
    std::array distances{x.fraction, 1 - x.fraction};
    // Only a distance that is nearly whole can be snapped. The weights add up to exactly 1.
    if (HWY_UNLIKELY(x.fraction != 0 && std::min(distances[0], distances[1]) < 1e-9)) {
      const Ruler ruler = formula.filter.around(x, kMaxLength).ruler;
      distances = {-ruler.distance(0), ruler.distance(1)};
    }
    *blends++ = {x.pixel, {static_cast<Sum>(1 - distances[0]), static_cast<Sum>(1 - distances[1])}};
  }
}

/// Gives the bits of `weigh` for a plain linear filter, several times as fast. Every row must have
/// both of its inputs within the axis.
template <class Sum>
HWY_FLATTEN void blend(const Work& work, Span rows) {
  const Span made = work.destinations;
  const int64_t stride = work.problem.source_stride;
  std::vector<Sum> all_sums(made.size() * work.lines.size());
  std::array<Blend<Sum>, kChunk> blends;
  for (int64_t begin = rows.begin; begin < rows.end; begin += kChunk) {
    const int64_t count = std::min(kChunk, rows.end - begin);
    make_blends(work.problem.formula, {begin, begin + count}, blends.data());
    visit_type(work.problem.in_type, [&]<class T>(T /*element*/) {
      const auto add = [](Sum weight, const T& value, Sum sum) {
        return weight == 0 ? sum : multiply_add(weight, widen<Sum>(value), sum);
      };
      for (int64_t line = 0; line < work.lines.size(); ++line) {
        const T* from = work.source<T>(work.lines.begin + line);
        const int64_t origin = work.offset_of(0);
        Sum* sums = &all_sums[line * made.size()];
        for (int64_t i = 0; i < count && work.problem.direction == Direction::kForward; ++i) {
          const auto& [first, weights] = blends[i];
          const int64_t at = origin + first * stride;
          sums[i] = add(weights[1], from[at + stride], add(weights[0], from[at], 0));
        }
        for (int64_t i = 0; i < count && work.problem.direction == Direction::kBackward; ++i) {
          for (int k = 0; k < 2; ++k) {
            const int64_t place = blends[i].first + k - made.begin;
            if (place < 0 || place >= made.size()) continue;
            sums[place] =
                add(blends[i].weights[k], from[origin + (begin + i) * stride], sums[place]);
          }
        }
      }
    });
  }
  work.store(all_sums.data());
}

/// Backward, all inputs that lie well within one wide cell get the same value.
bool is_within_cell(const Work& work) {
  const FormulaProblem& problem = work.problem;
  const Span made = work.destinations;
  const Span rows = problem.rows_near(made);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Span inputs =
        FormulaRow<Formula::Kind::kCells>(problem.formula, row, problem.in_size).inputs();
    if (inputs.begin < made.begin && inputs.end > made.end) return true;
  }
  return false;
}

template <class Row, class Sum>
void weigh_as(const Work& work, std::span<const double> wide_sums) {
  const FormulaProblem& problem = work.problem;
  const Formula& formula = problem.formula;
  const bool is_filter = formula.kind == Formula::Kind::kFilter;
  if (!wide_sums.empty() && !is_filter && is_within_cell(work)) {
    Work first = work;
    first.destinations.end = first.destinations.begin + 1;
    weigh<Row, Sum>(first, wide_sums);
    return work.repeat_first();
  }
  const StretchedFilter& filter = formula.filter;
  const Span rows = problem.direction == Direction::kForward ? work.destinations
                                                             : problem.rows_near(work.destinations);
  const bool is_linear = is_filter && filter.filter.shape == Filter::Shape::kTriangle &&
                         filter.stretch == 1 && !filter.rounds_ends;
  const bool is_inside = is_linear && rows.size() > 0 &&
                         formula.coordinates(rows.begin).pixel >= 0 &&
                         formula.coordinates(rows.end - 1).pixel + 1 < problem.in_size;
  is_inside ? blend<Sum>(work, rows) : weigh<Row, Sum>(work, wide_sums);
}

/// The sum of `term(i)` below `count`, in parts that do not wait for one another.
template <class Term>
HWY_INLINE double sum_in_parts(int64_t count, Term term) {
  constexpr int64_t kParts = 8;
  std::array<double, kParts> parts{};
  int64_t i = 0;
  for (; i + kParts <= count; i += kParts) {
#pragma GCC unroll 8
    for (int64_t k = 0; k < kParts; ++k) parts[k] += term(i + k);
  }
  double sum = 0;
  for (; i < count; ++i) sum += term(i);
  for (const double part : parts) sum += part;
  return sum;
}

/// Calls `use(first, weights)` for each chunk of a wide row, and returns the sum of its weights.
template <class Row, class Use>
HWY_INLINE double for_each_chunk(const FormulaProblem& problem, int64_t output, Use use) {
  const Row row(problem.formula, output, problem.in_size);
  const Span inputs = row.inputs();
  std::array<double, kChunk> weights;
  double sum = 0;
  for (int64_t first = inputs.begin; first < inputs.end; first += kChunk) {
    const int64_t count = std::min(kChunk, inputs.end - first);
    // Inside a cell all weights are 1, which the second chunk has left there.
    const bool is_known = problem.formula.kind != Formula::Kind::kFilter &&
                          first > inputs.begin + kChunk && first + count < inputs.end;
    for (int64_t k = 0; k < count && !is_known; ++k)
      weights[k] = row.weight(problem.formula, first + k);
    sum += is_known ? kChunk : sum_in_parts(count, [&](int64_t k) { return weights[k]; });
    use(first, std::span<const double>(weights).first(count));
  }
  return sum;
}

template <class Row>
HWY_FLATTEN void sum_wide_row(const Work& work) {
  const FormulaProblem& problem = work.problem;
  std::array<double, kMostLines> sums{};
  const auto add = [&](int64_t first, std::span<const double> weights) {
    visit_type(problem.in_type, [&]<class T>(T /*element*/) {
      const int64_t stride = problem.source_stride;
      for (int64_t line = work.lines.begin; line < work.lines.end; ++line) {
        const T* from = work.source<T>(line) + work.offset_of(first);
        sums[line - work.lines.begin] += sum_in_parts(std::ssize(weights), [&](int64_t k) {
          return weights[k] == 0 ? 0 : weights[k] * widen<double>(from[k * stride]);
        });
      }
    });
  };
  const double total = for_each_chunk<Row>(problem, work.destinations.begin, add);
  for (double& sum : sums) sum = normalized(sum, total);
  work.store(sums.data());
}

class FormulaResize final : public Operation {
 public:
  explicit FormulaResize(const FormulaProblem& problem) : problem_(problem) {
    if (!problem.has_wide_rows() || problem.direction == Direction::kForward) return;
    visit_rows(problem.formula, [&]<class Row>(Row /*kind*/) {
      for (int64_t output = 0; output < problem.out_size; ++output) {
        wide_sums_.push_back(for_each_chunk<Row>(problem, output, [](int64_t, auto) {}));
      }
    });
  }

  void run(const Operands& operands, const Context& context) const override {
    const bool sums_wide_rows = problem_.has_wide_rows() && wide_sums_.empty();
    const Span all = problem_.destinations;
    const int64_t length = sums_wide_rows ? 1 : kChunk;
    const int64_t chunks = ceil_div(all.size(), length);
    const int64_t lines = problem_.lines.count;
    const bool threaded =
        lines * (problem_.sources.size() + all.size()) >= Tuning().threaded_bytes / 16;
    parallel_for(
        chunks * ceil_div(lines, kMostLines), threaded, context, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            const Span within = piece(i % chunks, length, all.size());
            const Work work{problem_,
                            operands,
                            {all.begin + within.begin, all.begin + within.end},
                            piece(i / chunks, kMostLines, lines)};
            visit_rows(problem_.formula, [&]<class Row>(Row /*kind*/) {
              if (problem_.arithmetic == Arithmetic::kCopy) return pick(work);
              if (sums_wide_rows) return sum_wide_row<Row>(work);
              problem_.arithmetic == Arithmetic::kFloat ? weigh_as<Row, float>(work, wide_sums_)
                                                        : weigh_as<Row, double>(work, wide_sums_);
            });
          }
        });
  }

  [[nodiscard]] std::size_t bytes() const override { return wide_sums_.size() * sizeof(double); }

 private:
  FormulaProblem problem_;
  std::vector<double> wide_sums_;
};

std::unique_ptr<Operation> prepare(const FormulaProblem& problem) {
  return std::make_unique<FormulaResize>(problem);
}

}  // namespace
}  // namespace tenscale::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenscale::detail::cpu {

HWY_EXPORT(prepare);

std::unique_ptr<Operation> prepare_formula(const FormulaProblem& problem) {
  return HWY_DYNAMIC_DISPATCH(prepare)(problem);
}

}  // namespace tenscale::detail::cpu
#endif
