// Methods and options, and what is known of a call before it runs.
#include <nanobind/ndarray.h>

#include <memory>

#include "bindings.h"

namespace tenscale::python {
namespace {

using Ranges = std::vector<std::pair<std::int64_t, std::int64_t>>;

void make_options(ResizeOptions* self, Dims axes, const std::vector<std::string>& methods,
                  std::vector<double> scale, const std::vector<std::pair<double, double>>& box,
                  bool scale_sets_size, Dims via, const Ranges& crop) {
  ResizeOptions options{std::move(axes),  {methods.begin(), methods.end()},
                        std::move(scale), {},
                        scale_sets_size,  std::move(via)};
  for (const auto& [begin, end] : crop) options.crop.push_back({begin, end});
  for (const auto& [start, stop] : box) options.box.push_back({start, stop});
  new (self) ResizeOptions(std::move(options));
}

nb::ndarray<nb::numpy, double> weights_matrix(std::int64_t in_size, std::int64_t out_size,
                                              const ResizeOptions& options) {
  auto values = std::make_unique<std::vector<double>>(weights(in_size, out_size, options));
  double* data = values->data();
  const nb::capsule owner(values.release(), [](void* held) noexcept {
    delete static_cast<std::vector<double>*>(held);
  });
  return {data, {static_cast<std::size_t>(out_size), static_cast<std::size_t>(in_size)}, owner};
}

}  // namespace

void bind_resize(nb::module_& module) {
  module.def("methods", [] {
    nb::dict all;
    for (const MethodInfo& method : methods()) all[method.name.c_str()] = method.options;
    return all;
  });

  nb::class_<ResizeOptions>(module, "ResizeOptions")
      .def("__init__", make_options, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg("scale_sets_size") = true, nb::arg("via") = Dims(), nb::arg("crop") = Ranges());
  module.def("resized_shape", resized_shape);
  module.def("weights", weights_matrix);

  nb::class_<Window>(module, "Window")
      .def("__init__", [](Window* self, Dims input_size, Dims size, const Ranges& ranges) {
        new (self) Window{std::move(input_size), std::move(size), {}};
        for (const auto& [begin, end] : ranges) self->ranges.push_back({begin, end});
      });
  module.def("source_window", [](const Window& window, const ResizeOptions& options) {
    Ranges ranges;
    for (const Range& range : source_window(window, options)) {
      ranges.emplace_back(range.begin, range.end);
    }
    return ranges;
  });

  nb::class_<Match>(module, "Match")
      .def_prop_ro("methods",
                   [](const Match& match) {
                     std::vector<std::string> texts;
                     texts.reserve(match.methods.size());
                     for (const Method& method : match.methods) texts.push_back(method.text());
                     return texts;
                   })
      .def_ro("error", &Match::error)
      .def_ro("fits", &Match::fits);
  module.def(
      "identify",
      [](const View& before, const View& after, const Dims& axes) {
        return identify(before, after, axes, interruptible({}));
      },
      ReleaseGil());

  module.def("sampled_shape", sampled_shape);
  module.def("unpooled_shape", [](const Dims& shape, Dims axes, const Dims& size) {
    return unpooled_shape(shape, {std::move(axes)}, size);
  });
}

}  // namespace tenscale::python
