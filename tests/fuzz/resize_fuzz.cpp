// Fuzzes method text, shapes, strides and options through the public API.
#include <cstring>

#include "promises.h"

namespace tenscale::fuzz {
namespace {

struct Resize {
  explicit Resize(Arguments& draw)
      : from(draw.lengths(draw.rank(), kMaxElements)), options(draw.options(std::ssize(from))) {
    for (const Method& method : options.methods) {
      require(Method(method.text()).text() == method.text(), "a method's text parses back to it");
    }
    const bool has_size = options.scale.empty() || !options.scale_sets_size;
    const Dims size = draw.lengths(has_size ? std::ssize(options.axes) : 0, kMaxElements);
    to = affordable(resized_shape(from, options, size));
  }

  Dims from;
  ResizeOptions options;
  Dims to;
};

/// Shapes and strides of any size are safe to ask about.
void fuzz_shapes(Arguments& draw) {
  const int64_t rank = draw.between(1, 9);
  const ResizeOptions options = draw.options(rank);
  const Layout input{draw.dtype(), draw.any_integers(rank), draw.any_integers(rank)};
  const Dims size = draw.any_integers(options.scale.empty() ? std::ssize(options.axes) : 0);
  const Dims shape = resized_shape(input.shape, options, size);
  const Dims result = layout_like(input, shape).shape;
  require(result == shape && std::ranges::min(shape) >= 0, "a result has a valid shape");
}

void fuzz_resize(Arguments& draw) {
  Resize call(draw);
  const bool is_backward = draw.one_in(4);
  if (is_backward) std::swap(call.from, call.to);
  const auto function = is_backward ? resize_backward : resize;
  const auto plan = is_backward ? ResizePlan::backward : ResizePlan::forward;
  Tensor source = draw.tensor(draw.one_in(4) ? DType::kUInt8 : draw.dtype(), call.from);
  check_writes(
      draw.layout(draw.dtype(source.layout.dtype), call.to),
      [&](const View& output) { function(source.view(), output, call.options, {}); },
      [&](const View& output) {
        plan(source.layout, output.layout, call.options).run(source.view().data, output.data);
      });
}

void fuzz_argmax(Arguments& draw) {
  Resize call(draw);
  const int64_t position = draw.between(0, std::ssize(call.to) - 1);
  const int64_t axis = draw.one_in(16) ? draw.any_integer() : position;
  call.to.erase(call.to.begin() + position);
  Tensor logits = draw.tensor(draw.dtype(), call.from);
  check_writes(draw.layout(draw.dtype(DType::kInt64), call.to), [&](const View& output) {
    resize_argmax(logits.view(), output, axis, call.options);
  });
}

void fuzz_threshold(Arguments& draw) {
  Resize call(draw);
  for (std::size_t i = draw.one_in(4) ? call.options.axes.size() : 0; i > 0; --i) {
    call.options.via.push_back(draw.between(0, 300));
    call.options.crop.push_back(draw.range(call.options.via.back(), 300));
  }
  const auto threshold = static_cast<float>(draw.number());
  Tensor logits = draw.tensor(draw.dtype(), call.from);
  check_writes(draw.layout(draw.dtype(DType::kBool), call.to), [&](const View& output) {
    resize_threshold(logits.view(), output, threshold, call.options);
  });
}

void fuzz_labels(Arguments& draw) {
  const Resize call(draw);
  Tensor labels = draw.tensor(draw.dtype(), call.from);
  check_writes(draw.layout(draw.dtype(labels.layout.dtype), call.to),
               [&](const View& output) { resize_labels(labels.view(), output, call.options); });
}

void fuzz_window(Arguments& draw) {
  Resize call(draw);
  // A window is cheap on an axis of any length, as long as the ratio stays the same.
  const bool can_stretch = call.options.scale.empty() && call.options.box.empty();
  const auto place = [&](std::size_t i) {
    return (call.options.axes[i] + std::ssize(call.from)) % std::ssize(call.from);
  };
  Window window;
  for (std::size_t i = 0; i < call.options.axes.size(); ++i) {
    const int64_t stretch = can_stretch && draw.one_in(4) ? draw.between(1, 1 << 28) : 1;
    window.input_size.push_back(call.from[place(i)] * stretch);
    window.size.push_back(call.to[place(i)] * stretch);
    window.ranges.push_back(draw.range(window.size[i], call.to[place(i)]));
  }
  const std::vector<Range> inputs = source_window(window, call.options);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto [begin, end] = inputs[i];
    require(0 <= begin && begin < end && end <= window.input_size[i], "a source lies in the input");
    call.from[place(i)] = end - begin;
    call.to[place(i)] = window.ranges[i].end - window.ranges[i].begin;
  }
  const bool is_labels = draw.one_in(4);
  Tensor block = draw.tensor(draw.dtype(), affordable(call.from));
  check_writes(draw.layout(draw.dtype(block.layout.dtype), call.to), [&](const View& output) {
    is_labels ? resize_labels(block.view(), output, call.options, {}, &window)
              : resize_window(block.view(), output, window, call.options);
  });
}

void fuzz_preprocess(Arguments& draw) {
  PreprocessOptions options{.size = draw.lengths(draw.between(1, 2), kMaxElements),
                            .method = draw.method()};
  if (draw.one_in(2)) options.crop = draw.lengths(2, kMaxElements);
  if (draw.one_in(4)) options.rescale = draw.number();
  for (std::vector<double>* list : {&options.mean, &options.std}) {
    list->resize(draw.one_in(4) ? draw.between(1, 3) : 0);
    for (double& value : *list) value = draw.number();
  }
  const int64_t channels = draw.between(1, 5);
  const bool has_boxes = draw.one_in(4);
  std::vector<Tensor> images;
  for (int64_t i = draw.between(1, 3); i > 0; --i) {
    Dims shape = draw.lengths(draw.one_in(32) ? draw.between(0, 3) : 2, kMaxElements);
    shape.push_back(channels);
    images.push_back(draw.tensor(draw.one_in(32) ? draw.dtype() : DType::kUInt8, shape));
    if (!has_boxes || shape.size() < 2) continue;
    Rectangle box{draw.between(0, shape[0]), draw.between(0, shape[1])};
    box.height = draw.one_in(32) ? draw.any_integer() : draw.between(0, shape[0] - box.top);
    box.width = draw.between(0, shape[1] - box.left);
    if (draw.one_in(32)) box.left = draw.any_integer();
    options.boxes.push_back(box);
  }
  std::vector<ConstView> views;
  for (Tensor& image : images) views.push_back(image.view());
  const Dims shape = affordable(preprocessed_shape(views, options));
  check_writes(draw.layout(draw.dtype(DType::kFloat32), shape),
               [&](const View& batch) { preprocess(views, batch, options); });
}

/// Sets indices within [0, count), and returns whether it then spoiled one.
bool set_indices(Arguments& draw, Tensor& indices, int64_t count) {
  const auto set = [&](int64_t offset, int64_t index) {
    const int64_t bytes = kElementBytes[static_cast<int>(indices.layout.dtype)];
    std::memcpy(&indices.memory[indices.origin + offset], &index, bytes);
  };
  std::minstd_rand random(draw.between(1, 255));
  for (const int64_t offset : indices.offsets) set(offset, static_cast<int64_t>(random()) % count);
  if (indices.offsets.empty() || !draw.one_in(4)) return false;
  const int64_t excess = draw.between(0, 1 << 30);
  set(indices.offsets[random() % indices.offsets.size()],
      draw.one_in(2) ? -1 - excess : count + excess);
  return true;
}

void fuzz_unpool(Arguments& draw) {
  const Dims pooled = draw.lengths(draw.rank(), kMaxElements);
  const Dims axes = draw.axes(std::ssize(pooled));
  const Dims size = draw.lengths(std::ssize(axes), kMaxElements);
  const Dims unpooled = affordable(unpooled_shape(pooled, {axes}, size));
  Tensor indices(draw.layout(draw.dtype(draw.one_in(2) ? DType::kInt32 : DType::kInt64), pooled));
  const bool has_bad_index = set_indices(
      draw, indices, std::accumulate(size.begin(), size.end(), int64_t{1}, std::multiplies()));
  const bool check = draw.one_in(2);
  const bool is_backward = draw.one_in(2);
  Tensor source = draw.tensor(draw.dtype(), is_backward ? unpooled : pooled);
  check_writes(draw.layout(draw.dtype(source.layout.dtype), is_backward ? pooled : unpooled),
               [&](const View& output) {
                 bool all_valid = true;
                 bool has_thrown = false;
                 try {
                   (is_backward ? max_unpool_backward : max_unpool)(
                       source.view(), indices.view(), output, {axes, check, &all_valid}, {});
                 } catch (const std::out_of_range&) {
                   has_thrown = true;
                 }
                 require(all_valid != has_bad_index && has_thrown == (check && has_bad_index),
                         "a bad index is reported, and nothing else is");
               });
}

/// The plain resize has the most paths, so it gets the most turns.
constexpr std::array kTargets{fuzz_resize, fuzz_resize,     fuzz_resize,    fuzz_resize,
                              fuzz_shapes, fuzz_argmax,     fuzz_threshold, fuzz_labels,
                              fuzz_window, fuzz_preprocess, fuzz_unpool,    fuzz_loss,
                              fuzz_grid,   fuzz_boxes,      fuzz_pool};

}  // namespace
}  // namespace tenscale::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace fuzz = tenscale::fuzz;
  fuzz::Arguments draw(data, size);
  fuzz::accepts([&] { fuzz::kTargets[draw.between(0, std::ssize(fuzz::kTargets) - 1)](draw); });
  return 0;
}
