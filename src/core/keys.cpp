#include "core/keys.h"

namespace tenscale::detail {
namespace {

template <class T>
void append(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

template <class T>
void append(std::string& key, const std::vector<T>& values) {
  append(key, values.size());
  for (const T& value : values) append(key, value);
}

template <class T>
void append(std::string& key, const std::optional<T>& value) {
  append(key, value.has_value());
  if (value) append(key, *value);
}

template <class... Fields>
void append_all(std::string& key, const Fields&... fields) {
  (append(key, fields), ...);
}

}  // namespace

std::string plan_key(const Layout& source, const Layout& destination, const ResizeOptions& options,
                     Direction direction, const FinalStep& step) {
  constexpr std::size_t kUsualLength = 384;
  std::string key;
  key.reserve(kUsualLength);
  append_all(key, direction, step.kind, step.classes, step.class_stride, step.threshold);
  for (const Layout* layout : {&source, &destination}) {
    append_all(key, layout->dtype, layout->device.kind, layout->device.index, layout->shape,
               layout->strides);
  }
  append_all(key, options.axes, options.scale, options.box, options.scale_sets_size);
  for (const Method& method : options.methods) key.append(method.text()).push_back(';');
  return key;
}

std::string taps_key(const AxisCall& call, const FixedPoint* fixed_point, Direction direction) {
  constexpr std::size_t kUsualLength = 128;
  std::string key;
  key.reserve(kUsualLength);
  // Field by field, because padding may hold anything. A new field will not compile until named.
  const auto& [in_size, out_size, scale, box, is_float64, is_uint16, is_integer, all_unchanged, any_grows, axis_count,
               is_last_axis, channels] = call.request;
  append_all(key, direction, in_size, out_size, scale, box, is_float64, is_uint16, is_integer, all_unchanged, any_grows,
             axis_count, is_last_axis, channels, fixed_point != nullptr);
  if (fixed_point != nullptr) {
    const auto& [bias, shift, is_wide, truncates_terms] = *fixed_point;
    append_all(key, bias, shift, is_wide, truncates_terms);
  }
  return key.append(call.method->text);
}

}  // namespace tenscale::detail
