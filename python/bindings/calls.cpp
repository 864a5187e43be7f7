// Prepared calls: everything about a call but its addresses, converted from Python once.
#include <functional>

#include "bindings.h"

namespace tenscale::python {
namespace {

struct Addresses {
  const void* source;
  void* destination;
  /// Only unpooling has these.
  const void* indices;
  bool* all_valid;
};

/// A call holds no plan. Plans stay in the core's cache, which is bounded in bytes.
struct Call {
  std::function<void(const Addresses&, const Context&)> function;

  void run(std::uintptr_t source, std::uintptr_t destination, const Context& context,
           std::uintptr_t indices, std::uintptr_t all_valid) const {
    function({pointer(source), pointer(destination), pointer(indices),
              static_cast<bool*>(pointer(all_valid))},
             context);
  }
};

Call resize_call(const Layout& from, const Layout& to, const ResizeOptions& options,
                 bool backward) {
  return {[=](const Addresses& at, const Context& context) {
    (backward ? ResizePlan::backward : ResizePlan::forward)(from, to, options)
        .run(at.source, at.destination, context);
  }};
}

Call window_call(const Layout& from, const Layout& to, const ResizeOptions& options,
                 const Window& window) {
  return {[=](const Addresses& at, const Context& context) {
    resize_window({at.source, from}, {at.destination, to}, window, options, context);
  }};
}

Call argmax_call(const Layout& from, const Layout& to, const ResizeOptions& options,
                 std::int64_t axis) {
  return {[=](const Addresses& at, const Context& context) {
    resize_argmax({at.source, from}, {at.destination, to}, axis, options, context);
  }};
}

Call threshold_call(const Layout& from, const Layout& to, const ResizeOptions& options,
                    double threshold) {
  return {[=](const Addresses& at, const Context& context) {
    resize_threshold({at.source, from}, {at.destination, to}, static_cast<float>(threshold),
                     options, context);
  }};
}

Call labels_call(const Layout& from, const Layout& to, const ResizeOptions& options,
                 const std::optional<Window>& window) {
  return {[=](const Addresses& at, const Context& context) {
    resize_labels({at.source, from}, {at.destination, to}, options, context,
                  window ? &*window : nullptr);
  }};
}

/// With the address of a flag, the call reports a bad index there and does not wait to `check`.
Call unpool_call(const Layout& from, const Layout& to, const Layout& indices, const Dims& axes,
                 bool check, bool backward) {
  return {[=](const Addresses& at, const Context& context) {
    (backward ? max_unpool_backward : max_unpool)(
        {at.source, from}, {at.indices, indices}, {at.destination, to},
        {axes, check && at.all_valid == nullptr, at.all_valid}, context);
  }};
}

}  // namespace

void bind_calls(nb::module_& module) {
  nb::class_<Call>(module, "Call")
      .def_static("resize", resize_call)
      .def_static("window", window_call)
      .def_static("argmax", argmax_call)
      .def_static("threshold", threshold_call)
      .def_static("labels", labels_call, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_static("unpool", unpool_call)
      .def("run", &Call::run, ReleaseGil());
}

}  // namespace tenscale::python
