#include "tenscale/identify.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/message.h"
#include "base/scalar.h"
#include "core/layout.h"
#include "core/resize_task.h"
#include "tenscale/resize.h"

namespace tenscale {
namespace {

using detail::visit_type;
using detail::widen;

/// A dense tensor of the result's shape and type.
class Result {
 public:
  Result(const ConstView& source, const Layout& layout, const Method& method, const Dims& axes,
         const Context& context)
      : type_(layout.dtype),
        count_(detail::element_count(layout.shape)),
        memory_(count_ * detail::size_of(type_)) {
    resize(source, {memory_.data(), layout}, {axes, {method}}, context);
  }

  /// The largest difference. A NaN equals only a NaN.
  [[nodiscard]] double distance(const Result& other) const {
    return largest(other, [](double a, double b) {
      if (a == b || (std::isnan(a) && std::isnan(b))) return 0.0;
      return std::isnan(a - b) ? HUGE_VAL : std::abs(a - b);
    });
  }

  [[nodiscard]] double largest_finite() const {
    return largest(*this,
                   [](double a, double /*same*/) { return std::isfinite(a) ? std::abs(a) : 0; });
  }

 private:
  template <class Measure>
  [[nodiscard]] double largest(const Result& other, Measure measure) const {
    return visit_type(type_, [&]<class T>(T /*element*/) {
      const auto* a = reinterpret_cast<const T*>(memory_.data());
      const auto* b = reinterpret_cast<const T*>(other.memory_.data());
      double most = 0;
      for (std::int64_t i = 0; i < count_; ++i) {
        most = std::max(most, measure(widen<double>(a[i]), widen<double>(b[i])));
      }
      return most;
    });
  }

  DType type_;
  std::int64_t count_;
  std::vector<std::byte> memory_;
};

struct Tolerances {
  /// Between two methods that count as the same.
  double same;
  /// Between a method and another library's rounding of it.
  double fits;
};

Tolerances tolerances_for(DType type, double largest) {
  if (type < DType::kFloat16) return {0, type == DType::kBool ? 0.0 : 1.0};
  const double last_place = type == DType::kBFloat16  ? 0x1p-7
                            : type == DType::kFloat16 ? 0x1p-10
                                                      : 0;
  return {std::max(last_place, 1e-6) * largest, std::max(last_place, 2e-4) * largest};
}

}  // namespace

std::vector<Match> identify(const ConstView& before, const ConstView& after, const Dims& axes,
                            const Context& context) {
  if (before.layout.device != Device::cpu() || after.layout.device != Device::cpu()) {
    detail::refuse("identify was given a tensor on a GPU; copy both to the CPU");
  }
  detail::check_other_axes_match("the resized tensor", after.layout.shape, before.layout.shape,
                                 detail::checked_axes(axes, before.layout.shape));
  const Layout layout = layout_like(after.layout, after.layout.shape);
  const Result target(after, layout, Method::nearest(), axes, context);
  const Tolerances tolerances = tolerances_for(layout.dtype, target.largest_finite());
  const auto result_of = [&](const Method& method) {
    return Result(before, layout, method, axes, context);
  };

  std::vector<Match> matches;
  for (const Method& method : detail::every_variant(std::ssize(axes))) {
    const auto picks = [&] {
      return make_task({DType::kUInt8, before.layout.shape}, {DType::kUInt8, layout.shape},
                       {axes, {method}}, detail::Direction::kForward)
          .picks();
    };
    if (layout.dtype == DType::kBool && !picks()) continue;
    if (context.poll != nullptr) context.poll();
    const Result result = result_of(method);
    const double error = result.distance(target);
    // Only groups with the same error can have the same result, so few are computed again.
    const auto group = std::find_if(matches.begin(), matches.end(), [&](const Match& match) {
      return (error == match.error || std::abs(error - match.error) <= tolerances.same) &&
             result.distance(result_of(match.methods[0])) <= tolerances.same;
    });
    Match& match = group == matches.end() ? matches.emplace_back(Match{{}, error}) : *group;
    match.methods.insert(error < match.error ? match.methods.begin() : match.methods.end(), method);
    match.error = std::min(match.error, error);
    match.fits = match.error <= tolerances.fits;
  }
  std::stable_sort(matches.begin(), matches.end(),
                   [](const Match& a, const Match& b) { return a.error < b.error; });
  return matches;
}

}  // namespace tenscale
