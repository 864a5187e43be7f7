// Preprocessing against its steps, taken one image at a time.
#include <algorithm>

#include "support/resize_case.h"

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(Preprocess);

/// Packed, planar or irregular, at any address, and with no margin to hide a read beyond it.
Tensor random_image(Random& random, int64_t channels, int64_t longest) {
  const int64_t height = random.between(1, longest);
  const int64_t width = random.between(1, longest);
  Layout layout = random_layout(random, DType::kUInt8, {height, width, channels}, random.one_in(3));
  if (random.one_in(5)) layout.strides = {width, 1, height * width};
  Tensor image(layout, random.one_in(2) ? random.between(1, 15) : 0, 0);
  fill(image, random);
  return image;
}

PreprocessOptions random_options(Random& random, const std::vector<Tensor>& images, DType type,
                                 int64_t longest) {
  static const std::vector<Method> kUsual{"pillow.bicubic",  "pillow.bicubic",
                                          "pillow.bilinear", "pillow.lanczos",
                                          "torch.bilinear",  "torch.bicubic,antialias",
                                          "opencv.linear",   "opencv.area",
                                          "linear",          "nearest"};
  PreprocessOptions options{.size = {random.between(1, longest), random.between(1, longest)},
                            .method = random.among(random.one_in(4) ? all_methods() : kUsual)};
  const bool keeps_ratio = random.one_in(3);
  if (keeps_ratio) options.size = {random.between(1, 24)};
  if (keeps_ratio || random.one_in(2)) {
    options.crop = {random.between(1, options.size.front()),
                    random.between(1, options.size.back())};
  }
  for (std::size_t i = random.one_in(3) ? 0 : images.size(); i < images.size(); ++i) {
    const Range rows = random.range(images[i].layout().shape[0]);
    const Range columns = random.range(images[i].layout().shape[1]);
    options.boxes.push_back(
        {rows.begin, columns.begin, rows.end - rows.begin, columns.end - columns.begin});
  }
  if (type == DType::kUInt8) return options;
  if (random.one_in(4)) options.rescale = random.fraction();
  for (std::vector<double>* list : {&options.mean, &options.std}) {
    list->resize(random.among<int64_t>({0, 1, images[0].layout().shape[2]}));
    for (double& value : *list) value = 0.2 + random.fraction();
  }
  return options;
}

/// Cuts out the box, resizes it, and crops the centre.
Tensor bytes_of(Device device, const Tensor& image, const Rectangle& box,
                const PreprocessOptions& options) {
  Tensor cut =
      part_of(image, {0, 1}, {{box.top, box.top + box.height}, {box.left, box.left + box.width}});
  Dims shape{options.size.front(), options.size.back(), image.layout().shape[2]};
  if (options.size.size() == 1) {
    shape[0] = options.size[0] * box.height / std::min(box.height, box.width);
    shape[1] = options.size[0] * box.width / std::min(box.height, box.width);
  }
  Tensor whole = resized(device, cut, layout_like(image.layout(), shape),
                         {.axes = {0, 1}, .methods = {options.method}});
  if (options.crop.empty()) return whole;
  const int64_t top = (shape[0] - options.crop[0]) / 2;
  const int64_t left = (shape[1] - options.crop[1]) / 2;
  return part_of(whole, {0, 1}, {{top, top + options.crop[0]}, {left, left + options.crop[1]}});
}

Tensor normalized(const Tensor& bytes, DType type, const PreprocessOptions& options) {
  if (type == DType::kUInt8) return bytes;
  std::vector<double> values = bytes.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    // A list has one entry, or as many as the last axis.
    const double mean = options.mean.empty() ? 0 : options.mean[i % options.mean.size()];
    const double spread = options.std.empty() ? 1 : options.std[i % options.std.size()];
    values[i] = (values[i] * options.rescale - mean) / spread;
  }
  Tensor result({type, bytes.layout().shape});
  result.set_values(values);
  return result;
}

void check_random_batch(Device device, int seed, int64_t most_images, int64_t longest_input,
                        int64_t longest_output) {
  Random random(seed);
  const int64_t channels = random.one_in(3) ? 3 : random.between(1, 5);
  std::vector<Tensor> images;
  for (int64_t i = random.between((most_images + 1) / 2, most_images); i > 0; --i) {
    images.push_back(random_image(random, channels, longest_input));
  }
  const auto type =
      random.among<DType>({DType::kUInt8, DType::kFloat16, DType::kBFloat16, DType::kFloat32});
  const PreprocessOptions options = random_options(random, images, type, longest_output);

  const Dims& size = options.crop.empty() ? options.size : options.crop;
  const Dims shape{std::ssize(images), size[0], size[1], channels};
  Layout layout = random_layout(random, type, shape, random.one_in(3));
  const int64_t plane = size[0] * size[1];
  if (random.one_in(2)) layout.strides = {channels * plane, size[1], 1, plane};
  Tensor batch(layout, random.one_in(4) ? 1 : 0);
  SCOPED_TRACE("seed " + std::to_string(seed) + ": " + options.method.text() + " to " +
               text_of(layout));

  std::vector<Tensor*> tensors{&batch};
  for (Tensor& image : images) tensors.push_back(&image);
  with_views(device, tensors, [&](const std::vector<View>& views) {
    const std::vector<ConstView> inputs(views.begin() + 1, views.end());
    EXPECT_EQ(preprocessed_shape(inputs, options), shape);
    preprocess(inputs, views[0], options);
  });
  ASSERT_TRUE(batch.is_untouched_elsewhere());

  const Bytes bits = batch.bits();
  for (int64_t i = 0; i < shape[0]; ++i) {
    const Layout& image = images[i].layout();
    const Rectangle box =
        options.boxes.empty() ? Rectangle{0, 0, image.shape[0], image.shape[1]} : options.boxes[i];
    const Bytes expected =
        normalized(bytes_of(device, images[i], box, options), type, options).bits();
    ASSERT_TRUE(std::equal(expected.begin(), expected.end(), &bits[i * expected.size()]))
        << "image " << i << " is " << text_of(image);
  }
}

TEST_P(Preprocess, MatchesItsSteps) {
  for (int seed = 0; seed < 250 && !HasFailure(); ++seed) {
    check_random_batch(GetParam(), seed, 5, 70, 50);
  }
}

TEST_P(Preprocess, MatchesItsStepsForLargeImages) {
  for (int seed = 1000; seed < 1030 && !HasFailure(); ++seed) {
    check_random_batch(GetParam(), seed, 2, 600, seed % 2 == 0 ? 260 : 30);
  }
}

TEST_P(Preprocess, MatchesItsStepsForManyImages) {
  for (int seed = 2000; seed < 2010 && !HasFailure(); ++seed) {
    check_random_batch(GetParam(), seed, 100, 30, 20);
  }
}

}  // namespace
}  // namespace tenscale::test
