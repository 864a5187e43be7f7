// Preprocessing on a GPU: one upload describes all images, and at most four launches place them.
#include <algorithm>
#include <utility>

#include "base/fork_safe.h"
#include "cuda/backend.h"
#include "cuda/batch/axis_cache.h"
#include "cuda/batch/launch.h"
#include "cuda/runtime/stream_scratch.h"

namespace tenscale::detail::cuda {
namespace {

/// Where the bytes kernel gets an image's weights.
enum class Weights : std::uint8_t { kUnsuitable, kCache, kFormula };

Weights weights_of(const ImageResize& image) {
  const auto both = [&](auto holds) { return holds(image.axes[0]) && holds(image.axes[1]); };
  const bool is_whole =
      image.arithmetic == Arithmetic::kFixedPoint || image.arithmetic == Arithmetic::kCopy;
  if (!is_whole || !both([](const ImageAxis& axis) { return !axis.fixed_point.is_wide; })) {
    return Weights::kUnsuitable;
  }
  const auto has_formula = [](const ImageAxis& axis) {
    return axis.map.rule().sliding && axis.map.rule().sliding->is_portable();
  };
  return both(has_formula) ? Weights::kFormula : Weights::kCache;
}

const ImageAxis& axis_of_pass(const ImageResize& image, int pass) {
  return image.axes[image.axes[0].pass == pass ? 0 : 1];
}

AxisCache::Found cached_axes(const BatchProblem& problem) {
  std::vector<const ImageAxis*> axes;
  for (const ImageResize& image : problem.resizes) {
    if (weights_of(image) != Weights::kCache) continue;
    axes.insert(axes.end(), {&axis_of_pass(image, 0), &axis_of_pass(image, 1)});
  }
  if (axes.empty()) return {};
  const int device = problem.device.index;
  return Locked<std::map<int, AxisCache>>()->operator[](device).find(axes, problem.method, device);
}

/// Allocating takes a twentieth of a batch's time, so the next batch's block is allocated while
/// this one's kernels run.
class NextBlock {
 public:
  static std::unique_ptr<DeviceTables> take(std::size_t bytes, int device) {
    std::unique_ptr<DeviceTables> block = exchange(nullptr, device);
    if (block && block->size() >= bytes) return block;
    return std::make_unique<DeviceTables>(bytes, device);
  }

  static void expect(std::size_t bytes, int device) {
    constexpr std::size_t kMostBytes = 32 << 20;
    const std::size_t ample = bytes + bytes / 4;
    if (ample <= kMostBytes) exchange(std::make_unique<DeviceTables>(ample, device), device);
  }

 private:
  static std::unique_ptr<DeviceTables> exchange(std::unique_ptr<DeviceTables> block, int device) {
    const Locked<std::map<int, std::unique_ptr<DeviceTables>>> blocks;
    return std::exchange(blocks->operator[](device), std::move(block));
  }
};

/// Collects the images' calls. They share one block of device memory: first the tables that a
/// kernel makes, and then all that is uploaded.
class BatchPlan {
 public:
  /// `bytes` has room for the resized bytes of all windows.
  BatchPlan(const BatchProblem& problem, std::byte* bytes)
      : problem_(problem), cached_(cached_axes(problem)) {
    tiled_.reserve(problem.windows.size());
    windows_.reserve(problem.windows.size());
    formulas_.reserve(2 * problem.resizes.size());
    int64_t planned = -1;
    bool is_tiled = false;
    for (const StoredWindow& window : problem.windows) {
      WindowCall& stored = windows_.emplace_back(WindowCall{window, bytes, {}});
      if (window.resize < 0) continue;
      const ImageResize& resize = problem.resizes[window.resize];
      std::ranges::copy(resize.strides, stored.strides);
      if (std::exchange(planned, window.resize) != window.resize) {
        is_tiled = add_tiled(resize);
        if (!is_tiled) add_direct(resize);
      } else if (is_tiled) {
        tiled_.push_back(tiled_.back());
      } else {
        direct_.push_back(direct_.back());
        direct_tables_.push_back(direct_tables_.back());
      }
      Tensors& tensors = is_tiled ? tiled_.back().tensors : direct_.back().call.tensors;
      tensors = {window.image, bytes, tensors.tables, DType::kUInt8, DType::kUInt8};
      bytes += round_up(resize.bytes, kSectorBytes);
    }
  }

  void run(cudaStream_t stream) && {
    const int device = problem_.device.index;
    const TableOffset lookup = upload_.add(problem_.lookup);
    const std::size_t calls = std::span(formulas_).size_bytes() + std::span(tiled_).size_bytes() +
                              std::span(direct_).size_bytes() + std::span(windows_).size_bytes() +
                              4 * Tables::kAlignment;
    upload_.reserve(upload_.size() + calls);
    // The calls hold addresses within the block, so it is allocated first.
    const std::size_t bytes = made_bytes_ + upload_.size() + calls;
    const std::unique_ptr<DeviceTables> memory = NextBlock::take(bytes, device);
    const std::byte* uploaded = memory->data() + made_bytes_;
    for (ByteCall& call : tiled_) {
      if (call.tensors.tables == nullptr) call.tensors.tables = memory->data();
    }
    for (std::size_t i = 0; i < direct_.size(); ++i) {
      direct_[i].call.tensors.tables = uploaded + direct_tables_[i];
    }
    const auto place = [&]<class T>(const std::vector<T>& list) {
      return Uploaded<T>{list, reinterpret_cast<const T*>(uploaded + upload_.add(list))};
    };
    const BatchCall call{
        place(formulas_),
        memory->data(),
        place(tiled_),
        place(direct_),
        place(windows_),
        {problem_.result, problem_.channels, size_of(problem_.type), uploaded + lookup}};
    memory->fill_for(stream, made_bytes_, std::move(upload_).take());
    if (cached_.memory) cached_.memory->begin_use(stream);

    launch_batch(call, stream);
    const cudaError_t status = cudaGetLastError();
    memory->end_use(stream);
    if (cached_.memory) cached_.memory->end_use(stream);
    check(status, "launching a batch");
    NextBlock::expect(bytes, device);
  }

 private:
  bool add_tiled(const ImageResize& image) {
    const Weights weights = weights_of(image);
    if (weights == Weights::kUnsuitable) return false;
    TableOffset end = made_bytes_;
    const auto tables_for = [&](const ImageAxis& axis) {
      ByteTables tables =
          weights == Weights::kCache
              ? cached_.tables[next_cached_++]
              : ByteTables::reserve(*axis.map.rule().sliding, axis.map.profile().in_size,
                                    axis.outputs.size(), end);
      tables.axis.in_stride = axis.in_stride;
      tables.axis.out_stride = image.strides.at(axis.index);
      if (image.arithmetic == Arithmetic::kFixedPoint) tables.axis.fixed_point = axis.fixed_point;
      return tables;
    };
    const std::array tables{tables_for(axis_of_pass(image, 0)), tables_for(axis_of_pass(image, 1))};
    ByteCall call{.channels = static_cast<int32_t>(problem_.channels),
                  .channel_in_stride = image.channel_stride,
                  .channel_out_stride = image.strides[2]};
    if (!plan_byte_tiles(tables[0], tables[1], call)) return false;
    if (weights == Weights::kCache) call.tensors.tables = cached_.memory->data();
    tiled_.push_back(call);
    made_bytes_ = end;
    for (int pass = 0; pass < 2 && weights == Weights::kFormula; ++pass) {
      const ImageAxis& axis = axis_of_pass(image, pass);
      formulas_.push_back({tables.at(pass).axis, *axis.map.rule().sliding, axis.outputs.begin});
    }
    return true;
  }

  void add_direct(const ImageResize& image) {
    const KernelPlan plan =
        plan_kernel(image.problem(problem_.channels), {.kernel = Kernel::kDirect});
    direct_.push_back({plan_launch(plan, {}, 1).call, image.arithmetic});
    direct_tables_.push_back(upload_.add(plan.tables));
  }

  const BatchProblem& problem_;
  AxisCache::Found cached_;
  std::size_t next_cached_ = 0;
  TableOffset made_bytes_ = 0;
  Tables upload_{Arithmetic::kCopy};
  std::vector<FormulaCall> formulas_;
  std::vector<ByteCall> tiled_;
  std::vector<WindowCall> windows_;
  std::vector<DirectImage> direct_;
  std::vector<TableOffset> direct_tables_;
};

}  // namespace

void run_batch(const BatchProblem& problem, const Context& context) {
  const DeviceScope scope(problem.device.index);
  auto* stream = static_cast<cudaStream_t>(context.stream);
  int64_t bytes = 0;
  for (const StoredWindow& window : problem.windows) {
    if (window.resize >= 0) bytes += round_up(problem.resizes[window.resize].bytes, kSectorBytes);
  }
  const StreamScratch resized(bytes, problem.device.index, stream);
  BatchPlan(problem, static_cast<std::byte*>(resized.data())).run(stream);
}

}  // namespace tenscale::detail::cuda
