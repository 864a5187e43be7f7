// The operators that are resizes: Paddle's interpolate, ONNX's Resize, and average pooling.
#include "bindings.h"

namespace tenscale::python {
namespace {

using Attributes = ops::InterpolateAttributes;

/// The result's shape, and the axes, methods, scale and box as plain lists.
nb::tuple as_lists(const Translation& translation) {
  const ResizeOptions& options = translation.options;
  std::vector<std::string> methods;
  for (const Method& method : options.methods) methods.push_back(method.text());
  std::vector<std::pair<double, double>> box;
  for (const auto& [start, stop] : options.box) box.emplace_back(start, stop);
  return nb::make_tuple(translation.output_shape, options.axes, methods, options.scale, box);
}

}  // namespace

void bind_ops(nb::module_& module) {
  nb::class_<Attributes>(module, "InterpolateAttributes")
      .def(nb::init<>())
      .def_rw("version", &Attributes::version)
      .def_rw("interp_method", &Attributes::interp_method)
      .def_rw("data_layout", &Attributes::data_layout)
      .def_rw("align_corners", &Attributes::align_corners)
      .def_rw("align_mode", &Attributes::align_mode)
      .def_rw("size_tensor", &Attributes::size_tensor)
      .def_rw("out_size", &Attributes::out_size)
      .def_rw("scale_tensor", &Attributes::scale_tensor)
      .def_rw("scale", &Attributes::scale)
      .def_rw("out_d", &Attributes::out_d)
      .def_rw("out_h", &Attributes::out_h)
      .def_rw("out_w", &Attributes::out_w);
  module.def("translate_interpolate", [](const Dims& shape, const Attributes& attributes) {
    return as_lists(ops::translate(shape, attributes));
  });

  module.def(
      "translate_avg_pool",
      [](const Dims& shape, Dims axes, Dims kernel, Dims stride, Dims padding, bool ceil_mode,
         bool count_include_pad, std::optional<std::int64_t> divisor) {
        return as_lists(
            translate_avg_pool(shape, {std::move(axes), std::move(kernel), std::move(stride),
                                       std::move(padding), ceil_mode, count_include_pad, divisor}));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
      nb::arg().none());

  using Node = onnx::Resize;
  nb::class_<Node>(module, "OnnxResize")
      .def(nb::init<>())
      .def_rw("roi", &Node::roi)
      .def_rw("scales", &Node::scales)
      .def_rw("sizes", &Node::sizes)
      .def_rw("mode", &Node::mode)
      .def_rw("coordinate_transformation_mode", &Node::coordinate_transformation_mode)
      .def_rw("nearest_mode", &Node::nearest_mode)
      .def_rw("keep_aspect_ratio_policy", &Node::keep_aspect_ratio_policy)
      .def_rw("cubic_coeff_a", &Node::cubic_coeff_a)
      .def_rw("extrapolation_value", &Node::extrapolation_value)
      .def_rw("exclude_outside", &Node::exclude_outside)
      .def_rw("antialias", &Node::antialias)
      .def_rw("axes", &Node::axes);
  module.def("translate_onnx", [](const Dims& shape, const Node& node) {
    return as_lists(onnx::translate(shape, node));
  });
}

}  // namespace tenscale::python
