// Preprocessing on a GPU: one upload describes all images, and at most two launches resize them.
#include <algorithm>
#include <utility>

#include "base/fork_safe.h"
#include "cuda/axis_cache.h"
#include "cuda/backend.h"
#include "cuda/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

bool suits_bytes_kernel(const BatchImage& image) {
  return image.arithmetic == Arithmetic::kFixedPoint && !image.axes[0].fixed_point.is_wide &&
         !image.axes[1].fixed_point.is_wide;
}

const ImageAxis& axis_of_pass(const BatchImage& image, int pass) {
  return image.axes[image.axes[0].pass == pass ? 0 : 1];
}

/// `tables` are those of the two passes, and `strides` the batch's in bytes.
std::optional<Call> bytes_call(const BatchImage& image, const ByteTables* tables, int64_t channels,
                               const Dims& strides) {
  const auto axis_for = [&](int pass) {
    const ImageAxis& axis = axis_of_pass(image, pass);
    return Axis{.out_size = static_cast<int32_t>(axis.outputs.size()),
                .in_stride = axis.in_stride,
                .out_stride = strides[axis.index],
                .is_identity = false,
                .fixed_point = axis.fixed_point};
  };
  Call call{.geometry = {.rows = axis_for(1),
                         .columns = axis_for(0),
                         .channels = static_cast<int32_t>(channels),
                         .channel_in_stride = image.channel_stride,
                         .channel_out_stride = strides[2]}};
  const std::optional<ByteTiles> tiles = plan_byte_tiles(call.geometry, tables[0], tables[1]);
  if (!tiles) return std::nullopt;
  call.bytes = *tiles;
  return call;
}

struct Group {
  Kernel kernel;
  std::vector<ImageCall> images{};
  int64_t blocks_each = 0;
};

}  // namespace

void run_batch(const BatchProblem& problem, const Context& context) {
  const Layout& layout = problem.batch.layout;
  const int device = layout.device.index;
  const CurrentDevice current(device);
  const int64_t element = size_of(layout.dtype);
  const Dims strides{layout.strides[1] * element, layout.strides[2] * element,
                     layout.strides[3] * element};

  std::vector<const ImageAxis*> axes;
  for (const BatchImage& image : problem.images) {
    if (suits_bytes_kernel(image))
      axes.insert(axes.end(), {&axis_of_pass(image, 0), &axis_of_pass(image, 1)});
  }
  const AxisCache::Found cached =
      Locked<std::map<int, AxisCache>>()->operator[](device).find(axes, problem.method, device);

  Group tiled{Kernel::kBytes};
  Group direct{Kernel::kDirect};
  tiled.images.reserve(axes.size() / 2);
  Tables upload(Arithmetic::kCopy);
  std::vector<TableOffset> direct_tables;
  const ByteTables* next_tables = cached.tables.data();
  auto* to = static_cast<std::byte*>(problem.batch.data);
  for (const BatchImage& image : problem.images) {
    std::optional<Call> call;
    if (suits_bytes_kernel(image))
      call = bytes_call(image, std::exchange(next_tables, next_tables + 2), problem.channels(),
                        strides);
    Group& group = call ? tiled : direct;
    if (!call) {
      const KernelPlan plan =
          plan_kernel(image.problem(problem.channels(), strides), {.direct = true});
      call = plan_launch(plan, {}, 1).call;
      direct_tables.push_back(upload.add(plan.tables));
    }
    call->tensors = {image.data, to, &group == &tiled ? cached.memory->data() : nullptr,
                     DType::kUInt8, DType::kUInt8};
    group.blocks_each = std::max(
        group.blocks_each, &group == &tiled ? call->bytes.per_slab()
                                            : ceil_div(call->geometry.outputs(), kBlockThreads));
    group.images.push_back({*call, image.arithmetic});
    to += layout.strides[0] * element;
  }

  // The calls hold addresses within the block that they are uploaded in, so it is allocated first.
  constexpr int64_t kRoomForAlignment = 256;
  const TableOffset lookup = upload.add(problem.lookup);
  DeviceTables memory(upload.size() + problem.images.size() * sizeof(ImageCall) + kRoomForAlignment,
                      device);
  for (std::size_t i = 0; i < direct_tables.size(); ++i)
    direct.images[i].call.tensors.tables = memory.data() + direct_tables[i];
  const std::array placed{std::pair(&tiled, upload.add(tiled.images)),
                          std::pair(&direct, upload.add(direct.images))};
  memory.upload(0, std::move(upload).take());

  auto* stream = static_cast<cudaStream_t>(context.stream);
  for (const auto& [group, offset] : placed) {
    launch_batch(group->kernel, reinterpret_cast<const ImageCall*>(memory.data() + offset),
                 std::ssize(group->images), group->blocks_each,
                 {memory.data() + lookup, static_cast<int32_t>(element)}, stream);
  }
  const cudaError_t status = cudaGetLastError();
  memory.note_use(stream);
  if (!tiled.images.empty()) cached.memory->note_use(stream);
  check(status, "launching a batch");
}

}  // namespace tenscale::detail::cuda
