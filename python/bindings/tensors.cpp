// Layouts and views.
#include "base/dtype.h"
#include "base/huge_pages.h"
#include "base/message.h"
#include "bindings.h"
#include "core/layout.h"

namespace tenscale::python {

DType dtype_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const detail::DTypeFacts& facts : detail::kDTypeFacts) {
    if (facts.name == name) return static_cast<DType>(names.size());
    names.push_back(facts.name);
  }
  detail::refuse<TypeError>("dtype ", name, " is not supported; the types are ",
                            detail::join(names));
}

void bind_tensors(nb::module_& module) {
  nb::class_<Layout>(module, "Layout")
      .def("__init__",
           [](Layout* self, std::string_view dtype, Dims shape, Dims strides, int gpu) {
             new (self) Layout{dtype_named(dtype), std::move(shape), std::move(strides),
                               device_numbered(gpu)};
           })
      .def_prop_ro("element_bytes", [](const Layout& self) { return detail::size_of(self.dtype); })
      .def_ro("shape", &Layout::shape)
      .def_ro("strides", &Layout::strides);
  module.def("memory_order", [](Dims shape, Dims strides, const Dims& new_shape) {
    return detail::memory_order({.shape = std::move(shape), .strides = std::move(strides)},
                                new_shape);
  });

  module.def("prefer_huge_pages", [](std::uintptr_t address, std::uintptr_t bytes) {
    detail::prefer_huge_pages(pointer(address), bytes);
  });

  nb::class_<View>(module, "View")
      .def("__init__", [](View* self, std::uintptr_t address, Layout layout) {
        new (self) View{pointer(address), std::move(layout)};
      });
}

}  // namespace tenscale::python
