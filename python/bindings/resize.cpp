// Methods, resizes and unpooling.
#include <nanobind/ndarray.h>

#include <memory>

#include "bindings.h"

namespace tenscale::python {
namespace {

void make_options(ResizeOptions* self, Dims axes, const std::vector<std::string>& methods,
                  std::vector<double> scale, const std::vector<std::pair<double, double>>& box,
                  bool scale_sets_size) {
  ResizeOptions options{
      std::move(axes), {methods.begin(), methods.end()}, std::move(scale), {}, scale_sets_size};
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

template <auto kFunction>
void run_resize(const View& source, const View& destination, const ResizeOptions& options,
                const Context& context) {
  kFunction(source, destination, options, context);
}

/// Converts a call's arguments once. The plan itself stays in the core's bounded cache.
struct ResizeCall {
  Layout source;
  Layout destination;
  ResizeOptions options;
  bool backward;

  void run(std::uintptr_t from, std::uintptr_t to, const Context& context) const {
    (backward ? ResizePlan::backward : ResizePlan::forward)(source, destination, options)
        .run(pointer(from), pointer(to), context);
  }
};

template <auto kFunction>
void run_unpool(const View& source, const View& indices, const View& destination, Dims axes,
                bool check, std::uintptr_t all_valid, const Context& context) {
  kFunction(source, indices, destination,
            {std::move(axes), check, static_cast<bool*>(pointer(all_valid))}, context);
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
           nb::arg("scale_sets_size") = true);
  module.def("resized_shape", resized_shape);
  module.def("resize", run_resize<resize>, ReleaseGil());
  module.def("resize_backward", run_resize<resize_backward>, ReleaseGil());
  nb::class_<ResizeCall>(module, "ResizeCall")
      .def("__init__",
           [](ResizeCall* self, Layout source, Layout destination, ResizeOptions options,
              bool backward) {
             new (self) ResizeCall{std::move(source), std::move(destination), std::move(options),
                                   backward};
           })
      .def("run", &ResizeCall::run, ReleaseGil());
  module.def("weights", weights_matrix);

  using Ranges = std::vector<std::pair<std::int64_t, std::int64_t>>;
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
  module.def(
      "resize_window",
      [](const View& block, const View& output, const Window& window, const ResizeOptions& options,
         const Context& context) { resize_window(block, output, window, options, context); },
      ReleaseGil());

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
        return identify(before, after, axes);
      },
      ReleaseGil());

  module.def("unpooled_shape", [](const Dims& shape, Dims axes, const Dims& size) {
    return unpooled_shape(shape, {std::move(axes)}, size);
  });
  module.def("max_unpool", run_unpool<max_unpool>, ReleaseGil());
  module.def("max_unpool_backward", run_unpool<max_unpool_backward>, ReleaseGil());
}

}  // namespace tenscale::python
