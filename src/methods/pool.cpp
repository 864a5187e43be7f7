// Average pooling. Only `translate_avg_pool` names this method, and it checks the options.
#include <algorithm>

#include "base/message.h"
#include "methods/family.h"
#include "methods/scaled_sizes.h"
#include "taps/rules.h"

namespace tenscale::detail {
namespace {

Rule make_rule(const MethodSpec& method, const AxisRequest& /*axis*/) {
  const auto kernel = static_cast<int64_t>(method.value("kernel"));
  const auto stride = static_cast<int64_t>(method.value("stride"));
  const auto padding = static_cast<int64_t>(method.value("padding"));
  auto fill = [=, divisor = method.value("divisor"),
               counts_padding = method.flag("count_include_pad")](int64_t output, Row& row) {
    const int64_t begin = output * stride - padding;
    const Span padded{begin, std::min(begin + kernel, row.in_size() + padding)};
    const Span inputs = visited(padded, row.in_size(), Border::kDrop);
    const int64_t count = std::max<int64_t>(counts_padding ? padded.size() : inputs.size(), 1);
    const double weight = 1 / (divisor != 0 ? divisor : static_cast<double>(count));
    row.add_all(inputs, [weight](int64_t /*input*/) { return weight; });
  };
  return {.fill = std::move(fill),
          .width = static_cast<double>(kernel),
          .step = static_cast<double>(stride)};
}

void check(const MethodSpec& method) {
  const double kernel = method.value("kernel");
  const double padding = method.value("padding");
  const auto is_length = [](double value) { return value >= 1 && value <= kMaxLength; };
  if (is_length(kernel) && is_length(method.value("stride")) && padding >= 0 &&
      2 * padding <= kernel)
    return;
  refuse("kernel is ", kernel, ", stride is ", method.value("stride"), " and padding is ", padding,
         "; the first two must be positive, and padding from 0 to half of the kernel");
}

}  // namespace

Family pool_family() {
  constexpr auto kNumber = Option::Type::kNumber;
  return {.prefix = "pool.",
          .modes = {{"average", Kind::kBox}},
          .options = {{"kernel", 1, kNumber},
                      {"stride", 1, kNumber},
                      {"padding", 0, kNumber},
                      {"divisor", 0, kNumber},
                      {"count_include_pad", 1}},
          .scaled_size = truncated_size<double>,
          .make_rule = make_rule,
          .check = check,
          .is_listed = false};
}

}  // namespace tenscale::detail
