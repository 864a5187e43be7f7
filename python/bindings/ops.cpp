// Paddle's interpolate operator.
#include "bindings.h"

namespace tenscale::python {
namespace {

using Attributes = ops::InterpolateAttributes;

template <auto kFunction>
void run(const View& source, const View& destination, const Attributes& attributes,
         const Context& context) {
  kFunction(source, destination, attributes, context);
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
  module.def("interpolate_shape", ops::interpolate_shape);
  module.def("interpolate", run<ops::interpolate>, ReleaseGil());
  module.def("interpolate_grad", run<ops::interpolate_grad>, ReleaseGil());
}

}  // namespace tenscale::python
