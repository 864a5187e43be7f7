// Resizes with a final step.
#include "bindings.h"

namespace tenscale::python {

void bind_fused(nb::module_& module) {
  module.def(
      "resize_argmax",
      [](const View& from, const View& to, std::int64_t axis, const ResizeOptions& options,
         const Context& context) { resize_argmax(from, to, axis, options, context); },
      ReleaseGil());
  module.def(
      "resize_threshold",
      [](const View& from, const View& to, double threshold, const ResizeOptions& options,
         const Context& context) {
        resize_threshold(from, to, static_cast<float>(threshold), options, context);
      },
      ReleaseGil());
  module.def(
      "resize_labels",
      [](const View& from, const View& to, const std::optional<Window>& window,
         const ResizeOptions& options, const Context& context) {
        resize_labels(from, to, options, context, window ? &*window : nullptr);
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), ReleaseGil());
}

}  // namespace tenscale::python
