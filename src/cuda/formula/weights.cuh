// The weights of a formula, as the kernels ask for them. `of(destination)` gives a row, which has
// `sources()` and is called with one of those.
#pragma once

#include "problem/formula_problem.h"

namespace tenscale::detail::cuda {

/// A FormulaRow that lies away from the ends of the axis, for a filter whose shape is known when it
/// is compiled. It has the same weights for half the work. A triangle `kIsLinear` if it is not
/// stretched.
template <Filter::Shape kShape, bool kIsLinear = false>
class InnerRow {
 public:
  __device__ InnerRow(const Formula& formula, int64_t output, int64_t in_size)
      : sampling_(known(formula).around(formula.coordinates(output), in_size)) {}

  __device__ Span inputs() const { return sampling_.inputs; }

  template <class Real>
  __device__ double weight(const Formula& formula, int64_t input) const {
    const auto place = static_cast<int32_t>(input - sampling_.origin);
    return known(formula).filter.template operator()<Real>(sampling_.ruler.distance(place));
  }

  template <class Real>
  __device__ double sum(const Formula& formula) const {
    if (kIsLinear) return 1;
    double total = 0;
    for (int64_t j = inputs().begin; j < inputs().end; ++j) total += weight<Real>(formula, j);
    return total;
  }

 private:
  __device__ static StretchedFilter known(const Formula& formula) {
    StretchedFilter filter = formula.filter;
    filter.filter.shape = kShape;
    filter.border = Border::kReplicate;
    filter.rounds_ends = false;
    if (kIsLinear) filter.squeeze = filter.reach = 1;
    return filter;
  }

  Sampling sampling_;
};

/// Calls `visitor(type_identity<InnerRow>)`, for a shape that `inner_stretch` takes.
template <class Visitor>
void visit_inner_rows(const StretchedFilter& filter, Visitor visitor) {
  using enum Filter::Shape;
  if (filter.filter.shape == kKeys) return visitor(std::type_identity<InnerRow<kKeys>>());
  if (filter.filter.shape == kLanczos) return visitor(std::type_identity<InnerRow<kLanczos>>());
  if (filter.stretch != 1) return visitor(std::type_identity<InnerRow<kTriangle>>());
  visitor(std::type_identity<InnerRow<kTriangle, true>>());
}

/// The weights of a forward resize, before they are normalised. Sines are taken in `Real`.
template <class FormulaRow, class Real>
struct ForwardWeights {
  static constexpr bool kNormalizes = true;

  struct Row {
    const Formula& formula;
    FormulaRow row;

    __device__ Span sources() const { return row.inputs(); }
    __device__ double operator()(int64_t input) const {
      return row.template weight<Real>(formula, input);
    }
  };

  FormulaProblem problem;

  __device__ Row of(int64_t output) const {
    return {problem.formula, {problem.formula, output, problem.in_size}};
  }

  /// Only a portable formula has to give the bits of a table, which divides.
  __device__ auto normalizer(double sum) const {
    const bool divides = sum == 1 || sum == 0 || problem.formula.is_portable();
    const double inverse = divides ? 1 : 1 / sum;
    return [=](double weight) { return divides ? normalized(weight, sum) : weight * inverse; };
  }
};

/// The transposed weights. Some at the ends of a row are zero.
template <class FormulaRow, class Real>
struct BackwardWeights {
  static constexpr bool kNormalizes = false;

  struct Row {
    const BackwardWeights& all;
    int64_t input;
    Span outputs;

    __device__ Span sources() const { return outputs; }
    __device__ double operator()(int64_t output) const {
      const Formula& formula = all.problem.formula;
      const FormulaRow row(formula, output, all.problem.in_size);
      if (input < row.inputs().begin || input >= row.inputs().end) return 0;
      const double sum =
          all.wide_sums != nullptr ? all.wide_sums[output] : row.template sum<Real>(formula);
      return normalized(row.template weight<Real>(formula, input), sum);
    }
  };

  FormulaProblem problem;
  /// The sums of all forward rows, if those are wide.
  const double* wide_sums;

  __device__ Row of(int64_t input) const {
    return {*this, input, problem.rows_near({input, input + 1})};
  }

  __device__ auto normalizer(double /*sum*/) const {
    return [](double weight) { return weight; };
  }
};

}  // namespace tenscale::detail::cuda
