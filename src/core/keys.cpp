#include "core/keys.h"

namespace tenscale::detail {

void append_to_key(std::string& key, const Layout& layout) {
  append_to_key(key, layout.dtype);
  append_to_key(key, layout.device.kind);
  append_to_key(key, layout.device.index);
  append_to_key(key, layout.shape);
  append_to_key(key, layout.strides);
}

void append_to_key(std::string& key, const ResizeOptions& options) {
  const auto& [axes, methods, scale, box, scale_sets_size, via, crop] = options;
  append_to_key(key, axes);
  append_to_key(key, scale);
  append_to_key(key, box);
  append_to_key(key, scale_sets_size);
  append_to_key(key, via);
  append_to_key(key, crop);
  for (const Method& method : methods) key.append(method.text()).push_back(';');
}

}  // namespace tenscale::detail
