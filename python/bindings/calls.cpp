// Prepared calls: everything about a call but its addresses, converted from Python once.
#include <functional>

#include "bindings.h"

namespace tenscale::python {
namespace {

/// The operands of a call, and then its results.
using Layouts = std::vector<Layout>;

/// A call's layouts with the addresses of one run.
class Tensors {
 public:
  Tensors(const Layouts& layouts, const std::vector<std::uintptr_t>& addresses)
      : layouts_(layouts), addresses_(addresses) {}

  View operator[](std::size_t i) const { return {pointer(addresses_.at(i)), layouts_.at(i)}; }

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

Call unpool_call(const Layouts& layouts, const Dims& axes, bool check, bool wait, bool backward) {
  const UnpoolOptions options{.axes = axes, .check = check, .wait = wait};
  return {layouts, [=](const Tensors& t, const Context& context) {
            (backward ? max_unpool_backward : max_unpool)(t[0], t[1], t[2], options, context);
          }};
}

/// The operands are the logits, the target and the weight, before which backward has the loss's
/// gradient and after which the state. Without `has_weight`, the weight is not read.
Call loss_call(const Layouts& layouts, const std::vector<std::string>& methods, bool has_weight,
               std::int64_t ignore_index, int reduction, double label_smoothing, bool check,
               bool wait, bool backward) {
  const CrossEntropyOptions options{{methods.begin(), methods.end()},
                                    ignore_index,
                                    static_cast<Reduction>(reduction),
                                    label_smoothing,
                                    check,
                                    wait};
  return {layouts, [=](const Tensors& t, const Context& context) {
            const std::size_t first = backward ? 1 : 0;
            CrossEntropyInputs inputs{t[first], t[first + 1]};
            if (has_weight) inputs.weight = t[first + 2];
            backward ? resize_cross_entropy_backward(t[0], inputs, t[4], t[5], options, context)
                     : resize_cross_entropy(inputs, t[3], t[4], options, context);
          }};
}

/// `wanted` is none for forward, and else says which of the two gradients to make.
Call grid_call(const Layouts& layouts, int mode, int padding, bool align_corners,
               std::optional<std::pair<bool, bool>> wanted) {
  const GridOptions options{static_cast<SampleMode>(mode), static_cast<Padding>(padding),
                            align_corners};
  return {layouts, [=](const Tensors& t, const Context& context) {
            if (!wanted) return grid_sample(t[0], t[1], t[2], options, context);
            const View grad_input = t[3];
            const View grad_grid = t[4];
            grid_sample_backward(t[0], t[1], t[2], wanted->first ? &grad_input : nullptr,
                                 wanted->second ? &grad_grid : nullptr, options, context);
          }};
}

Call roi_call(const Layouts& layouts, double spatial_scale, std::int64_t sampling_ratio,
              bool aligned, bool backward) {
  return {layouts, [=](const Tensors& t, const Context& context) {
            (backward ? roi_align_backward : roi_align)(
                t[0], t[1], t[2], {spatial_scale, sampling_ratio, aligned}, context);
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
      .def_static("loss", loss_call)
      .def_static("grid", grid_call, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_static("roi", roi_call)
      .def("run", &Call::run, ReleaseGil());
}

}  // namespace tenscale::python
