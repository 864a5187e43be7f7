// Preprocessing, and resizes with a final step.
#include <nanobind/stl/array.h>

#include "bindings.h"

namespace tenscale::python {
namespace {

struct Batch {
  std::vector<ConstView> images;
  PreprocessOptions options;
};

/// The images come as three lists, because there are too many to wrap each in a View.
void make_batch(Batch* self, const std::vector<std::uintptr_t>& addresses, std::vector<Dims> shapes,
                std::vector<Dims> strides, int gpu, Dims size,
                std::string_view method, Dims crop,
                const std::vector<std::array<std::int64_t, 4>>& boxes, double rescale,
                std::vector<double> mean, std::vector<double> spread) {
  Batch batch{
      {},
      {std::move(size), method, std::move(crop), {}, rescale, std::move(mean), std::move(spread)}};
  batch.images.reserve(addresses.size());
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    Layout layout{DType::kUInt8, std::move(shapes.at(i)), std::move(strides.at(i)),
                  device_numbered(gpu)};
    if (layout.shape.size() == 2) {
      layout.shape.push_back(1);
      layout.strides.push_back(1);
    }
    batch.images.push_back({pointer(addresses[i]), std::move(layout)});
  }
  for (const auto& [top, left, height, width] : boxes)
    batch.options.boxes.push_back({top, left, height, width});
  new (self) Batch(std::move(batch));
}

}  // namespace

void bind_fused(nb::module_& module) {
  nb::class_<Batch>(module, "Batch")
      .def("__init__", make_batch)
      .def("shape", [](const Batch& self) { return preprocessed_shape(self.images, self.options); })
      .def(
          "run",
          [](const Batch& self, const View& batch, const Context& context) {
            preprocess(self.images, batch, self.options, context);
          },
          ReleaseGil());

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
