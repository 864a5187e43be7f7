// Argmax, threshold and label votes against a plain resize followed by a plain loop.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "support/resize_case.h"

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(Fused);

int64_t product(Dims::const_iterator begin, Dims::const_iterator end) {
  return std::accumulate(begin, end, int64_t{1}, std::multiplies());
}

/// A batch with its channels before or after one to three resized axes.
struct Batch {
  Batch(Random& random, const Method& method, int64_t channels)
      : options{.methods = {method}}, from{random.between(1, 2)}, to(from) {
    const auto count = random.among<int64_t>({1, 2, 2, 2, 3});
    const int64_t longest = std::array{0, 300, 40, 10}.at(count);
    const bool grows = random.one_in(2);
    channel_axis = random.one_in(2) ? 1 : count + 1;
    for (int64_t axis = 1; axis <= count + 1; ++axis) {
      const int64_t length =
          random.one_in(2) ? 8 * random.between(1, longest / 8) : random.between(1, longest);
      from.push_back(axis == channel_axis ? channels : random.between(1, grows ? length : longest));
      to.push_back(axis == channel_axis ? channels : length);
      if (axis != channel_axis) options.axes.push_back(axis);
    }
    is_irregular = random.one_in(3);
  }

  /// With no margin, so that a sanitizer sees a read beyond it.
  Tensor source(Random& random, DType type) const {
    const int64_t shift = is_irregular ? random.between(0, 3) : 0;
    Tensor made(random_layout(random, type, from, is_irregular), shift, 0);
    fill(made, random);
    return made;
  }

  [[nodiscard]] std::string describe(const Tensor& source, const Tensor& result) const {
    return options.methods[0].text() + "; " + text_of(source.layout()) + "; " +
           text_of(result.layout());
  }

  ResizeOptions options;
  Dims from;
  Dims to;
  int64_t channel_axis;
  bool is_irregular;
};

Tensor random_logits(Random& random, const Batch& batch) {
  const auto type =
      random.among<DType>({DType::kFloat32, DType::kFloat32, DType::kFloat16, DType::kBFloat16,
                           DType::kFloat64, DType::kUInt8, DType::kInt32});
  Tensor logits = batch.source(random, type);
  if (random.one_in(2)) {
    // Random values would hardly ever tie, so the last class repeats the first.
    const int64_t classes = batch.from[batch.channel_axis];
    const int64_t inner = product(batch.from.begin() + batch.channel_axis + 1, batch.from.end());
    std::vector<double> values = logits.values();
    for (auto first = values.begin(); classes > 1 && first != values.end();
         first += classes * inner) {
      std::copy_n(first, inner, first + (classes - 1) * inner);
    }
    logits.set_values(values);
  }
  if (type >= DType::kFloat16 && random.one_in(3)) spoil(logits, random);
  return logits;
}

/// The order of the passes follows the result's memory order, so the floats take that of `model`.
std::vector<double> resized_floats(Device device, Tensor& source, const Layout& model,
                                   const Batch& batch) {
  Layout floats = layout_like(model, batch.to);
  floats.dtype = DType::kFloat32;
  return resized(device, source, floats, batch.options).values();
}

std::vector<double> argmax(const std::vector<double>& values, const Dims& shape, int64_t axis) {
  const int64_t inner = product(shape.begin() + axis + 1, shape.end());
  std::vector<double> winners;
  for (int64_t i = 0; i < std::ssize(values) / shape[axis]; ++i) {
    const double* scores = &values[i / inner * shape[axis] * inner + i % inner];
    int64_t best = 0;
    for (int64_t k = 1; k < shape[axis] && !std::isnan(scores[best * inner]); ++k) {
      if (std::isnan(scores[k * inner]) || scores[k * inner] > scores[best * inner]) best = k;
    }
    winners.push_back(static_cast<double>(best));
  }
  return winners;
}

TEST_P(Fused, ArgmaxIsTheFirstMaximumOfTheFloatResize) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Method method = random.one_in(2) ? "torch.bilinear" : random.among(all_methods());
    const Batch batch(random, method, random.among<int64_t>({1, 2, 3, 4, 8, 21, 37}));
    Tensor logits = random_logits(random, batch);

    Dims one_class = batch.to;
    one_class[batch.channel_axis] = 1;
    const auto type = static_cast<DType>(random.between(1, static_cast<int>(DType::kInt64)));
    const Layout model = random_layout(random, type, one_class, batch.is_irregular);
    Layout map = model;
    for (Dims* list : {&map.shape, &map.strides}) list->erase(list->begin() + batch.channel_axis);
    Tensor result(map, batch.is_irregular ? 1 : 0);
    with_views(GetParam(), {&logits, &result}, [&](const auto& views) {
      resize_argmax(views[0], views[1], batch.channel_axis, batch.options);
    });

    const std::vector<double> floats = resized_floats(GetParam(), logits, model, batch);
    ASSERT_TRUE(result.values() == argmax(floats, batch.to, batch.channel_axis) &&
                result.is_untouched_elsewhere())
        << "seed " << seed << ": " << batch.describe(logits, result);
  }
}

TEST_P(Fused, ThresholdComparesTheFloatResize) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Method method = random.one_in(2) ? "torch.bilinear" : random.among(all_methods());
    const Batch batch(random, method, random.among<int64_t>({1, 1, 2, 3, 8}));
    Tensor logits = random_logits(random, batch);
    Tensor result(random_layout(random, DType::kBool, batch.to, batch.is_irregular),
                  batch.is_irregular ? 1 : 0);

    std::vector<double> expected = resized_floats(GetParam(), logits, result.layout(), batch);
    // One of the values, so that the last bit and the strictness of the comparison both count.
    const auto threshold = static_cast<float>(random.among(expected));
    for (double& value : expected) value = value > threshold ? 1 : 0;
    with_views(GetParam(), {&logits, &result}, [&](const auto& views) {
      resize_threshold(views[0], views[1], threshold, batch.options);
    });
    ASSERT_TRUE(result.values() == expected && result.is_untouched_elsewhere())
        << "seed " << seed << ": " << batch.describe(logits, result);
  }
}

/// Resizes each label's mask in float64, from the smallest label up, and keeps the heaviest. The
/// label that nearest picks wins a tie.
std::vector<double> heaviest_labels(const std::vector<double>& labels, const Batch& batch) {
  constexpr double kTie = 1e-10;
  std::vector<double> winners(product(batch.to.begin(), batch.to.end()));
  std::vector<double> most(winners.size(), -HUGE_VAL);
  std::vector<double> totals(winners.size());
  std::vector<double> mask(labels.size());
  std::vector<double> centres(winners.size());
  ResizeOptions nearest = batch.options;
  const bool aligns = nearest.methods[0].text().find("align_corners") != std::string::npos;
  nearest.methods = {Method::nearest({.align_corners = aligns})};
  resize({labels.data(), {DType::kFloat64, batch.from}},
         {centres.data(), {DType::kFloat64, batch.to}}, nearest);
  for (const double label : std::set(labels.begin(), labels.end())) {
    for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = labels[i] == label ? 1 : 0;
    resize({mask.data(), {DType::kFloat64, batch.from}},
           {totals.data(), {DType::kFloat64, batch.to}}, batch.options);
    for (std::size_t i = 0; i < totals.size(); ++i) {
      if (totals[i] <= most[i] + (label == centres[i] ? -kTie : kTie)) continue;
      most[i] = totals[i];
      winners[i] = label;
    }
  }
  return winners;
}

TEST_P(Fused, LabelsAreTheHeaviestOfTheResizedMasks) {
  // These weigh float64 masks as they weigh labels; other libraries round by the type.
  const std::vector<Method> methods{"nearest",           "linear",  "linear,align_corners",
                                    "cubic,antialias=0", "lanczos", "area"};
  for (int seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const Batch batch(random, random.among(methods), random.among<int64_t>({1, 1, 3}));
    const auto type = static_cast<DType>(random.between(0, static_cast<int>(DType::kInt64)));
    Tensor labels = batch.source(random, type);
    std::vector<double> values = labels.values();
    const std::vector<double> palette(
        values.begin(),
        values.begin() + std::min(std::ssize(values), random.among<int64_t>({2, 3, 6, 100})));
    for (double& value : values) value = random.among(palette);
    labels.set_values(values);

    Tensor result(random_layout(random, type, batch.to, batch.is_irregular));
    with_views(GetParam(), {&labels, &result},
               [&](const auto& views) { resize_labels(views[0], views[1], batch.options); });
    ASSERT_TRUE(result.values() == heaviest_labels(values, batch) &&
                result.is_untouched_elsewhere())
        << "seed " << seed << ": " << batch.describe(labels, result);
  }
}

}  // namespace
}  // namespace tenscale::test
