// Brings size and scale tensors to the host.
#include <cstring>

#include "base/dtype.h"
#include "base/message.h"
#include "base/scalar.h"
#include "base/walk.h"
#include "core/layout.h"
#include "cuda/backend.h"
#include "tenscale/ops.h"

namespace tenscale::ops {
namespace {

template <class Number>
std::vector<Number> read(std::string_view name, const ConstView& tensor, const Context& context) {
  const Layout layout = detail::checked_input(name, tensor.layout);
  detail::Footprint(name, layout).check(tensor.data);
  const std::int64_t count = detail::element_count(layout.shape);
  if (count > detail::kMaxAxes) {
    detail::refuse(name, " has shape ", layout.shape, "; it must hold at most 3 numbers");
  }
  detail::Walk walk;
  for (std::size_t d = 0; d < layout.shape.size(); ++d) {
    walk.append(layout.shape[d], layout.strides[d]);
  }
  std::vector<Number> numbers;
  detail::visit_type(layout.dtype, [&]<class T>(T value) {
    if (std::is_integral_v<Number> && !std::is_integral_v<T>) {
      detail::refuse<TypeError>(name, " is ", detail::name_of(layout.dtype), "; it needs integers");
    }
    for (std::int64_t i = 0; i < count; ++i) {
      const T* element = static_cast<const T*>(tensor.data) + walk.offset(i);
      if (layout.device.kind == Device::Kind::kCpu) {
        value = *element;
      } else {
        detail::cuda::copy_to_host(&value, element, sizeof(T), layout.device.index, context);
      }
      // By way of a double, the largest integers would round to beyond an int64.
      if constexpr (std::is_integral_v<T>) {
        numbers.push_back(static_cast<Number>(value));
      } else {
        numbers.push_back(static_cast<Number>(detail::widen<double>(value)));
      }
    }
  });
  return numbers;
}

}  // namespace

Dims read_sizes(const ConstView& tensor, const Context& context) {
  return read<std::int64_t>("the size tensor", tensor, context);
}

std::vector<double> read_scales(const ConstView& tensor, const Context& context) {
  return read<double>("the scale tensor", tensor, context);
}

}  // namespace tenscale::ops
