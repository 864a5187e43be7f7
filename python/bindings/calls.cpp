// Prepared calls: everything about a call but its addresses, converted from Python once.
#include <functional>

#include "bindings.h"

namespace tenscale::python {
namespace {

/// The operands of a call, and then its results.
using Layouts = std::vector<Layout>;

/// A call's layouts with the addresses of one run. A flag's address may follow those.
class Tensors {
 public:
  Tensors(const Layouts& layouts, const std::vector<std::uintptr_t>& addresses)
      : layouts_(layouts), addresses_(addresses) {}

  View operator[](std::size_t i) const { return {data(i), layouts_.at(i)}; }
  [[nodiscard]] void* data(std::size_t i) const { return pointer(addresses_.at(i)); }
  [[nodiscard]] bool* flag() const {
    return addresses_.size() > layouts_.size() ? static_cast<bool*>(data(layouts_.size()))
                                               : nullptr;
  }

 private:
  const Layouts& layouts_;
  const std::vector<std::uintptr_t>& addresses_;
};

/// A call holds no plan. Plans stay in the core's cache, which is bounded in bytes.
struct Call {
  Layouts layouts;
  std::function<void(const Tensors&, const Context&)> function;

  void run(const std::vector<std::uintptr_t>& addresses, const Context& context) const {
    function({layouts, addresses}, interruptible(context));
  }
};

Call resize_call(const Layouts& layouts, const ResizeOptions& options, bool backward) {
  return {layouts, [=](const Tensors& t, const Context& context) {
            (backward ? resize_backward : resize)(t[0], t[1], options, context);
          }};
}

Call window_call(const Layouts& layouts, const ResizeOptions& options, const Window& window) {
  return {layouts, [=](const Tensors& t, const Context& context) {
            resize_window(t[0], t[1], window, options, context);
          }};
}

Call argmax_call(const Layouts& layouts, const ResizeOptions& options, std::int64_t axis) {
  return {layouts, [=](const Tensors& t, const Context& context) {
            resize_argmax(t[0], t[1], axis, options, context);
          }};
}

Call threshold_call(const Layouts& layouts, const ResizeOptions& options, double threshold) {
  return {layouts, [=](const Tensors& t, const Context& context) {
            resize_threshold(t[0], t[1], static_cast<float>(threshold), options, context);
          }};
}

Call labels_call(const Layouts& layouts, const ResizeOptions& options,
                 const std::optional<Window>& window) {
  return {layouts, [=](const Tensors& t, const Context& context) {
            resize_labels(t[0], t[1], options, context, window ? &*window : nullptr);
          }};
}

/// With a flag, the call reports a bad index there and does not wait to `check`.
Call unpool_call(const Layouts& layouts, const Dims& axes, bool check, bool backward) {
  return {layouts, [=](const Tensors& t, const Context& context) {
            (backward ? max_unpool_backward : max_unpool)(
                t[0], t[1], t[2], {axes, check && t.flag() == nullptr, t.flag()}, context);
          }};
}

}  // namespace

void bind_calls(nb::module_& module) {
  nb::class_<Call>(module, "Call")
      .def_static("resize", resize_call)
      .def_static("window", window_call)
      .def_static("argmax", argmax_call)
      .def_static("threshold", threshold_call)
      .def_static("labels", labels_call, nb::arg(), nb::arg(), nb::arg().none())
      .def_static("unpool", unpool_call)
      .def("run", &Call::run, ReleaseGil());
}

}  // namespace tenscale::python
