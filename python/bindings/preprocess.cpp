// Preprocessing. A batch has so many images that describing each in Python would set its pace.
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>

#include "base/message.h"
#include "bindings.h"

namespace tenscale::python {
namespace {

/// DLPack's table of C functions, in major version 1. Only the one that is called has its type.
struct ExchangeApi {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  const void* previous;
  std::array<void (*)(), 3> managed_tensor_functions;
  int (*describe)(void* object, nb::dlpack::dltensor* description);
};

const ExchangeApi* exchange_api_of(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return nullptr;
  const auto* api =
      static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  return api->major_version == 1 && api->describe != nullptr ? api : nullptr;
}

struct Images {
  /// Whether the caller said that the channels come first; none if the caller did not say.
  std::optional<bool> has_channels_first;
  std::vector<ConstView> views;

  void add(const void* data, Dims shape, Dims strides, Device device) {
    if (shape.size() == 2) {
      shape.push_back(1);
      strides.push_back(1);
    } else if (!has_channels_first) {
      refuse_if_ambiguous(shape);
    } else if (*has_channels_first) {
      for (Dims* list : {&shape, &strides})
        std::rotate(list->begin(), list->begin() + 1, list->end());
    }
    views.push_back({data, {DType::kUInt8, std::move(shape), std::move(strides), device}});
  }

  void refuse_if_ambiguous(const Dims& shape) const {
    constexpr std::int64_t kUsualChannels = 4;
    const bool first_is_short =
        shape[0] <= kUsualChannels || shape[0] < std::min(shape[1], shape[2]);
    if (shape[2] <= kUsualChannels || !first_is_short) return;
    detail::refuse("image ", views.size(), " has shape ", shape,
                   ", which is ambiguous; add input_layout='CHW' if its channels come first, or "
                   "input_layout='HWC' if they come last");
  }
};

/// None unless all are uint8 images of one class that has the table, and on one device.
std::optional<Images> exchanged_images(const nb::list& arrays,
                                       std::optional<bool> has_channels_first) {
  if (nb::len(arrays) == 0) return std::nullopt;
  const nb::handle type = nb::handle(arrays[0]).type();
  const ExchangeApi* api = exchange_api_of(type);
  if (api == nullptr) return std::nullopt;
  Images images{has_channels_first};
  images.views.reserve(arrays.size());
  for (const nb::handle array : arrays) {
    nb::dlpack::dltensor tensor;
    if (!array.type().is(type) || api->describe(array.ptr(), &tensor) != 0) {
      PyErr_Clear();
      return std::nullopt;
    }
    const bool is_cuda = tensor.device.device_type == nb::device::cuda::value;
    const Device device = device_numbered(is_cuda ? tensor.device.device_id : -1);
    if (tensor.dtype != nb::dtype<std::uint8_t>() || (tensor.ndim != 2 && tensor.ndim != 3) ||
        (!is_cuda && tensor.device.device_type != nb::device::cpu::value) ||
        tensor.strides == nullptr ||
        (!images.views.empty() && device != images.views[0].layout.device)) {
      return std::nullopt;
    }
    images.add(static_cast<const std::byte*>(tensor.data) + tensor.byte_offset,
               {tensor.shape, tensor.shape + tensor.ndim},
               {tensor.strides, tensor.strides + tensor.ndim}, device);
  }
  return images;
}

using Pair = std::pair<std::int64_t, std::int64_t>;
using Four = std::array<std::int64_t, 4>;
/// The fields of Python's Placement, in order.
using PlacementFields =
    std::tuple<std::int64_t, Pair, Four, std::int64_t, std::vector<Pair>, std::vector<Pair>,
               std::int64_t, std::optional<Four>, std::pair<bool, bool>, Pair>;

Placement placement_of(const PlacementFields& fields) {
  const auto& [image, size, window, offset, rows, columns, channel_stride, box, flips, copies] =
      fields;
  const auto rectangle = [](const Four& four) {
    return Rectangle{four[0], four[1], four[2], four[3]};
  };
  const auto levels = [](const std::vector<Pair>& pairs) {
    std::vector<Level> list;
    list.reserve(pairs.size());
    for (const auto& [count, stride] : pairs) list.push_back({count, stride});
    return list;
  };
  return {image,
          box ? std::optional(rectangle(*box)) : std::nullopt,
          size.first,
          size.second,
          rectangle(window),
          flips.first,
          flips.second,
          offset,
          levels(rows),
          levels(columns),
          channel_stride,
          {copies.first, copies.second}};
}

void make_pixel_options(PixelOptions* self, std::string_view method, double rescale,
                        std::vector<double> mean, std::vector<double> spread,
                        std::vector<double> pad, std::vector<double> fill) {
  new (self) PixelOptions{method,         rescale,        std::move(mean), std::move(spread),
                          std::move(pad), std::move(fill)};
}

void make_options(PreprocessOptions* self, const PixelOptions& pixels, Dims size, Dims crop,
                  std::optional<std::int64_t> max_size, bool letterbox, int anchor,
                  std::vector<bool> flips, std::vector<bool> vertical_flips) {
  new (self) PreprocessOptions{std::move(size),  pixels.method,
                               std::move(crop),  {},
                               pixels.rescale,   pixels.mean,
                               pixels.std,       pixels.pad,
                               pixels.fill,      max_size,
                               letterbox,        static_cast<Anchor>(anchor),
                               std::move(flips), std::move(vertical_flips)};
}

/// For each image: the scale and the offset of its rows, and then of its columns.
std::vector<std::array<double, 4>> mappings(const Images& images,
                                            const PreprocessOptions& options) {
  const auto along = [](std::int64_t box_start, std::int64_t box_length, std::int64_t resized,
                        std::int64_t start, std::int64_t length, bool flips) {
    const double scale = static_cast<double>(resized) / static_cast<double>(box_length);
    const double offset = -static_cast<double>(box_start) * scale - static_cast<double>(start);
    return flips ? std::pair(-scale, static_cast<double>(length) - offset)
                 : std::pair(scale, offset);
  };
  std::vector<std::array<double, 4>> list;
  for (const Placement& p : preprocess_geometry(images.views, options)) {
    const auto y =
        along(p.box->top, p.box->height, p.height, p.window.top, p.window.height, p.flips_rows);
    const auto x =
        along(p.box->left, p.box->width, p.width, p.window.left, p.window.width, p.flips_columns);
    list.push_back({y.first, y.second, x.first, x.second});
  }
  return list;
}

/// Fails unless each box is a sequence of four plain integers.
bool set_boxes(PreprocessOptions& options, nb::handle given) {
  std::vector<Four> boxes;
  if (!nb::try_cast(given, boxes, /*convert=*/false)) return false;
  options.boxes.clear();
  for (const auto& [top, left, height, width] : boxes) {
    options.boxes.push_back({top, left, height, width});
  }
  return true;
}

}  // namespace

void bind_preprocess(nb::module_& module) {
  nb::class_<PixelOptions>(module, "PixelOptions").def("__init__", make_pixel_options);
  nb::class_<PreprocessOptions>(module, "PreprocessOptions")
      .def("__init__", make_options, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg())
      .def("set_boxes", set_boxes);
  nb::class_<Images>(module, "Images")
      .def(
          "__init__",
          [](Images* self, std::optional<bool> has_channels_first) {
            new (self) Images{has_channels_first};
          },
          nb::arg().none())
      .def_static("exchanged", exchanged_images, nb::arg(), nb::arg().none())
      .def("add",
           [](Images& self, std::uintptr_t address, Dims shape, Dims strides, int gpu) {
             if (shape.size() < 4)
               return self.add(pointer(address), shape, strides, device_numbered(gpu));
             for (std::int64_t i = 0; i < shape[0]; ++i) {
               self.add(pointer(address + i * strides[0]), {shape.begin() + 1, shape.end()},
                        {strides.begin() + 1, strides.end()}, device_numbered(gpu));
             }
           })
      .def("mappings", mappings)
      .def(
          "place",
          [](const Images& self, const View& result, const std::vector<PlacementFields>& fields,
             const PixelOptions& options, const Context& context) {
            std::vector<Placement> placements(fields.size());
            std::ranges::transform(fields, placements.begin(), placement_of);
            place_images(self.views, placements, result, options, context);
          },
          ReleaseGil())
      .def(
          "batch_layout",
          [](const Images& self, const PreprocessOptions& options, bool channels_first,
             std::string_view dtype) {
            Dims shape = preprocessed_shape(self.views, options);
            if (channels_first) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
            return layout_like({dtype_named(dtype), shape, {}, self.views[0].layout.device}, shape);
          })
      .def(
          "preprocess",
          [](const Images& self, View batch, const PreprocessOptions& options, bool channels_first,
             const Context& context) {
            for (Dims* list : {&batch.layout.shape, &batch.layout.strides}) {
              if (channels_first) std::rotate(list->begin() + 1, list->begin() + 2, list->end());
            }
            preprocess(self.views, batch, options, context);
          },
          ReleaseGil());
}

}  // namespace tenscale::python
