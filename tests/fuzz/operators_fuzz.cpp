// Fuzzes the loss, sampling and pooling.
#include <cstring>

#include "promises.h"

namespace tenscale::fuzz {
namespace {

DType float_type(Arguments& draw) {
  if (draw.one_in(16)) return draw.dtype();
  return static_cast<DType>(static_cast<int64_t>(DType::kFloat16) + draw.between(0, 3));
}

/// Any bits would nearly all lie far outside, so most are replaced by a `scale` or so.
Tensor coordinates(Arguments& draw, const Dims& shape, float scale) {
  Tensor made = draw.tensor(draw.dtype(DType::kFloat32), shape);
  std::minstd_rand random(draw.between(1, 255));
  for (const int64_t offset : made.offsets) {
    if (made.layout.dtype != DType::kFloat32 || random() % 16 == 0) continue;
    const float value = scale * (static_cast<float>(random() % 301) - 150) / 100;
    std::memcpy(&made.memory[made.origin + offset], &value, sizeof(value));
  }
  return made;
}

}  // namespace

void fuzz_loss(Arguments& draw) {
  const Dims shape = draw.lengths(draw.between(2, 6), kMaxElements);
  Dims labels = draw.lengths(std::ssize(shape) - 1, kMaxElements);
  if (!draw.one_in(32)) labels[0] = shape[0];
  Dims enlarged = labels;
  enlarged.push_back(shape[1]);
  affordable(enlarged);
  Tensor logits = draw.tensor(float_type(draw), shape);
  Tensor target = draw.tensor(draw.dtype(DType::kUInt8), labels);
  for (std::uint8_t& byte : target.memory) byte %= 4;
  Tensor weight = draw.tensor(float_type(draw), {shape[1]});
  CrossEntropyInputs inputs{logits.view(), target.view()};
  if (draw.one_in(2)) inputs.weight = weight.view();
  const CrossEntropyOptions options{{draw.method()},
                                    draw.between(-1, 3),
                                    static_cast<Reduction>(draw.between(0, 2)),
                                    draw.one_in(2) ? draw.number() / 8 : 0,
                                    false};
  Tensor state(cross_entropy_state(logits.layout, target.layout));
  const Dims loss_shape = options.reduction == Reduction::kNone ? labels : Dims();
  check_writes(draw.layout(float_type(draw), loss_shape), [&](const View& loss) {
    resize_cross_entropy(inputs, loss, state.view(), options);
  });
  Tensor grad = draw.tensor(float_type(draw), loss_shape);
  check_writes(draw.layout(draw.dtype(logits.layout.dtype), shape), [&](const View& output) {
    resize_cross_entropy_backward(grad.view(), inputs, state.view(), output, options);
  });
}

void fuzz_grid(Arguments& draw) {
  const Dims shape = draw.lengths(draw.between(4, 5), kMaxElements);
  Dims points = draw.lengths(std::ssize(shape) - 2, 256);
  points.insert(points.begin(), shape[0]);
  points.push_back(draw.one_in(32) ? draw.between(0, 4) : std::ssize(shape) - 2);
  const Dims sampled = affordable(sampled_shape(shape, points));
  const GridOptions options{static_cast<SampleMode>(draw.between(0, 2)),
                            static_cast<Padding>(draw.between(0, 2)), draw.one_in(2)};
  Tensor input = draw.tensor(float_type(draw), shape);
  const DType type = input.layout.dtype;
  Tensor grid = coordinates(draw, points, 1);
  Tensor grad = draw.tensor(type, sampled);
  check_writes(draw.layout(draw.dtype(type), sampled), [&](const View& output) {
    grid_sample(input.view(), grid.view(), output, options);
  });
  check_writes(draw.layout(type, shape), [&](const View& output) {
    grid_sample_backward(grad.view(), input.view(), grid.view(), &output, nullptr, options);
  });
  check_writes(draw.layout(grid.layout.dtype, points), [&](const View& output) {
    grid_sample_backward(grad.view(), input.view(), grid.view(), nullptr, &output, options);
  });
}

void fuzz_boxes(Arguments& draw) {
  const Dims shape = draw.lengths(4, kMaxElements);
  Dims pooled = draw.lengths(3, 256);
  pooled.insert(pooled.begin() + 1, shape[1]);
  const RoiOptions options{draw.number(), draw.between(-1, 5), draw.one_in(2)};
  Tensor input = draw.tensor(float_type(draw), shape);
  const DType type = input.layout.dtype;
  Tensor boxes = coordinates(draw, {pooled[0], draw.one_in(32) ? 4 : 5}, draw.one_in(2) ? 1 : 9);
  Tensor grad = draw.tensor(type, affordable(pooled));
  check_writes(draw.layout(draw.dtype(type), pooled),
               [&](const View& output) { roi_align(input.view(), boxes.view(), output, options); });
  check_writes(draw.layout(type, shape), [&](const View& output) {
    roi_align_backward(grad.view(), boxes.view(), output, options);
  });
}

void fuzz_pool(Arguments& draw) {
  const Dims shape = draw.lengths(draw.rank(), kMaxElements);
  PoolOptions options{.axes = draw.axes(std::ssize(shape)),
                      .ceil_mode = draw.one_in(2),
                      .count_include_pad = draw.one_in(2)};
  for (Dims* list : {&options.kernel, &options.stride, &options.padding}) {
    const int64_t least = list == &options.padding ? 0 : 1;
    for (std::size_t i = 0; i < options.axes.size(); ++i)
      list->push_back(draw.one_in(32) ? draw.any_integer() : draw.between(least, 2 + 4 * least));
  }
  if (draw.one_in(4)) options.divisor = draw.any_integer();
  const Dims pooled = affordable(translate_avg_pool(shape, options).output_shape);
  const bool is_backward = draw.one_in(2);
  Tensor source = draw.tensor(draw.dtype(), is_backward ? pooled : shape);
  check_writes(draw.layout(draw.dtype(source.layout.dtype), is_backward ? shape : pooled),
               [&](const View& output) {
                 (is_backward ? avg_pool_backward : avg_pool)(source.view(), output, options, {});
               });
}

}  // namespace tenscale::fuzz
